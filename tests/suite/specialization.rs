//! Code that counts on facts of a launch is used only where they hold, and is not compiled again and again.

use vulclan_runtime::{Arg, BuildOptions, Kernel, Program, WorkSize};

use crate::runtime_support::device;
use crate::support::Folder;

fn build(source: &str) -> Kernel {
    Program::from_source(source, &BuildOptions::new(), device().target()).unwrap().kernel("k", &device()).unwrap()
}

const TWO_BUFFERS: &str = "kernel void k(global int *to, global const int *from) {
    int first = from[0];
    to[0] = first + 1;
    to[1] = from[0];
}";

#[test]
fn a_buffer_that_is_given_twice_is_seen_through_both() {
    let kernel = build(TWO_BUFFERS);
    let one = WorkSize::new(&[1]);
    for _ in 0..2 {
        let [to, from] = [[5, 0]; 2].map(|data| device().buffer_from(&data).unwrap());
        kernel.launch(&one, &[Arg::buffer(&to), Arg::buffer(&from)]).unwrap();
        assert_eq!(to.to_vec::<i32>().unwrap(), [6, 5]);
        kernel.launch(&one, &[Arg::buffer(&from), Arg::buffer(&from)]).unwrap();
        assert_eq!(from.to_vec::<i32>().unwrap(), [6, 6]);
    }
}

#[test]
fn an_offset_may_be_the_distance_to_another_buffer() {
    let kernel = build(
        "kernel void k(global int *a, global int *b) {
            int before = b[0];
            *(global int *)((global char *)a + ((global char *)b - (global char *)a)) = before + 1;
            a[0] = b[0];
        }",
    );
    let [a, b] = [[5]; 2].map(|data| device().buffer_from(&data).unwrap());
    kernel.launch(&WorkSize::new(&[1]), &[Arg::buffer(&a), Arg::buffer(&b)]).unwrap();
    assert_eq!(a.to_vec::<i32>().unwrap(), [6]);
}

#[test]
fn ids_are_right_on_both_sides_of_31_bits() {
    let kernel = build(
        "kernel void k(global ulong *out, int n) {
            size_t id = get_global_id(0);
            out[id - get_global_offset(0)] = id / n + (ulong)(float)id;
        }",
    );
    for offset in [0, 9, (1 << 31) - 5, (1 << 31) - 2, (1 << 32) - 2, 1 << 40] {
        let out = device().buffer_from(&[0u64; 4]).unwrap();
        kernel.launch(&WorkSize::new(&[4]).offset(&[offset]), &[Arg::buffer(&out), Arg::value(3i32)]).unwrap();
        let expected: Vec<u64> = (offset..offset + 4).map(|id| id / 3 + id as f32 as u64).collect();
        assert_eq!(out.to_vec::<u64>().unwrap(), expected);
    }
}

#[test]
fn launches_of_every_kind_share_four_variants() {
    let kernel =
        build("kernel void k(global int *to, global const int *from) { to[0] = from[0] + get_global_offset(0); }");
    let [first, second] = [[0i32; 8]; 2].map(|data| device().buffer_from(&data).unwrap());
    let mut variants = Vec::new();
    for kind in (0..12).chain(0..12) {
        let offset = [0, 1, 1 << 33][kind % 3];
        let to = Arg::pointer(&first.part(kind / 3 % 2 * 4, 8).unwrap());
        let from = Arg::buffer(if kind / 6 == 0 { &second } else { &first });
        let facts = kernel.inspect(&WorkSize::new(&[1]).offset(&[offset]), &[to, from]).unwrap().specialized_on;
        let counts_on = |words: &str| facts.iter().any(|fact| fact.contains(words));
        assert!(!counts_on("offset is zero") || offset == 0, "{kind}: {facts:?}");
        assert!(!counts_on("31 bits") || offset < 1 << 31, "{kind}: {facts:?}");
        assert!(!counts_on("aligned") || kind / 3 % 2 == 0, "{kind}: {facts:?}");
        assert!(!counts_on("overlap") || kind < 6, "{kind}: {facts:?}");
        variants.extend((!variants.contains(&facts)).then_some(facts));
    }
    assert_eq!(variants.len(), 4, "{variants:?}");
}

#[test]
fn only_what_nothing_writes_is_declared_read_only() {
    let declares = |body: &str, is_for_launch: bool| {
        let source = format!("kernel void k(global int *to, global int *from, int n) {{ {body} }}");
        let target = device().target().clone();
        let program = Program::from_source(&source, &BuildOptions::new().option("-cl-std=CL3.0"), &target).unwrap();
        let module =
            if is_for_launch { program.compile_for_launch("k", &target) } else { program.compile(&["k"], &target) };
        let folder = Folder::new().with("k.spv", bytemuck::cast_slice::<u32, u8>(module.unwrap().words()));
        folder.tool("spirv-dis", "k.spv").succeeds().contains("NonWritable")
    };
    assert!(declares("to[0] = from[n];", true));
    assert!(!declares("to[0] = from[n];", false));
    assert!(declares("barrier(CLK_GLOBAL_MEM_FENCE); to[0] = from[n];", true));
    assert!(!declares("work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device); to[0] = from[n];", true));
    assert!(!declares("from[1] = 3; to[0] = from[n];", true));
    assert!(!declares("to[1] = 3; to[0] = (n ? from : to)[n];", true));
}
