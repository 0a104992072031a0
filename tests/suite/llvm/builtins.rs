//! Built-in functions that the case files lack, and the program's own functions that look like them.

use vulclan::{BuildOptions, Device, ErrorKind, Program};

use super::{objections, run};
use crate::support::{Folder, device};

#[track_caller]
fn gives<T: bytemuck::Pod + PartialEq + std::fmt::Debug>(
    source: &str,
    options: &BuildOptions,
    input: &[T],
    expected: &[T],
) {
    let program = device().build(source, options).unwrap();
    for device in [Device::interpreter(), device()] {
        assert_eq!(run(&program, "k", &device, 1, input).unwrap(), expected);
    }
}

/// What `bitfield_insert`, the two extractions and `bit_reverse` give, bit by bit.
fn bit_fields(width: u64, [base, insert, offset, count]: [u64; 4]) -> [u64; 4] {
    let number = |bit: &dyn Fn(u64) -> u64| (0..width).map(|place| (bit(place) & 1) << place).sum();
    let is_in_field = |place| (offset..offset + count).contains(&place);
    [
        number(&|place| if is_in_field(place) { insert >> (place - offset) } else { base >> place }),
        number(&|place| if count == 0 { 0 } else { base >> (offset + place.min(count - 1)) }),
        number(&|place| if place < count { base >> (offset + place) } else { 0 }),
        number(&|place| base >> (width - 1 - place)),
    ]
}

#[test]
fn bit_fields_are_right_at_every_width_and_edge() {
    let source = "kernel void k(global ulong *all) {
        global ulong *x = all + 4 * get_global_id(0);
        T base = (T)(LANE)x[0], insert = (T)(LANE)x[1];
        uint offset = x[2], count = x[3];
        x[0] = (ULANE)bitfield_insert(base, insert, offset, count) PICK;
        x[1] = (ULANE)bitfield_extract_signed(base, offset, count) PICK;
        x[2] = (ULANE)bitfield_extract_unsigned(base, offset, count) PICK;
        x[3] = (ULANE)bit_reverse(base) PICK;
    }";
    let mut random = fastrand::Rng::with_seed(1);
    for (lane, lanes, width) in
        [("char", "", 8), ("uchar", "4", 8), ("short", "3", 16), ("uint", "", 32), ("long", "2", 64), ("ulong", "", 64)]
    {
        let pick = if lanes.is_empty() { "" } else { ".y" };
        let unsigned = format!("u{}", lane.trim_start_matches('u'));
        let options = format!(
            "-Dcl_khr_extended_bit_ops -cl-std=CL3.0 -DT={lane}{lanes} -DLANE={lane} -DULANE={unsigned} -DPICK={pick}"
        );
        let edges = [0, 1, width / 2, width - 1, width];
        let fields = edges.iter().flat_map(|&offset| edges.map(|count| [offset, count.min(width - offset)]));
        let inputs: Vec<[u64; 4]> = fields.map(|[at, count]| [random.u64(..), random.u64(..), at, count]).collect();
        let expected: Vec<[u64; 4]> = inputs.iter().map(|&input| bit_fields(width, input)).collect();
        let program = device().build(source, &BuildOptions::parse(&options).unwrap()).unwrap();
        for device in [Device::interpreter(), device()] {
            assert_eq!(run(&program, "k", &device, inputs.len(), &inputs).unwrap(), expected, "{lane}{lanes}");
        }
    }
}

/// A lock-free stack has the link of the new node as the expected value, and others may change that once it is pushed.
#[test]
fn a_compare_and_exchange_that_succeeds_leaves_the_expected_value_alone() {
    let source = "kernel void k(global int *x) {
        x[1] = atomic_compare_exchange_strong((global atomic_int *)x, x, 7);
        x[3] = atomic_compare_exchange_strong((global atomic_int *)x, x + 2, 8);
    }";
    gives(source, &BuildOptions::new().option("-cl-std=CL2.0"), &[5, 0, 6, 1], &[7, 1, 7, 0]);
}

#[test]
fn another_modules_overloads_are_not_taken_for_built_ins() {
    let overloads = [
        ("void atomic_add(volatile global float *p, float x)", "*p += x;"),
        ("long atomic_sub(volatile global int *p, long x)", "return *p = x;"),
        ("void barrier(global int *p)", "*p = 3;"),
        ("void prefetch(global int *p)", "*p = 4;"),
        ("int max(int x, uint y)", "return 5;"),
        ("float fclamp(float x, float y, float z)", "return 6;"),
    ];
    let text = |has_bodies: bool| -> String {
        let end = |body| if has_bodies { format!("{{ {body} }}") } else { ";".to_owned() };
        overloads.iter().map(|(head, body)| format!("__attribute__((overloadable)) {head} {}\n", end(body))).collect()
    };
    let library = device().build(&text(true), &BuildOptions::new()).unwrap();
    let kernel = "kernel void k(global int *x) {
        atomic_add((global float *)x, 1.0f);
        x[0] = as_float(x[0]);
        atomic_sub(x + 1, 2L);
        barrier(x + 2);
        prefetch(x + 3);
        x[4] = max(x[4], 1u);
        x[5] = fclamp(0.0f, 0.0f, 0.0f);
    }";
    gives(&(text(false) + kernel), &BuildOptions::new().link(&library), &[0; 6], &[1, 2, 3, 4, 5, 6]);
}

#[test]
fn an_overload_that_is_only_declared_hides_no_built_in() {
    let declaration = "__attribute__((overloadable)) float max(float, float);\n";
    let kernel = "kernel void k(global int *x) { x[0] = max(x[0], x[1]); }";
    let folder = Folder::new().with("own.h", declaration);
    for start in [declaration, "#include \"own.h\"\n"] {
        let options = BuildOptions::new().include(folder.path(""));
        gives(&format!("{start}{kernel}"), &options, &[0, 0x100_0001], &[0x100_0001; 2]);
    }
}

#[test]
fn a_trap_that_is_reached_is_an_error_on_every_device() {
    let source =
        "kernel void k(global int *x) { if (x[get_global_id(0)] == 3) __builtin_trap(); x[get_global_id(0)]++; }";
    let portable = Device::select_portable("").unwrap();
    for device in [Device::interpreter(), device(), portable] {
        let program: Program = device.build(source, &BuildOptions::new()).unwrap();
        assert_eq!(run(&program, "k", &device, 2, &[1, 2]).unwrap(), [2, 3]);
        let error = run(&program, "k", &device, 2, &[1, 3]).unwrap_err();
        assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains("reaches a trap"), "{error}");
    }
    assert_eq!(objections(b"define spir_kernel void @k() {\ncall void @llvm.trap()\nunreachable\n}"), "");
}
