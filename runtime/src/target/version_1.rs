//! Moves the fields of a target file of version 1 to their places in version 2.

use serde_json::{Value, json};

const CAPABILITY_FEATURES: [&str; 12] = [
    "device_addresses",
    "int64",
    "int8",
    "int16",
    "fp16",
    "fp64",
    "int64_atomics",
    "local_int64_atomics",
    "images",
    "subgroups",
    "vulkan_memory_model",
    "exact_division",
];

const QUIRKS: [&str; 11] = [
    "loses_values_after_loops",
    "runs_inactive_uniform_loads",
    "caps_loops",
    "abandons_barriers",
    "folds_float_zero",
    "folds_zero_division",
    "misrounds_doubles",
    "miscompares_longs",
    "loses_short_products",
    "misorders_denormals",
    "miscounts_subgroups",
];

/// What the file leaves out stays out, since both versions give such a field the same value.
pub fn upgrade(old: &Value) -> Result<Value, String> {
    let mut new = json!({"capabilities": {"preserve_denormals": {"half": true}}});
    for (section, fields) in old.as_object().into_iter().flatten() {
        let is_known = ["features", "limits", "quirks"].contains(&section.as_str());
        let fields = fields.as_object().filter(|_| is_known).ok_or_else(|| format!("`{section}` is no part of one"))?;
        for (name, value) in fields {
            let (place, value) = match (section.as_str(), name.as_str()) {
                ("features", "preserve_half_denormals") => (&mut denormals(&mut new)["half"], value.clone()),
                ("features", "preserve_double_denormals") => (&mut denormals(&mut new)["double"], value.clone()),
                // `fp16` promised both of these for halves.
                ("features", "round_to_even" | "preserve_special_values") => {
                    (&mut new["capabilities"][name], by_width(name, value, true)?)
                }
                ("features", "fused_fma") => (&mut new["capabilities"][name], by_width(name, value, false)?),
                _ => {
                    let part = part_of(section, name).ok_or_else(|| format!("unknown field `{name}`"))?;
                    (&mut new[part][name], value.clone())
                }
            };
            *place = value;
        }
    }
    Ok(new)
}

fn denormals(target: &mut Value) -> &mut Value {
    &mut target["capabilities"]["preserve_denormals"]
}

fn by_width(name: &str, pair: &Value, half: bool) -> Result<Value, String> {
    match pair.as_array().map(Vec::as_slice) {
        Some([single, double]) => Ok(json!({"half": half, "single": single, "double": double})),
        _ => Err(format!("`{name}` is not a pair")),
    }
}

fn part_of(section: &str, name: &str) -> Option<&'static str> {
    match (section, name) {
        ("features", _) if CAPABILITY_FEATURES.contains(&name) => Some("capabilities"),
        ("limits", "push_constant_bytes" | "storage_buffers") => Some("capabilities"),
        ("features", "accesses_by_lane" | "short_offsets") => Some("tuning"),
        ("limits", "function_scratch_bytes" | "unrolled_accesses") => Some("tuning"),
        ("features", "implicit_fences" | "lockstep_subgroups") | ("limits", "nesting_depth") => Some("workarounds"),
        ("quirks", _) if QUIRKS.contains(&name) => Some("workarounds"),
        _ => None,
    }
}
