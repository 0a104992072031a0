//! Targets without optional features: what is emulated stays right and undeclared, and the rest is refused by name.

use vulclan::{Arg, BuildOptions, ErrorKind, Program, Target, WorkSize};

use crate::support::{Folder, cases_folder, device, quoted};

/// Each with the numbers of the SPIR-V capabilities that a device without it lacks.
const FEATURES: [(&str, &[u32]); 7] = [
    // Int8, and the three kinds of 8-bit access.
    ("int8", &[39, 4448, 4449, 4450]),
    // Int16, and the four kinds of 16-bit access.
    ("int16", &[22, 4433, 4434, 4435, 4436]),
    ("fp16", &[9]),
    ("fp64", &[10]),
    // Those that follow GroupNonUniform, which itself every Vulkan 1.1 device has.
    ("subgroups", &[62, 63, 64, 65, 66, 67, 68]),
    ("int64-atomics", &[12]),
    // Sampled1D to ImageBuffer, ImageQuery, and writing without a format.
    ("images", &[43, 44, 46, 47, 50, 56]),
];

fn capabilities(words: &[u32]) -> Vec<u32> {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    words[5..].chunks(2).take_while(|words| words[0] == OP_CAPABILITY).map(|words| words[1]).collect()
}

/// Kernels that want what can be emulated, and one for each feature that cannot be.
const SOURCE: &str = r#"
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    kernel void emulated(global char *c, global short3 *s, global half *h, global float *f, local uchar *l, char value) {
        size_t id = get_global_id(0);
        l[id] = c[id] * value;
        s[id] += (short)(work_group_reduce_add((int)l[1]) + sub_group_scan_inclusive_max((int)c[0]));
        h[id] *= h[0];
        f[id] = fma(f[0], f[1], f[2]) + exp(f[3]) + (long)f[4];
        printf("%hhd %v2hlf", c[0], vload2(0, f));
    }
    kernel void reals(global double *d) { d[0] *= d[1]; }
    kernel void counts(global long *n) { atom_inc(n); }
    kernel void paints(write_only image1d_t image) { write_imagef(image, 0, 1.0f); }"#;

#[test]
fn every_combination_declares_nothing_masked_or_names_what_it_needs() {
    // As SPIR-V from elsewhere would, this has all features whatever the target is.
    let program =
        Program::from_source(SOURCE, &BuildOptions::new().option("-cl-std=CL3.0"), &Target::default()).unwrap();
    let needs =
        [("reals", "fp64", "fp64"), ("counts", "int64-atomics", "64-bit atomics"), ("paints", "images", "images")];
    let strong =
        Target::from_json(r#"{"format": "vulclan-target", "version": 1, "features": {"fp16": true}}"#).unwrap();
    for combination in 0..1 << FEATURES.len() {
        let masked: Vec<_> =
            (0..FEATURES.len()).filter(|bit| combination >> bit & 1 == 1).map(|bit| FEATURES[bit]).collect();
        let names: Vec<&str> = masked.iter().map(|feature| feature.0).collect();
        let (target, mut kernels) = (strong.clone().without(&names.join(",")).unwrap(), vec!["emulated"]);
        for (kernel, feature, words) in needs {
            if names.contains(&feature) {
                let error = program.compile(&[kernel], &target).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                assert!(
                    error.to_string().contains(&format!("`{kernel}`")) && error.to_string().contains(words),
                    "{error}"
                );
            } else {
                kernels.push(kernel);
            }
        }
        let declared = capabilities(program.compile(&kernels, &target).unwrap().words());
        for (name, numbers) in FEATURES {
            // Halves are stored as 16-bit integers.
            let is_masked = names.contains(&name) || name == "fp16" && names.contains(&"int16");
            let is_declared = declared.iter().any(|number| numbers.contains(number));
            assert_eq!(is_declared, !is_masked, "{name} without {names:?}: {declared:?}");
        }
    }
}

#[test]
fn narrow_stores_leave_their_neighbours_alone() {
    // Neighbouring elements belong to different work-groups, which run at once.
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct __attribute__((packed)) { uchar a; ushort b; uint c; } seven;
        kernel void k(volatile global uchar *bytes, volatile global ushort *shorts, global half *halves,
                      global uchar *triples, global seven *records) {
            size_t own = get_local_id(0) * get_num_groups(0) + get_group_id(0);
            for (int pass = 0; pass < 200; pass++) {
                bytes[own] += 1;
                shorts[own] += 3;
                halves[own] += 1;
                vstore3(vload3(own, triples) + (uchar)1, own, triples);
                seven record = records[own];
                records[own] = (seven){ record.a + 1, record.b + 0x101, record.c + 0x1010101 };
            }
        }";
    const ITEMS: usize = 7 * 64;
    let expected = [&[200][..], &600u16.to_le_bytes(), &0x5a40u16.to_le_bytes(), &[200; 3], &[200; 7]];
    for features in ["int8", "int16", "int8,int16,fp16,fp64,subgroups,int64-atomics,images,memory-model"] {
        let device = device().with_target(&device().target().clone().without(features).unwrap());
        let kernel = device.build(source, &BuildOptions::new()).unwrap().kernel("k", &device).unwrap();
        let buffers = expected.map(|element| device.buffer_from(&vec![0u8; element.len() * ITEMS]).unwrap());
        kernel.launch(&WorkSize::new(&[ITEMS as u64]).local(&[64]), &buffers.each_ref().map(Arg::buffer)).unwrap();
        for (buffer, element) in buffers.iter().zip(expected) {
            assert!(buffer.to_vec::<u8>().unwrap() == element.repeat(ITEMS), "{element:?} without {features}");
        }
    }
}

#[test]
fn group_functions_pass_without_sub_groups() {
    let files = ["collectives", "sub-group-functions", "work-group-functions"];
    let paths = files.map(|name| quoted(&cases_folder().join(name).with_extension("cl"))).join(" ");
    let output =
        Folder::new().vulclan(&format!("test {paths} --without subgroups,int8,int16,int64-atomics")).succeeds();
    assert!(output.ends_with("\n3 passed, 0 failed, 0 skipped\n"), "{output}");
}
