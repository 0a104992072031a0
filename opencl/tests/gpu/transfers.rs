//! The ways between the host's memory and the device's: each gives the right bytes, and takes no more than it must.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

/// In words. It is more than a transfer through staging memory moves in one piece.
const LARGE: usize = 6 << 20;
const EVERY_MEMORY: &[&str] = &[
    "GPU=discrete",
    "GPU=discrete BAR=1",
    "GPU=discrete NON_COHERENT=1 HIDE=VK_EXT_external_memory_host",
    "GPU=integrated",
    "GPU=integrated NON_COHERENT=1",
    "GPU=unified",
];

/// Unlike `assert_eq`, this does not print millions of values.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    if found != expected {
        let place = found.iter().zip(expected).position(|(found, expected)| found != expected).unwrap();
        panic!("value {place} is {:?}, not {:?}", found[place], expected[place]);
    }
}

#[test]
fn bytes_of_any_size_and_place_reach_the_device_and_come_back() {
    on_devices(EVERY_MEMORY, |_| {
        let cl = Cl::new();
        let source = words(1, LARGE);
        let source: &[u8] = bytemuck::cast_slice(&source);
        // A copy on the device comes between, so that a write and a read cannot agree through a cache of the host's.
        let written = cl.allocate(0, LARGE);
        let copied = cl.allocate(0, LARGE);
        for (offset, size) in [(0, 1), (3, 5), (64, 4096), (1, 70_001), (7, LARGE * 4 - 9)] {
            let bytes = &source[source.len() - size..];
            cl.write_now(written, offset, bytes);
            ok!(clEnqueueCopyBuffer(cl.queue, written, copied, offset, 2, size, 0, null(), null_mut()));
            let mut read = vec![0u8; size];
            cl.read_now(copied, 2, &mut read);
            assert_same(&read, bytes);
        }
    });
}

#[test]
fn mappings_of_every_kind_of_buffer_agree_with_a_kernel() {
    // Enough to be imported, and no whole number of pages.
    const COUNT: usize = 16_384 + 64;
    on_devices(EVERY_MEMORY, |_| {
        let cl = Cl::new();
        let kernel = cl.kernel(MIX, "");
        let added = words(1, COUNT);
        let input = cl.buffer(&added);
        let copying = CL_MEM_COPY_HOST_PTR;
        let using = CL_MEM_USE_HOST_PTR;
        for (flags, offset) in
            [(copying, 0), (copying | CL_MEM_ALLOC_HOST_PTR, 0), (using, 0), (using, 256), (using, 4)]
        {
            let mut expected = words(2, COUNT);
            let own = host_memory(&expected, offset).as_mut_ptr();
            let sum = create!(clCreateBuffer(cl.context, flags, COUNT * 4, own.cast())).unwrap();
            for round in 0..2 {
                cl.start(kernel, &[sum, input], COUNT);
                mix(&mut expected, &added);
                let memory = cl.map_now(sum, CL_MAP_READ | CL_MAP_WRITE, COUNT);
                assert_same(memory, &expected);
                assert_eq!(memory.as_mut_ptr() == own, flags == using);
                memory[round..COUNT / 2].fill(5);
                expected[round..COUNT / 2].fill(5);
                cl.unmap_now(sum, memory);
            }
            assert_same(&cl.read(sum), &expected);
            ok!(clReleaseMemObject(sum));
        }
    });
}

#[test]
fn large_transfers_from_plain_memory_go_in_pieces_through_memory_that_is_kept() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let buffer = cl.allocate(0, LARGE);
        let data = words(1, LARGE);
        let mut read = vec![0u32; LARGE];
        let mut both = || {
            cl.write_now(buffer, 0, &data);
            cl.read_now(buffer, 0, &mut read);
        };
        both();
        both();
        let traffic = Traffic::of(layer, || (0..4).for_each(|_| both()));
        assert_same(&read, &data);
        assert_eq!(traffic[Count::CopiedBytes], 8 * LARGE as u64 * 4, "{traffic}");
        assert!(traffic[Count::Submits] >= 16, "the host's copy cannot overlap the device's: {traffic}");
        assert!(traffic[Count::CopiesToCached] >= 8 && traffic[Count::CopiesToUncached] == 0, "{traffic}");
        // How many pieces are under way at once depends on timing, so a pool may still grow a little.
        assert!(traffic[Count::Buffers] < 4, "{traffic}");
    });
}

