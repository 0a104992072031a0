//! `printf` with every flag, width, precision, vector size and length, against the C library's.

use crate::support::{Folder, clangs};

/// The same calls in OpenCL C and in C, where a vector is a list of its lanes.
#[derive(Default)]
struct Calls {
    opencl: String,
    c: String,
}

impl Calls {
    fn scalar(&mut self, conversion: &str, ty: &str, values: &[&str]) {
        let formats = vec![format!("%{conversion}"); values.len()].join("|");
        let arguments: String = values.iter().map(|value| format!(", ({ty})({value})")).collect();
        let call = format!("printf(\"%%{conversion} [{formats}]\\n\"{arguments});\n");
        self.opencl += &call.replace("char *", "constant char *");
        self.c += &call;
    }

    fn vector(&mut self, layout: &str, length: &str, kind: char, ty: &str, lanes: usize) {
        let values: Vec<String> = (0..lanes)
            .map(|lane| format!("({ty})({lane} * 37.25f - 70 * {})", u8::from(!ty.starts_with('u'))))
            .collect();
        let values: Vec<String> = values
            .iter()
            .map(|value| if "fega".contains(kind) { value.clone() } else { value.replace("37.25f", "37") })
            .collect();
        let (values, c_length) = (values.join(", "), if "fega".contains(kind) || length == "hl" { "" } else { length });
        self.opencl += &format!("printf(\"{ty} [%{layout}v{lanes}{length}{kind}]\\n\", ({ty}{lanes})({values}));\n");
        let formats = vec![format!("%{layout}{c_length}{kind}"); lanes].join(",");
        self.c += &format!("printf(\"{ty} [{formats}]\\n\", {values});\n");
    }

    fn agree(&self, devices: &[(&str, &str)]) {
        let types = "typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint; \
                     typedef unsigned long ulong; typedef float half;";
        let mut folder = Folder::new()
            .with(
                "k.cl",
                format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(void) {{\n{}}}", self.opencl),
            )
            .with("k.c", format!("#include <math.h>\n#include <stdio.h>\n{types}\nint main(void) {{\n{}}}", self.c));
        folder.tool("cc", "-w k.c -o model").succeeds();
        let expected = folder.tool(folder.path("model"), "").succeeds();
        for (clang, flags) in devices {
            folder = folder.env("VULCLAN_CLANG", clang);
            let found = folder.vulclan(&format!("run k.cl -w --global 1 {flags}")).succeeds();
            let pairs = expected.lines().zip(found.lines().chain(std::iter::repeat("")));
            let wrong: Vec<String> =
                pairs.filter(|(c, own)| c != own).map(|(c, own)| format!("C:   {c}\nown: {own}")).collect();
            assert!(wrong.is_empty(), "{} lines differ with {clang} {flags}\n{}", wrong.len(), wrong.join("\n"));
        }
    }
}

/// The host makes the text, so the layouts need no device.
#[test]
fn every_layout_is_that_of_c() {
    let mut calls = Calls::default();
    let reals = ["0", "-0.0", "1.5", "-2.5", "0.1", "999998.5", "1e-5", "-1.03125e100", "INFINITY", "-INFINITY", "NAN"];
    for flags in ["", "-", "+", " ", "#", "0", "-0", "+0#", "- +"] {
        for size in ["", "1", "12", ".", ".0", ".3", "12.1", "3.20"] {
            for kind in "diouxX".chars().filter(|kind| !flags.contains('#') || "oxX".contains(*kind)) {
                calls.scalar(&format!("{flags}{size}{kind}"), "int", &["0", "7", "-300", "-2147483647 - 1"]);
            }
            "fFeEgGaA".chars().for_each(|kind| calls.scalar(&format!("{flags}{size}{kind}"), "double", &reals));
            if matches!(flags, "" | "-") {
                calls.scalar(
                    &format!("{flags}{size}s"),
                    "char *",
                    &["\"\"", "\"words\"", "\"d\\303\\251j\\303\\240 vu\" + 5"],
                );
                calls.scalar(&format!("{flags}{}c", size.split('.').next().unwrap()), "int", &["'a'", "'%' + 256"]);
            }
        }
    }
    calls.scalar("8s", "char *", &["\"d\\303\\251j\\303\\240\""]);
    calls.scalar(".3s", "char *", &["\"d\\303\\251j\\303\\240\""]);
    for source in [&mut calls.opencl, &mut calls.c] {
        *source += r#"printf("%c%c\n", 0xc3, 0xa9);"#;
    }
    calls.agree(&[(clangs()[0], "--device interp")]);
}

