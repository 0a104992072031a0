//! The work-groups that a launch gets when it asks for none.

use vulclan_runtime::{Arg, BuildOptions, Device, Kernel, WorkSize};

const PRIME: u64 = 1021;

/// The kernel `k` has this body, and the buffer `out`.
fn kernel(device: &Device, body: &str, options: &str) -> Kernel {
    let source = format!("kernel void k(global uint *out) {{ {body} }}");
    device.build(&source, &BuildOptions::parse(options).unwrap()).unwrap().kernel("k", device).unwrap()
}

#[test]
fn a_prime_size_gets_full_groups_unless_the_kernel_could_tell() {
    let device = Device::open().unwrap();
    let group_size = |body: &str, options: &str| {
        let inspection = kernel(&device, body, options).inspect(&WorkSize::new(&[PRIME]), &[Arg::null()]);
        inspection.unwrap().work_group_size[0]
    };
    let uniform = "-cl-std=CL2.0 -cl-uniform-work-group-size";
    assert_eq!(group_size("out[get_global_id(0)] = get_global_size(0) + atomic_inc(out);", ""), 128);
    assert_eq!(group_size("*out = get_local_id(0);", "-cl-std=CL2.0"), 128);
    for telling in [
        "*out = get_local_id(0);",
        "*out = get_group_id(0);",
        "*out = get_local_size(0);",
        "*out = get_num_groups(0);",
        "*out = get_enqueued_local_size(0);",
        "*out = get_sub_group_size();",
        "*out = sub_group_reduce_add(out[1]);",
        "*out = work_group_any(out[1]);",
        "out[0] = 1; barrier(CLK_GLOBAL_MEM_FENCE); out[1] = out[2];",
        "local uint count; *out = atomic_inc(&count);",
    ] {
        assert_eq!(group_size(telling, uniform), 1, "{telling}");
    }
}

/// The later launches come after the kernel has stopped getting a pipeline for each remainder.
#[test]
fn each_work_item_runs_once_as_the_global_size_varies() {
    let body = "size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
                out[y * get_global_size(0) + x] += get_global_id(0) + 10000 * get_global_id(1) + 1;";
    let device = Device::open().unwrap();
    let kernel = kernel(&device, body, "");
    for [width, height] in [[PRIME, 1], [10, 1], [255, 1], [131, 1], [383, 1], [63, 7], [PRIME, 1], [33, 5], [127, 1]] {
        let buffer = device.buffer((width * height + 128) as usize * 4).unwrap();
        kernel.launch(&WorkSize::new(&[width, height]).offset(&[5, 3]), &[Arg::buffer(&buffer)]).unwrap();
        let inside = (0..width * height).map(|i| (i % width + 5 + 10000 * (i / width + 3) + 1) as u32);
        assert_eq!(buffer.to_vec::<u32>().unwrap(), inside.chain([0; 128]).collect::<Vec<_>>(), "{width}x{height}");
    }
}

/// With distinct buffers the branch is dead, and the kernel cannot tell.
#[test]
fn the_variant_that_runs_decides_whether_groups_may_be_partial() {
    let source = "kernel void k(global uint *a, global uint *b) {
        size_t i = get_global_id(0);
        a[i] = 0; b[i] = 1;
        if (a[i]) b[i] = get_local_size(0);
    }";
    let device = Device::open().unwrap();
    let kernel = device.build(source, &BuildOptions::new()).unwrap().kernel("k", &device).unwrap();
    let [a, b] = [(); 2].map(|()| device.buffer(PRIME as usize * 4).unwrap());
    let group_size = |second| {
        let inspection = kernel.inspect(&WorkSize::new(&[PRIME]), &[Arg::buffer(&a), Arg::buffer(second)]);
        inspection.unwrap().work_group_size[0]
    };
    assert_eq!([group_size(&b), group_size(&a)], [128, 1]);
}

#[test]
fn a_required_size_of_sub_group_is_given_or_refused_by_name() {
    let source = |size: u32, value: &str| {
        format!(
            "__attribute__((intel_reqd_sub_group_size({size}))) kernel void k(global uint *out) {{ out[get_global_id(0)] = {value}; }}"
        )
    };
    let run = |size: u32, value: &str, flags: &str| {
        let launch = "run k.cl -cl-std=CL3.0 --global 64 --local 64 --arg zeros:64 --print out";
        crate::support::Folder::new().with("k.cl", source(size, value)).vulclan(&format!("{launch} {flags}"))
    };
    let count = "sub_group_reduce_add(1u)";
    let of_device = crate::runtime_support::device().subgroup_size();
    for (size, flags) in [(of_device, "--check"), (32, "--device interp"), (1, "--without subgroups")] {
        let printed = run(size, count, flags).succeeds();
        assert_eq!(printed.split_whitespace().take(64).collect::<Vec<_>>(), [size.to_string().as_str(); 64], "{flags}");
    }
    run(256, count, "").fails_with(2, "it requires sub-groups of 256, and the target offers");
    for flags in ["--without subgroups", "--without subgroups --device interp", "--profile portable"] {
        run(16, count, flags).fails_with(2, "it requires sub-groups of 16, and the target offers 1");
    }
    let linked = |helper: &str| {
        let declaration = "__attribute__((overloadable)) uint helper(void)";
        let folder = crate::support::Folder::new().with("k.cl", format!("{declaration}; {}", source(256, "helper()")));
        let folder = folder.with("h.cl", format!("{declaration} {{ return {helper}; }}"));
        folder.vulclan("run k.cl --link h.cl -cl-std=CL3.0 --global 1 --arg 0 --print out --check")
    };
    linked(count).fails_with(2, "it requires sub-groups of 256");
    // A kernel that cannot tell runs anywhere.
    assert!(linked("7").succeeds().starts_with('7'));
    assert!(run(256, "7", "").succeeds().starts_with('7'));
}
