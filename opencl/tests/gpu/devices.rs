//! The ways in which real devices differ from lavapipe.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

/// A write, a launch and a read, which any device has to get right.
#[track_caller]
fn check_mix(cl: Cl) {
    let mut expected = words(1, 100);
    let added = words(2, 100);
    let sum = cl.buffer(&expected);
    cl.start(cl.kernel(MIX, ""), &[sum, cl.buffer(&added)], 100);
    mix(&mut expected, &added);
    assert_eq!(cl.read::<u32>(sum), expected);
}

#[test]
fn listing_opens_no_device_and_contexts_share_one() {
    on_devices(&["GPU=discrete"], |layer| {
        let device = first_device();
        assert!(text(query!(u8, clGetDeviceInfo(device, CL_DEVICE_NAME))).contains("llvmpipe"));
        assert!(query!(u64, clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE))[0] >= 128 << 20);
        assert!(query!(usize, clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE))[0] >= 128);
        assert_eq!(query!(u32, clGetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY)), [CL_FALSE]);
        assert_eq!(layer.count(Count::Devices), 0);
        check_mix(Cl::new());
        check_mix(Cl::new());
        assert_eq!(layer.count(Count::Devices), 1);
    });
}

#[test]
fn a_failure_to_open_the_device_is_not_remembered() {
    on_devices(&["GPU=discrete"], |layer| {
        let device = first_device();
        layer.fail_from(1);
        assert!(create!(clCreateContext(null(), 1, &device, None, null_mut())).is_err());
        layer.disarm();
        check_mix(Cl::new());
    });
}

#[test]
fn compute_units_come_from_the_vendors_extension() {
    let devices = ["amd:60", "nvidia:132", "arm:10"].map(|units| format!("GPU=discrete COMPUTE_UNITS={units}"));
    on_devices(&devices.each_ref().map(String::as_str), |_| {
        let units: u32 = pretended("COMPUTE_UNITS").unwrap().split_once(':').unwrap().1.parse().unwrap();
        assert_eq!(query!(u32, clGetDeviceInfo(first_device(), CL_DEVICE_MAX_COMPUTE_UNITS)), [units]);
    });
}

#[test]
fn no_buffer_is_larger_than_the_device_allows() {
    // Its private memory is 32 KiB a work-item, and so more than one buffer can hold for all of them.
    let source = "kernel void k(global uint *x) {
        size_t i = get_global_id(0);
        uint table[8192];
        table[x[i] % 8192] = x[i] + 1;
        x[i] = table[x[i + 1024] % 8192];
    }";
    on_devices(&["GPU=discrete MAX_BUFFER_SIZE=16777216", "GPU=unified MAX_BUFFER_SIZE=16777216 API=1.2"], |_| {
        let cl = Cl::new();
        let largest = query!(u64, clGetDeviceInfo(cl.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE))[0] as usize;
        assert!((15 << 20..=16 << 20).contains(&largest), "{largest}");
        let data = words(1, largest / 4);
        assert!(cl.read::<u32>(cl.buffer(&data)) == data);
        assert_eq!(create!(clCreateBuffer(cl.context, 0, largest + 1, null_mut())), Err(CL_INVALID_BUFFER_SIZE));

        let kernel = cl.kernel(source, "");
        let buffer = cl.buffer(&data[..1024].repeat(2));
        set(kernel, 0, &buffer);
        ok!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &1024, &64, 0, null(), null_mut()));
        assert!(cl.read::<u32>(buffer)[..1024].iter().zip(&data).all(|(&new, old)| new == old.wrapping_add(1)));
    });
}

#[test]
fn a_program_that_varies_its_global_size_has_few_pipelines_compiled() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let kernel = cl.kernel("kernel void k(global uint *x) { x[get_global_id(0)]++; }", "");
        let counts = cl.buffer(&[0u32; 400]);
        set(kernel, 0, &counts);
        let traffic = Traffic::of(layer, || {
            (1..=400).rev().for_each(|items| _ = cl.launch(kernel, items, &[]));
            assert_eq!(cl.read::<u32>(counts), (1..=400).rev().collect::<Vec<_>>());
        });
        assert!(traffic[Count::Pipelines] <= 20, "{traffic}");
        note(format_args!("400 global sizes took {} pipelines", traffic[Count::Pipelines]));
    });
}

#[test]
fn a_kernel_that_uses_sub_groups_fixes_their_size_where_the_device_would_choose() {
    let source = "kernel void k(global uint *x) { x[get_global_id(0)] = sub_group_reduce_add(1u); }";
    on_devices(&["GPU=integrated SUBGROUP_SIZES=4-32", "GPU=integrated SUBGROUP_SIZES=4-32 API=1.2"], |layer| {
        let cl = Cl::new();
        let traffic = Traffic::of(layer, || check_mix(cl));
        assert_eq!(traffic[Count::PipelinesWithSubgroupSize], 0, "the device chooses best for others: {traffic}");

        let kernel = cl.kernel(source, "-cl-std=CL3.0");
        let largest = query!(usize, clGetKernelWorkGroupInfo(kernel, cl.device, CL_KERNEL_WORK_GROUP_SIZE))[0];
        let sizes = cl.allocate(0, largest);
        set(kernel, 0, &sizes);
        for group in [64, largest] {
            let name = CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE;
            let promised =
                query!(usize, clGetKernelSubGroupInfo(kernel, cl.device, name, 8, (&raw const group).cast()));
            ok!(clEnqueueNDRangeKernel(cl.queue, kernel, 1, null(), &group, &group, 0, null(), null_mut()));
            assert_eq!(cl.read::<u32>(sizes)[..group], vec![promised[0] as u32; group]);
        }
        assert!(layer.count(Count::PipelinesWithSubgroupSize) >= 2);
    });
}

