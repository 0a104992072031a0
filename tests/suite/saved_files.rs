//! Files as people save them give the result of clean ones, or a message that names the cause.

use crate::support::{Folder, quoted};

const CASE: &str = "[config]\nkernel_name: k\n[test]\nglobal_size: 2\n# note\narg_in: 0 buffer int[2] \\\n 1 2\n\
                    arg_out: 0 buffer int[2] 3 6\n";
const SOURCES: [(&str, &str); 3] = [
    ("cl", "#define TIMES \\\n 3\n// note\nkernel void k(global int *x) { x[get_global_id(0)] *= TIMES; }\n"),
    (
        "wgsl",
        "// note\n@group(0) @binding(0) var<storage, read_write> x: array<i32>;\n\
         @compute @workgroup_size(1) fn k(@builtin(global_invocation_id) id: vec3u) { x[id.x] *= 3; }\n",
    ),
    (
        "comp",
        "#version 450\n// note\nlayout(binding = 0) buffer X { int x[]; };\n\
         void main() { x[gl_GlobalInvocationID.x] *= 3; }\n",
    ),
];
const RESULT: &str = "int[2] = 3 6\n";

fn savings(text: &str) -> [Vec<u8>; 5] {
    let latin_1 = text.replace("note", "caf\u{e9}").chars().map(|character| character as u8).collect();
    let (crlf, cr) = (text.replace('\n', "\r\n"), text.replace('\n', "\r"));
    [format!("\u{feff}{text}").into(), crlf.into(), cr.into(), text.trim_end().into(), latin_1]
}

#[track_caller]
fn triples(folder: &Folder, name: &str) {
    let output =
        folder.vulclan(&format!("run --check --global 2 --arg int:1,2 -- {}", quoted(name.as_ref()))).succeeds();
    assert!(output.contains(RESULT), "{name}: {output}");
}

#[test]
fn sources_in_each_encoding_and_under_each_name() {
    for (extension, source) in SOURCES {
        let name = format!("k.{extension}");
        savings(source).iter().for_each(|bytes| triples(&Folder::new().with(&name, bytes), &name));
        triples(&Folder::new().with(&name.to_uppercase(), source), &name.to_uppercase());
        for stem in ["my kernels/d\u{e9}j\u{e0} vu", "-k", "@k", "it's \"k\""] {
            let name = format!("{stem}.{extension}");
            triples(&Folder::new().with(&name, source).with(&format!("k.{extension}"), "another file"), &name);
        }
        let wide: Vec<u8> = format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let folder = Folder::new().with(&name, wide);
        match extension {
            "cl" => folder.vulclan("compile k.cl -o k.spv").fails_with(2, "UTF-16"),
            _ => triples(&folder, &name),
        }
    }
}

#[test]
fn cases_in_each_encoding() {
    let source = SOURCES[0].1;
    let apart = CASE.replace("[test]", "program_source_file: -d\u{e9}j\u{e0} vu.cl\n[test]");
    let mut folder = Folder::new().with("-d\u{e9}j\u{e0} vu.cl", source).with("-apart.program_test", apart);
    let (inside, after) = (format!("/*!\n{CASE}!*/\n{source}"), format!("{CASE}[program source]\n{source}"));
    for (index, (inside, after)) in savings(&inside).into_iter().zip(savings(&after)).enumerate() {
        folder = folder.with(&format!("{index}.cl"), inside).with(&format!("{index}.program_test"), after);
    }
    let output = folder.vulclan("test .").succeeds();
    assert!(output.contains("11 passed, 0 failed"), "{output}");

    let wide: Vec<u8> = format!("\u{feff}{inside}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    let finished = folder.with("wide.cl", wide).vulclan("test .");
    assert!(finished.code == Some(1) && finished.stdout.contains("UTF-16"), "{finished:?}");
}

#[test]
fn big_endian_spirv() {
    let folder = Folder::new().with("k.cl", SOURCES[0].1);
    folder.tool("clang-22", "--target=spirv64 -c k.cl -o k.spv").succeeds();
    let mut bytes = folder.read("k.spv");
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    triples(&folder.with("big.spv", bytes), "big.spv");
}