#[test]
fn the_memory_of_a_freed_buffer_is_used_again() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let cycle = |word| {
            let buffer = cl.allocate(0, LARGE * 2);
            cl.fill(buffer, word, 0..4);
            let mut read = [0; 4];
            cl.read_now(buffer, 0, &mut read);
            assert_eq!(read, [word; 4]);
            ok!(clReleaseMemObject(buffer));
        };
        cycle(0);
        let traffic = Traffic::of(layer, || (1..=50).for_each(cycle));
        assert!(traffic[Count::Memory] <= 2 && traffic[Count::Objects] <= 10, "{traffic}");
    });
}

#[track_caller]
fn assert_one_copy(traffic: Traffic) {
    assert_eq!([traffic.commands(), traffic[Count::CopiedBytes]], [1, LARGE as u64 * 4], "{traffic}");
}

/// For a buffer that has host memory of its own, which the device copies to and from.
fn check_pinned(layer: Layer, cl: Cl, create: impl FnOnce() -> Object) {
    let data = words(1, LARGE);
    let plain = cl.allocate(0, LARGE);
    cl.write_now(plain, 0, &data);
    let mut pinned = null_mut();
    let traffic = Traffic::of(layer, || {
        pinned = create();
        cl.copy(plain, 0, pinned, 0..LARGE);
        cl.finish();
    });
    assert_eq!(traffic[Count::DeviceLocalBuffers], 1, "kernels would work across the bus: {traffic}");

    let mut memory: &mut [u32] = &mut [];
    assert_one_copy(Traffic::of(layer, || memory = cl.map_now(pinned, CL_MAP_READ | CL_MAP_WRITE, LARGE)));
    assert_same(memory, &data);

    let other = words(2, LARGE);
    memory.copy_from_slice(&other);
    assert_one_copy(Traffic::of(layer, || cl.write_now(plain, 0, memory)));
    assert_same(&cl.read(plain), &other);

    cl.fill(plain, 9, 0..LARGE);
    cl.finish();
    assert_one_copy(Traffic::of(layer, || cl.read_now(plain, 0, memory)));
    assert_same(memory, &vec![9; LARGE]);

    assert_one_copy(Traffic::of(layer, || cl.unmap_now(pinned, memory)));
    assert_same(&cl.read(pinned), &vec![9; LARGE]);
}

#[test]
fn a_transfer_from_allocated_host_memory_is_one_copy() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        check_pinned(layer, cl, || cl.allocate(CL_MEM_ALLOC_HOST_PTR, LARGE));
    });
}

#[test]
fn a_transfer_from_imported_host_memory_is_one_copy() {
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let own = host_memory(&vec![0; LARGE], 256).as_mut_ptr();
        check_pinned(layer, cl, || {
            create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, LARGE * 4, own.cast())).unwrap()
        });
    });
}

#[test]
fn unified_memory_is_reached_with_no_submit() {
    const COUNT: usize = 1 << 18;
    on_devices(&["GPU=unified"], |layer| {
        let cl = Cl::new();
        let own = host_memory(&vec![0; COUNT], 256).as_mut_ptr();
        let data = words(1, COUNT);
        let mut buffers = Vec::new();
        let traffic = Traffic::of(layer, || {
            let imported = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, COUNT * 4, own.cast())).unwrap();
            buffers = vec![cl.allocate(0, COUNT), cl.allocate(CL_MEM_ALLOC_HOST_PTR, COUNT), imported];
            for &buffer in &buffers {
                cl.write_now(buffer, 0, &data);
                let memory = cl.map_now(buffer, CL_MAP_READ | CL_MAP_WRITE, COUNT);
                assert_same(memory, &data);
                memory.fill(3);
                cl.unmap_now(buffer, memory);
                assert_same(&cl.read(buffer), &vec![3; COUNT]);
            }
        });
        assert_eq!([traffic[Count::Submits], traffic[Count::Imports]], [0, 1], "{traffic}");

        let kernel = cl.kernel(MIX, "");
        cl.start(kernel, &[buffers[1], buffers[0]], 4);
        cl.start(kernel, &[buffers[2], buffers[1]], 4);
        assert_eq!(cl.map_now(buffers[2], CL_MAP_READ, 5), [21, 21, 21, 21, 3]);
    });
}

#[test]
fn a_kernel_that_overruns_a_buffer_of_an_odd_size_spares_the_programs_memory() {
    on_devices(&["GPU=unified"], |_| {
        let cl = Cl::new();
        let kernel = cl.kernel("kernel void k(global uint *x) { x[get_global_id(0)] = 1; }", "");
        for count in [100usize, 20_000] {
            let rounded = count.next_multiple_of(128);
            let own = host_memory(&vec![0; rounded], 0);
            let buffer = create!(clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, count * 4, own.as_mut_ptr().cast()));
            cl.start(kernel, &[buffer.unwrap()], rounded);
            assert_same(cl.map_now(buffer.unwrap(), CL_MAP_READ, count), &vec![1; count]);
            assert_same(&own[count..], &vec![0; rounded - count]);
        }
    });
}

