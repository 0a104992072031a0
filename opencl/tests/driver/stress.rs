//! Long runs from several threads.

use crate::support::*;

const THREADS: i32 = 4;
const LAUNCHES: i32 = 100_000;
const CYCLES: i32 = 10_000;
/// The first round fills the allocators and the caches, and the rest must need no more.
const ROUNDS: i32 = 5;

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// What the process has allocated and not freed. Unlike its resident size, this does not drift as threads take turns.
fn heap_kib() -> usize {
    // SAFETY: it only reads the allocator's counts.
    let counts = unsafe { libc::mallinfo2() };
    (counts.uordblks + counts.hblkhd) / 1024
}

fn round(shared: &Cl, program: Object, total: Object) {
    let own = shared.with_queue(CL_QUEUE_PROFILING_ENABLE);
    let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
    set(kernel, 0, &total);
    for launch in 0..LAUNCHES / THREADS / ROUNDS {
        ok!(clReleaseEvent(if launch % 2 == 0 { shared } else { &own }.launch(kernel, 1, &[])));
    }
    ok!(clFinish(own.queue));
    ok!(clReleaseCommandQueue(own.queue));
    ok!(clReleaseKernel(kernel));

    for cycle in 0..CYCLES / THREADS / ROUNDS {
        let context = create!(clCreateContext(null(), 1, &shared.device, None, null_mut())).unwrap();
        let (cl, sampler) = (
            shared.with_queue(0),
            create!(clCreateSampler(context, CL_TRUE, CL_ADDRESS_NONE, CL_FILTER_NEAREST)).unwrap(),
        );
        let (buffer, kernel, source) = (
            cl.buffer(&[cycle; 1024]),
            create!(clCreateKernel(program, c"k".as_ptr())).unwrap(),
            cl.source("kernel void k() {}"),
        );
        set(kernel, 0, &buffer);
        let event = cl.launch(kernel, 1, &[]);
        assert_eq!(cl.read::<i32>(buffer)[..2], [cycle + 1, cycle]);
        ok!(clReleaseContext(context));
        ok!(clReleaseSampler(sampler));
        ok!(clReleaseCommandQueue(cl.queue));
        ok!(clReleaseMemObject(buffer));
        ok!(clReleaseKernel(kernel));
        ok!(clReleaseProgram(source));
        ok!(clReleaseEvent(event));
    }
}

#[test]
fn many_launches_and_objects_from_four_threads_leave_memory_flat() {
    if !is_child() {
        // The validation layer keeps a history of its own.
        return println!("{}", run_child(&[("VULCLAN_VALIDATE", "0")]));
    }
    let cl = Cl::new();
    let (program, total) = (cl.source("kernel void k(global int *x) { atomic_inc(x); }"), cl.buffer(&[0]));
    assert_eq!(cl.build(program, ""), CL_SUCCESS);
    let [program_address, total_address] = [program, total].map(<*mut _>::expose_provenance);
    let mut sizes = Vec::new();
    for _ in 0..ROUNDS {
        let work = || {
            round(
                &cl,
                std::ptr::with_exposed_provenance_mut(program_address),
                std::ptr::with_exposed_provenance_mut(total_address),
            )
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));
        ok!(clFinish(cl.queue));
        sizes.push((heap_kib(), resident_kib()));
    }
    println!("allocated and resident KiB after each round: {sizes:?}");
    assert_eq!(cl.read::<i32>(total), [LAUNCHES]);
    // A leak of 16 bytes a launch, or of 160 a cycle, would be past the first bound.
    let (first, last) = (sizes[0], sizes[ROUNDS as usize - 1]);
    assert!(last.0 < first.0 + 1000 && last.1 < first.1 * 3 / 2, "{sizes:?}");
}
