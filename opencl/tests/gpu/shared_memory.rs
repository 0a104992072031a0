//! Memory that programs hold by its address, on devices whose addresses are not the host's.

use crate::layer::*;
use crate::support::*;

/// All offer every kind.
const DEVICES: [&str; 3] = ["", "GPU=discrete NON_COHERENT=1", "GPU=integrated"];
const HIGH: &str = "GPU=discrete HIGH_ADDRESSES=1";

/// Doubles the values of a list, and reverses it.
const REVERSE: &str = "typedef struct Node { global struct Node *next; long value; } Node;
    kernel void k(global Node *node) {
        for (global Node *done = 0, *next; node; done = node, node = next) {
            next = node->next;
            *node = (Node){done, 2 * node->value};
        }
    }";
const NODE_BYTES: usize = 16;

type Node = [usize; 2];

#[derive(Clone, Copy)]
enum Kind {
    Host,
    Device,
    Shared,
}

fn allocate(cl: Cl, kind: Kind, size: usize, alignment: u32) -> Result<Object, cl_int> {
    let on_host = extension!(cl, c"clHostMemAllocINTEL", clHostMemAllocINTEL_fn);
    let on_device = extension!(cl, c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_fn);
    let shared = extension!(cl, c"clSharedMemAllocINTEL", clSharedMemAllocINTEL_fn);
    match kind {
        Kind::Host => create!(on_host(cl.context, null(), size, alignment)),
        Kind::Device => create!(on_device(cl.context, cl.device, null(), size, alignment)),
        Kind::Shared => create!(shared(cl.context, cl.device, null(), size, alignment)),
    }
}

fn copy(cl: Cl, blocks: u32, target: Object, source: Object) {
    let copy = extension!(cl, c"clEnqueueMemcpyINTEL", clEnqueueMemcpyINTEL_fn);
    ok!(copy(cl.queue, blocks, target, source, NODE_BYTES, 0, null(), null_mut()));
}

fn store(pointer: Object, node: Node) {
    // SAFETY: the tests pass memory that the host may write, and that no command uses.
    unsafe { pointer.cast::<Node>().write(node) }
}

fn load(pointer: Object) -> Node {
    // SAFETY: the tests pass memory that the host may read, and that no command uses.
    unsafe { pointer.cast::<Node>().read() }
}

fn reverse_from(cl: Cl, head: Object) {
    let kernel = cl.kernel(REVERSE, "");
    let set_pointer = extension!(cl, c"clSetKernelArgMemPointerINTEL", clSetKernelArgMemPointerINTEL_fn);
    ok!(set_pointer(kernel, 0, head));
    cl.launch(kernel, 1, &[]);
}

#[test]
fn a_list_may_run_through_all_kinds_of_allocation() {
    on_devices(&DEVICES, |_| {
        let cl = Cl::new();
        let [host, device, shared] =
            [Kind::Host, Kind::Device, Kind::Shared].map(|kind| allocate(cl, kind, 100, 1 << 16).unwrap());
        assert!([host, device, shared].iter().all(|pointer| pointer.addr().is_multiple_of(1 << 16)));
        let inside = shared.wrapping_byte_add(32);
        let mut on_device = [inside.addr(), 2];
        store(host, [device.addr(), 1]);
        copy(cl, CL_FALSE, device, on_device.as_mut_ptr().cast());
        store(inside, [0, 3]);
        reverse_from(cl, host);
        copy(cl, CL_TRUE, on_device.as_mut_ptr().cast(), device);
        assert_eq!([load(host), on_device, load(inside)], [[0, 2], [host.addr(), 4], [device.addr(), 6]]);

        let info = extension!(cl, c"clGetMemAllocInfoINTEL", clGetMemAllocInfoINTEL_fn);
        let types = [host, device, inside, on_device.as_mut_ptr().cast()]
            .map(|pointer| query!(u32, info(cl.context, pointer, CL_MEM_ALLOC_TYPE_INTEL))[0]);
        assert_eq!(
            types,
            [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL, CL_MEM_TYPE_UNKNOWN_INTEL]
        );
        assert_eq!(query!(usize, info(cl.context, inside, CL_MEM_ALLOC_BASE_PTR_INTEL)), [shared.addr()]);
        let free = extension!(cl, c"clMemFreeINTEL", clMemFreeINTEL_fn);
        assert_eq!(
            [inside, shared, shared].map(|pointer| cl!(free(cl.context, pointer))),
            [CL_INVALID_VALUE, 0, CL_INVALID_VALUE]
        );
    });
}

#[test]
fn svm_is_current_on_the_host_while_it_is_mapped() {
    on_devices(&DEVICES, |layer| {
        let cl = Cl::new();
        let before = layer.count(Count::Imports);
        let [first, second] = [(); 2].map(|()| cl!(clSVMAlloc(cl.context, 0, NODE_BYTES, 0)));
        assert_eq!(layer.count(Count::Imports), before, "kernels should have it in the device's own memory");
        let map =
            |pointer, flags| ok!(clEnqueueSVMMap(cl.queue, CL_TRUE, flags, pointer, NODE_BYTES, 0, null(), null_mut()));
        let unmap = |pointer| ok!(clEnqueueSVMUnmap(cl.queue, pointer, 0, null(), null_mut()));
        map(first, CL_MAP_WRITE);
        store(first, [0, 7]);
        // The source is what the host has written, and not yet the device's.
        copy(cl, CL_TRUE, second, first);
        store(first, [second.addr(), 5]);
        unmap(first);

        reverse_from(cl, first);
        [first, second].into_iter().for_each(|pointer| map(pointer, CL_MAP_READ));
        assert_eq!([load(first), load(second)], [[0, 10], [first.addr(), 14]]);
        [first, second].into_iter().for_each(unmap);
    });
}