#[test]
fn a_small_buffer_is_filled_through_the_window_with_no_submit() {
    on_devices(&["GPU=discrete BAR=1"], |layer| {
        let cl = Cl::new();
        let data = words(1, 16);
        let mut buffer = null_mut();
        let traffic = Traffic::of(layer, || buffer = cl.buffer(&data));
        assert_eq!(traffic[Count::Submits], 0, "{traffic}");
        assert_same(&cl.read(buffer), &data);
    });
}

#[test]
fn uncached_memory_is_written_directly_and_read_through_cached_memory() {
    const COUNT: usize = 1 << 18;
    on_devices(&["GPU=integrated"], |layer| {
        let cl = Cl::new();
        let buffer = cl.allocate(0, COUNT);
        let data = words(1, COUNT);
        let traffic = Traffic::of(layer, || cl.write_now(buffer, 0, &data));
        assert_eq!(traffic[Count::Submits], 0, "{traffic}");
        let reading = Traffic::of(layer, || assert_same(&cl.read(buffer), &data));
        let mapping = Traffic::of(layer, || assert_same(cl.map_now(buffer, CL_MAP_READ, COUNT), &data));
        for traffic in [reading, mapping] {
            assert_eq!(traffic[Count::CopiedBytes], COUNT as u64 * 4, "{traffic}");
            assert_eq!(traffic[Count::CopiesToCached], traffic[Count::Copies], "{traffic}");
        }
    });
}

#[test]
fn a_box_of_many_rows_is_one_command() {
    const ROWS: usize = 5000;
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let data = words(1, ROWS * 3);
        let source = cl.buffer(&data);
        let target = cl.buffer(&vec![0u32; ROWS * 2]);
        let first = [0usize; 3];
        let second = [4usize, 0, 0];
        let column = [4, ROWS, 1];
        let [first, second, column] = [first.as_ptr(), second.as_ptr(), column.as_ptr()];
        let queue = cl.queue;

        let traffic = Traffic::of(layer, || {
            ok!(clEnqueueCopyBufferRect(
                queue,
                source,
                target,
                second,
                first,
                column,
                12,
                0,
                8,
                0,
                0,
                null(),
                null_mut()
            ));
            cl.finish();
        });
        assert_eq!([traffic[Count::Dispatches], traffic.commands()], [1, 1], "{traffic}");

        let mut read = vec![0u32; ROWS];
        let traffic = Traffic::of(layer, || {
            let from = data.as_ptr().cast();
            let to = read.as_mut_ptr().cast();
            let none = null_mut();
            ok!(clEnqueueWriteBufferRect(queue, target, 1, second, first, column, 8, 0, 12, 0, from, 0, null(), none));
            ok!(clEnqueueReadBufferRect(queue, target, 1, first, first, column, 8, 0, 4, 0, to, 0, null(), none));
        });
        assert!(traffic[Count::Dispatches] + traffic[Count::CopyRegions] <= 4, "{traffic}");
        assert_same(&read, &data.chunks(3).map(|row| row[1]).collect::<Vec<_>>());
        assert_same(&cl.read(target), &data.chunks(3).flat_map(|row| [row[1], row[0]]).collect::<Vec<_>>());
    });
}

#[test]
fn the_commands_of_a_fill_do_not_grow_with_its_size() {
    const BYTES: usize = 1 << 20;
    on_devices(&["GPU=discrete"], |layer| {
        let cl = Cl::new();
        let mut expected = vec![0u8; BYTES];
        let buffer = cl.buffer(&expected);
        let pattern: Vec<u8> = (1..=128).collect();
        for size in [1, 2, 4, 16, 128] {
            let filled = BYTES - 2 * size;
            let traffic = Traffic::of(layer, || {
                let pattern = pattern.as_ptr().cast();
                ok!(clEnqueueFillBuffer(cl.queue, buffer, pattern, size, size, filled, 0, null(), null_mut()));
                cl.finish();
            });
            // Vulkan fills only with whole words. With any other pattern, each end may take a small copy.
            let ends = if size == 4 { 0 } else { 2 };
            assert_eq!(traffic[Count::Fills] + traffic[Count::Dispatches], 1, "{size}: {traffic}");
            assert!(traffic[Count::CopyRegions] <= ends && traffic[Count::CopiedBytes] <= 8192, "{size}: {traffic}");
            expected[size..][..filled].chunks_mut(size).for_each(|place| place.copy_from_slice(&pattern[..size]));
            assert_same(&cl.read(buffer), &expected);
        }
    });
}