#[test]
fn every_length_and_vector_size_arrives() {
    let mut calls = Calls::default();
    let mut sizes = [2, 3, 4, 8, 16].into_iter().cycle();
    for (length, ty) in [("hh", "char"), ("h", "short"), ("hl", "int"), ("l", "long")] {
        let scalar = if length == "hl" { "" } else { length };
        calls.scalar(&format!("{scalar}d"), ty, &["-1", "0x8091a2b3c4d5e6f7"]);
        calls.scalar(&format!("{scalar}x"), ty, &["-1"]);
        calls.scalar(&format!("{scalar}u"), &format!("u{ty}"), &["-1"]);
        calls.vector("+5", length, 'd', ty, sizes.next().unwrap());
        calls.vector("#", length, 'x', &format!("u{ty}"), sizes.next().unwrap());
    }
    calls.scalar("hhd", "int", &["200"]);
    for (length, ty, kind) in [("h", "half", 'f'), ("hl", "float", 'e'), ("l", "double", 'g')] {
        calls.scalar(&format!("{kind}"), ty, &["-0.375"]);
        calls.vector("8.2", length, kind, ty, sizes.next().unwrap());
    }
    calls.scalar("lf", "double", &["0.1"]);
    calls.scalar("s", "char *", &["\"exactly8\"", "\"longer than a slot\" + 1"]);
    calls.agree(&[(clangs()[0], ""), (clangs()[1], "--without int8,int16"), (clangs()[1], "--device interp")]);
}

/// clang 22's back end stops at this, unless the call is hidden from it.
#[test]
fn a_kernel_prints_whatever_follows_it() {
    let source =
        r#"kernel void k(void) { printf("first\n"); } kernel void other(global int *g, local int *l) { *g = *l; }"#;
    assert_eq!(Folder::new().with("k.cl", source).vulclan("run k.cl --kernel k --global 1").succeeds(), "first\n");
}

#[test]
fn each_work_item_prints_whole_lines() {
    let source = r#"kernel void k(void) {
        constant char *names[] = { "zero", "one", "two" };
        for (int i = 0; i < get_global_id(0) % 4; i++)
            printf("%s %u %.1f\n", names[i], (uint)get_global_id(0), i / 2.0f);
    }"#;
    let line = |id, i: usize| format!("{} {id} {:.1}", ["zero", "one", "two"][i], i as f32 / 2.0);
    let mut expected: Vec<String> = (0..40).flat_map(|id| (0..id % 4).map(move |i| line(id, i))).collect();
    expected.sort();
    for flags in ["", "--device interp", "--without fp64"] {
        let output =
            Folder::new().with("k.cl", source).vulclan(&format!("run k.cl --global 40 --local 10 {flags}")).succeeds();
        let mut lines: Vec<&str> = output.lines().collect();
        lines.sort();
        assert_eq!(lines, expected, "{flags}");
    }
}

#[test]
fn a_format_may_be_chosen_at_run_time_and_a_misfit_prints_as_it_is_written() {
    let source = r#"
        int say(constant char *format) { return printf(format, 7, "text", 1.5f, (constant char *)16); }
        kernel void k(global int *results) {
            results[0] = say("%03d%% %-5s|%.2f %p\n") + say("%x, and the rest is spare\n");
            results[1] = say("%f is no float\n");
            results[2] = say("%d %s %f %p and one more, %d\n");
            results[3] = printf("%d is no integer\n", 0.5f);
        }"#;
    let expected = "007% text |1.50 0x10\n7, and the rest is spare\n%f is no float\n%d %s %f %p and one more, %d\n\
        %d is no integer\nresults: int[4] = 0 -1 -1 -1\n";
    for flags in ["", "--device interp"] {
        let output = Folder::new().with("k.cl", source).vulclan(&format!("run k.cl --global 1 --arg 9,9,9,9 {flags}"));
        assert_eq!(output.succeeds(), expected, "{flags}");
    }
}

#[test]
fn a_large_launch_has_room_for_a_few_short_calls_from_each_work_item() {
    let source = r#"kernel void k() { for (int i = 0; i < 6; i++) printf("%c", 'a' + i); }"#;
    let printed = crate::support::Folder::new().with("k.cl", source).vulclan("run k.cl --global 16384").succeeds();
    assert_eq!(printed.matches('f').count(), 16384);
}