#[test]
fn buffers_may_point_to_each_other_by_device_address() {
    on_devices(&["GPU=discrete", HIGH], |_| {
        let cl = Cl::new();
        let properties = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into(), 0];
        let buffer_of = |mut node: Node| {
            let content = node.as_mut_ptr().cast();
            let buffer = create!(clCreateBufferWithProperties(
                cl.context,
                properties.as_ptr(),
                CL_MEM_COPY_HOST_PTR,
                NODE_BYTES,
                content
            ));
            (buffer.unwrap(), query!(usize, clGetMemObjectInfo(buffer.unwrap(), CL_MEM_DEVICE_ADDRESS_EXT))[0])
        };
        let (last, last_address) = buffer_of([0, 2]);
        let (head, head_address) = buffer_of([last_address, 1]);
        let kernel = cl.kernel(REVERSE, "");
        let set_address = extension!(cl, c"clSetKernelArgDevicePointerEXT", clSetKernelArgDevicePointerEXT_fn);
        ok!(set_address(kernel, 0, head_address as u64));
        cl.launch(kernel, 1, &[]);
        assert_eq!([cl.read::<usize>(last), cl.read::<usize>(head)], [[head_address, 4], [0, 2]]);
        let without_pointer = cl.kernel("kernel void k(long number) {}", "");
        assert_eq!(cl!(set_address(without_pointer, 0, head_address as u64)), CL_INVALID_ARG_INDEX);
        let plain = cl.buffer(&[0u8]);
        assert_eq!(
            cl!(clGetMemObjectInfo(plain, CL_MEM_DEVICE_ADDRESS_EXT, 0, null_mut(), &mut 0)),
            CL_INVALID_OPERATION
        );
    });
}

#[test]
fn a_blocking_free_waits_for_the_commands_that_use_the_memory() {
    on_devices(&["GPU=discrete"], |_| {
        let cl = Cl::new();
        let device = allocate(cl, Kind::Device, NODE_BYTES, 0).unwrap();
        let mut node: Node = [0, 21];
        copy(cl, CL_TRUE, device, node.as_mut_ptr().cast());
        reverse_from(cl, device);
        copy(cl, CL_FALSE, node.as_mut_ptr().cast(), device);
        let free = extension!(cl, c"clMemBlockingFreeINTEL", clMemBlockingFreeINTEL_fn);
        ok!(free(cl.context, device));
        assert_eq!(node, [0, 42]);
    });
}

#[test]
fn what_a_device_cannot_share_is_not_offered() {
    on_devices(&[HIGH, "GPU=discrete HIDE=VK_EXT_external_memory_host", "API=1.1"], |_| {
        let cl = Cl::new();
        let has_addresses = pretended("API").is_none();
        let offers = |name| query!(u64, clGetDeviceInfo(cl.device, name)) != [0];
        let extensions = text(query!(u8, clGetDeviceInfo(cl.device, CL_DEVICE_EXTENSIONS)));
        for name in ["cl_intel_unified_shared_memory", "cl_ext_buffer_device_address"] {
            assert_eq!(extensions.contains(name), has_addresses);
        }
        assert_eq!(offers(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL), has_addresses);
        assert_eq!(allocate(cl, Kind::Device, 1, 0).is_ok(), has_addresses);
        assert_eq!(offers(CL_DEVICE_SVM_CAPABILITIES), pretended("HIDE").is_some());
        assert!(!offers(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL));
        assert!(!offers(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL));
        assert_eq!([Kind::Host, Kind::Shared].map(|kind| allocate(cl, kind, 1, 0)), [Err(CL_INVALID_OPERATION); 2]);
    });
}

#[test]
fn the_host_reads_and_writes_a_programs_variables() {
    type Transfer = Option<
        unsafe extern "C" fn(
            Object,
            Object,
            *const std::ffi::c_char,
            u32,
            usize,
            usize,
            *mut i32,
            u32,
            Object,
            Object,
        ) -> cl_int,
    >;
    on_devices(&["GPU=discrete"], |_| {
        let cl = Cl::new();
        let source = "struct Start { int value; Start() : value(40) {} } start; int table[2];
            kernel void k(global int *x) { *x = start.value += table[1]; }";
        let kernel = cl.kernel(source, "-cl-std=CLC++");
        let program =
            std::ptr::with_exposed_provenance_mut(query!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))[0]);
        let read = extension!(cl, c"clEnqueueReadGlobalVariableINTEL", Transfer);
        let write = extension!(cl, c"clEnqueueWriteGlobalVariableINTEL", Transfer);
        let mut value = 2;
        ok!(write(cl.queue, program, c"table".as_ptr(), CL_TRUE, 4, 4, &mut value, 0, null_mut(), null_mut()));
        assert_eq!(cl.result_of(kernel)[0], 42);
        ok!(read(cl.queue, program, c"start".as_ptr(), CL_TRUE, 4, 0, &mut value, 0, null_mut(), null_mut()));
        assert_eq!(value, 42);
        for (name, code) in [(c"start", CL_INVALID_VALUE), (c"other", CL_INVALID_ARG_VALUE)] {
            assert_eq!(
                cl!(read(cl.queue, program, name.as_ptr(), CL_TRUE, 4, 4, &mut value, 0, null_mut(), null_mut())),
                code
            );
        }
    });
}
