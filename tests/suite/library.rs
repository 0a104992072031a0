//! The library's API, and launches that need more of the runner than one dispatch.

use vulclan::{Arg, BuildOptions, Device, ErrorKind, WorkSize};

use crate::support::{Folder, checked_device, device, run_on};

#[test]
fn a_launch_is_split_at_the_group_count_limit() {
    let source = "kernel void k(global uint *x) { x[get_global_id(0) - 5] = get_group_id(0) + get_num_groups(0); }";
    let (values, _) =
        run_on(&device(), source, &WorkSize::new(&[140_000]).local(&[1]).offset(&[5]), &vec![0u32; 140_000]).unwrap();
    assert!(values.into_iter().eq(140_000..280_000));
}

#[test]
fn a_launch_is_split_to_bound_its_scratch() {
    let source = "kernel void k(global uint *x) {
        uint large[1 << 18], i = get_global_id(0) + 40 * get_global_id(1);
        large[x[i] + i] = i; large[x[i]] = 7;
        x[i] = large[i];
    }";
    let (values, _) = run_on(&device(), source, &WorkSize::new(&[40, 16]).local(&[8, 2]), &[0u32; 640]).unwrap();
    assert!(values.into_iter().eq([7].into_iter().chain(1..640)));
}

#[test]
fn staging_copies_large_buffers_and_splits_long_launches() {
    let folder = Folder::new()
        .with("k.cl", "kernel void k(global uint *x) { x[get_global_id(0)] += 1; }")
        .env("VULCLAN_STAGING", "1")
        .env("VULCLAN_LOG", "vulclan_runner=debug");
    let finished = folder.vulclan("run k.cl --global 5000000 --local 80 --arg range:5000000 --out x=x.bin");
    let groups = |line: &str| line.split_once(" groups=")?.1.split([' ', '}']).next()?.parse::<u64>().ok();
    let pieces: Vec<u64> = finished.stderr.lines().filter_map(groups).filter(|&groups| groups > 1).collect();
    finished.succeeds();
    // A device with over 100 compute units could run the launch whole.
    let is_wide = crate::runtime_support::device().properties().limits.compute_units > 100;
    assert!(pieces.iter().sum::<u64>() == 62_500 && (pieces.len() > 1 || is_wide), "{pieces:?}");
    assert!(folder.read("x.bin").as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).eq(1..=5_000_000));
}

#[test]
fn sub_group_scans_agree() {
    let source = "char nir_exclusive_scan(char, int, int); int nir_reduce(int, int, int);
        kernel void k(global int *x) { size_t i = get_global_id(0); x[i] = nir_exclusive_scan(x[i], 2, 0) + nir_reduce(x[i], 0, 0) * 256; }";
    let (values, _) = run_on(&checked_device(), source, &WorkSize::new(&[64]).local(&[64]), &[-3; 64]).unwrap();
    assert_eq!(values[0] - values[1], 127 + 3);
}

#[test]
fn one_buffer_may_be_passed_twice_and_read_in_parts() {
    let source = "kernel void k(global int *a, global int *b) { a[0] = 1; b[0] = 2; a[1] = a[0]; }";
    for device in [Device::interpreter(), checked_device()] {
        let (kernel, buffer) = (
            device.build(source, &BuildOptions::new()).unwrap().kernel("k", &device).unwrap(),
            device.buffer(12).unwrap(),
        );
        buffer.write(8, &[5]).unwrap();
        kernel.launch(&WorkSize::new(&[1]), &[Arg::buffer(&buffer), Arg::buffer(&buffer)]).unwrap();
        let mut tail = [0; 2];
        buffer.read(4, &mut tail).unwrap();
        assert_eq!(tail, [2, 5]);
        assert_eq!(buffer.read(8, &mut tail).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn arguments_are_checked() {
    let device = device();
    let program =
        device.build("kernel void k(global int *g, local int *l, int v) { g[0] = v; }", &BuildOptions::new()).unwrap();
    let kernel = program.kernel("k", &device).unwrap();
    let (own, foreign) =
        (Arg::buffer(&device.buffer(4).unwrap()), Arg::buffer(&Device::interpreter().buffer(4).unwrap()));
    let refused = |args: &[Arg]| kernel.launch(&WorkSize::new(&[1]), args).unwrap_err().to_string();
    assert!(refused(&[]).contains("takes 3 argument(s), not 0"));
    assert!(
        refused(&[foreign, Arg::local(4), Arg::value(1)]).contains("argument 0 (`g`) is a buffer of another device")
    );
    assert!(refused(&[own.clone(), Arg::value(4), Arg::value(1)]).contains("argument 1 (`l`) must be a size"));
    assert!(refused(&[own.clone(), Arg::local(4), Arg::value(1u64)]).contains("has 4 bytes, not 8"));
    assert!(refused(&[own, Arg::local(usize::MAX), Arg::value(1)]).contains("bytes of local memory"));
}

#[test]
fn threads_share_a_device() {
    std::thread::scope(|scope| {
        for factor in 1..5 {
            scope.spawn(move || {
                let source = format!("kernel void k(global int *x) {{ x[get_global_id(0)] *= {factor}; }}");
                assert_eq!(run_on(&device(), &source, &WorkSize::new(&[2]), &[1, 2]).unwrap().0, [factor, 2 * factor]);
            });
        }
    });
}
