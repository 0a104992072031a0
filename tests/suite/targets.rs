//! Target files of each version keep their meaning.

use serde_json::{Value, json};
use vulclan::Target;

fn fields_of(text: &str) -> Value {
    serde_json::from_str(&Target::from_json(text).unwrap().to_json()).unwrap()
}

fn file(version: u32, mut fields: Value) -> String {
    fields["format"] = "vulclan-target".into();
    fields["version"] = version.into();
    fields.to_string()
}

#[test]
fn version_2_keeps_every_field() {
    let text = include_str!("../formats/target-2.json");
    let stored: Value = serde_json::from_str(text).unwrap();
    let read = fields_of(text);
    for part in ["capabilities", "tuning", "workarounds"] {
        for (name, value) in stored[part].as_object().unwrap() {
            assert_eq!(&read[part][name], value, "{name}");
        }
    }
}

#[test]
fn version_1_has_its_fields_in_their_new_places() {
    let read = fields_of(include_str!("../formats/target-1.json"));
    assert_eq!(read["capabilities"]["exact_division"], true);
    assert_eq!(read["workarounds"]["runs_inactive_uniform_loads"], false);

    let features = json!({"fp16": true, "fused_fma": [true, false], "round_to_even": [false, true],
        "preserve_double_denormals": true, "implicit_fences": true, "short_offsets": true});
    let limits = json!({"storage_buffers": 9, "function_scratch_bytes": 64, "nesting_depth": null});
    let old = file(1, json!({"features": features, "limits": limits, "quirks": {"caps_loops": false}}));
    let new = json!({
        "capabilities": {"fp16": true, "fused_fma": {"single": true}, "round_to_even": {"half": true, "double": true},
            "preserve_denormals": {"half": true, "double": true}, "storage_buffers": 9},
        "tuning": {"short_offsets": true, "function_scratch_bytes": 64},
        "workarounds": {"implicit_fences": true, "nesting_depth": null, "caps_loops": false},
    });
    assert_eq!(fields_of(&old), fields_of(&file(2, new)));
}

#[test]
fn a_saved_target_gains_nothing_that_came_later() {
    let on_in_version_1 = "device_addresses int8 int16 int64 fp64 int64_atomics local_int64_atomics images subgroups \
        vulkan_memory_model round_to_even preserve_special_values preserve_denormals loses_values_after_loops \
        runs_inactive_uniform_loads caps_loops abandons_barriers folds_float_zero folds_zero_division \
        misrounds_doubles miscompares_longs loses_short_products misorders_denormals miscounts_subgroups";
    let mut expected: Vec<&str> = on_in_version_1.split_whitespace().collect();
    expected.sort_unstable();
    for version in [1, 2] {
        let read = fields_of(&file(version, json!({})));
        let fields =
            ["capabilities", "tuning", "workarounds"].into_iter().flat_map(|part| read[part].as_object().unwrap());
        let mut on: Vec<&str> =
            fields.filter(|field| field.1.to_string().contains("true")).map(|field| &**field.0).collect();
        on.sort_unstable();
        assert_eq!(on, expected);
    }
}

#[test]
fn what_a_version_does_not_have_is_refused() {
    let refusals = [
        (1, json!({"features": {"float_controls2": true}}), "`float_controls2`"),
        (1, json!({"quirks": {"int8": true}}), "`int8`"),
        (1, json!({"tuning": {}}), "`tuning`"),
        (1, json!({"features": {"fused_fma": true}}), "`fused_fma`"),
        (2, json!({"features": {}}), "`features`"),
        (2, json!({"workarounds": {"eats_stores": true}}), "`eats_stores`"),
        (3, json!({}), "version 3"),
    ];
    for (version, fields, words) in refusals {
        let error = Target::from_json(&file(version, fields)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