#[test]
fn the_sizes_of_sub_group_that_a_kernel_may_require_are_the_devices() {
    on_devices(&["GPU=integrated SUBGROUP_SIZES=4-32"], |_| {
        let cl = Cl::new();
        assert_eq!(query!(usize, clGetDeviceInfo(cl.device, CL_DEVICE_SUB_GROUP_SIZES_INTEL)), [4, 8, 16, 32]);
        let source = "__attribute__((intel_reqd_sub_group_size(SIZE))) kernel void k(global uint *x) { *x = get_sub_group_size(); }";
        let kernel = cl.kernel(source, "-cl-std=CL3.0 -DSIZE=16");
        let name = CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL;
        assert_eq!(query!(usize, clGetKernelSubGroupInfo(kernel, cl.device, name, 0, null())), [16]);
        let program = cl.source(source);
        assert_eq!(cl.build(program, "-cl-std=CL3.0 -DSIZE=64"), CL_BUILD_PROGRAM_FAILURE);
        assert!(
            cl.log(program).contains("sub-groups of 64, and the target offers 4, 8, 16, 32"),
            "{}",
            cl.log(program)
        );
    });
}

#[test]
fn a_device_of_the_portability_subset_is_listed_and_opened_as_one() {
    on_devices(&["GPU=unified PORTABILITY=1"], |layer| {
        let cl = Cl::new();
        assert_eq!(layer.count(Count::PortabilityDevices), 1);
        check_mix(cl);
        // An image's views have other formats than the image, which is a feature of the subset.
        let source = "kernel void k(global uint *x, read_only image2d_t in) { *x = read_imageui(in, (int2)(1, 0)).x; }";
        let kernel = cl.kernel(source, "");
        set(kernel, 1, &cl.image(2, &[5, 6]));
        assert_eq!(cl.result_of(kernel)[0], 6);
    });
}

#[test]
fn long_atomics_are_offered_where_only_buffers_have_them() {
    let global = "kernel void k(global long *x) { atom_add(x, 1L << 32); }";
    let local = "kernel void k(global long *x) {
        local long sum;
        sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atom_add(&sum, 1L << 32);
        barrier(CLK_LOCAL_MEM_FENCE);
        *x = sum;
    }";
    on_devices(&["GPU=discrete NO_SHARED_INT64_ATOMICS=1", "GPU=discrete"], |_| {
        let cl = Cl::new();
        assert!(
            text(query!(u8, clGetDeviceInfo(cl.device, CL_DEVICE_EXTENSIONS))).contains("cl_khr_int64_base_atomics")
        );
        assert_eq!(cl.result_of(cl.kernel(global, "")), [0, 1, 0, 0]);
        if pretended("NO_SHARED_INT64_ATOMICS").is_none() {
            return assert_eq!(cl.result_of(cl.kernel(local, "")), [0, 1, 0, 0]);
        }
        let program = cl.source(local);
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        let log = cl.log(program);
        assert!(log.contains("atomic") && log.contains("local"), "{log}");
    });
}

#[test]
fn older_versions_of_vulkan_and_devices_with_no_extensions_work() {
    let bare = "GPU=discrete API=1.2 HIDE=VK_KHR_push_descriptor,VK_EXT_external_memory_host,VK_KHR_maintenance4";
    on_devices(&["GPU=discrete API=1.1", "GPU=unified API=1.1 HIDE=VK_KHR_push_descriptor", bare], |_| {
        let cl = Cl::new();
        let has_addresses = pretended("API").unwrap() != "1.1";
        assert_eq!(query!(u32, clGetDeviceInfo(cl.device, CL_DEVICE_IMAGE_SUPPORT)), [u32::from(has_addresses)]);
        check_mix(cl);
    });
}

#[test]
fn a_later_process_gets_its_pipelines_from_the_cache() {
    if is_child() {
        return as_test(|layer| {
            // Opening a device may compile a probe of its arithmetic, which is not the program's.
            let cl = Cl::new();
            layer.reset();
            check_mix(cl);
            let hits = layer.count(Count::CacheHits);
            println!(
                "restored {}, all hit {}.",
                layer.count(Count::RestoredCaches),
                hits == layer.count(Count::Pipelines)
            );
        });
    }
    let folder = tempfile::tempdir().unwrap();
    let run = |cache: &str| {
        let environment = [("XDG_CACHE_HOME", folder.path().to_str().unwrap()), ("VULCLAN_CACHE", cache)];
        let printed = run_on("GPU=discrete PIPELINE_CACHE=1", &environment);
        printed.split_once("restored ").unwrap().1.split_once('.').unwrap().0.to_owned()
    };
    let own = folder.path().join("vulclan");
    assert_eq!(run("0"), "0, all hit false");
    assert!(!own.exists());
    assert_eq!([run("1"), run("1"), run("0")], ["0, all hit false", "1, all hit true", "0, all hit false"]);

    // Drivers trust this data, so what is damaged must not reach them.
    for entry in walkdir::WalkDir::new(own).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let mut bytes = std::fs::read(entry.path()).unwrap();
        bytes.last_mut().into_iter().for_each(|byte| *byte ^= 1);
        std::fs::write(entry.path(), bytes).unwrap();
    }
    assert_eq!([run("1"), run("1")], ["0, all hit false", "1, all hit true"]);
}
