//! Setting a launch's arguments, and enqueueing it.

use std::collections::HashMap;
use std::ffi::CString;
use std::sync::Mutex;

use super::Run;
use super::commands::{Common, enqueue};
use crate::random_commands::generator::Offered;
use crate::random_commands::kernels::{Kernel, SLOW_PASSES, SOURCE, TABLE_ENTRIES, table_entry};
use crate::random_commands::program::Launch;
use crate::support::*;

/// Each other size would be another pipeline to compile.
const GROUP_SIZE: usize = 32;

pub struct Kernels {
    program: Shared,
    /// By thread too, since only one at a time may set a kernel's arguments.
    objects: Mutex<HashMap<(usize, String), Shared>>,
}

impl Kernels {
    pub fn build(cl: &Cl, offered: Offered) -> Kernels {
        let images = if offered.images { "-DHAS_IMAGES" } else { "" };
        let svm = if offered.svm { "-DHAS_SVM" } else { "" };
        let options = format!("-DSLOW_PASSES={SLOW_PASSES} -DTABLE_ENTRIES={TABLE_ENTRIES} {images} {svm}");
        let program = cl.source(SOURCE);
        assert_eq!(cl.build(program, &options), CL_SUCCESS, "{}", cl.log(program));
        Kernels { program: Shared(program), objects: Mutex::default() }
    }

    fn create(&self, kernel: Kernel) -> Object {
        let name = CString::new(kernel.name()).unwrap();
        create!(clCreateKernel(self.program.0, name.as_ptr())).unwrap()
    }

    fn of_thread(&self, thread: usize, kernel: Kernel) -> Object {
        self.objects.lock().unwrap().entry((thread, kernel.name())).or_insert_with(|| Shared(self.create(kernel))).0
    }
}

impl Run<'_> {
    pub fn launch(&self, common: &Common, thread: usize, launch: &Launch) -> cl_int {
        let kernels = &self.executor.kernels;
        let kernel = if launch.has_own_kernel {
            kernels.create(launch.kernel)
        } else {
            kernels.of_thread(thread, launch.kernel)
        };
        let links = (launch.kernel == Kernel::Follow).then(|| self.set_links(kernel, launch));
        let first_value = if links.is_some() { 1 } else { self.set_memories(kernel, launch) };
        self.set_values(kernel, first_value, launch);
        let items = launch.items.next_multiple_of(GROUP_SIZE);
        let code = enqueue!(common, clEnqueueNDRangeKernel(kernel, 1, null(), &items, &GROUP_SIZE));
        if let Some(links) = links {
            ok!(clReleaseMemObject(links));
        }
        if launch.has_own_kernel {
            ok!(clReleaseKernel(kernel));
        }
        code
    }

    /// Gives the new buffer that holds the pointers.
    fn set_links(&self, kernel: Object, launch: &Launch) -> Object {
        let pointers: Vec<_> = launch.areas.iter().map(|area| self.handle(area.memory).addr()).collect();
        let links = self.executor.cl.buffer(&pointers);
        set(kernel, 0, &links);
        let bytes = size_of_val(&*pointers);
        ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, bytes, pointers.as_ptr().cast()));
        links
    }

    /// Gives their number.
    fn set_memories(&self, kernel: Object, launch: &Launch) -> u32 {
        for (index, area) in (0..).zip(&launch.areas) {
            if self.is_svm(area.memory) {
                ok!(clSetKernelArgSVMPointer(kernel, index, self.handle(area.memory)));
            } else {
                set(kernel, index, &self.handle(area.memory));
            }
        }
        launch.areas.len() as u32
    }

    fn set_values(&self, kernel: Object, first: u32, launch: &Launch) {
        let mut starts = [0u32; 4];
        for (start, area) in starts.iter_mut().zip(&launch.areas) {
            *start = (area.start / launch.kernel.element_bytes()) as u32;
        }
        set(kernel, first, &starts);
        set(kernel, first + 1, &(launch.items as u32));
        set(kernel, first + 2, &launch.salt);
        if launch.kernel == Kernel::LargeStruct {
            let table: [u32; TABLE_ENTRIES] = std::array::from_fn(|index| table_entry(launch.salt, index));
            set(kernel, first + 3, &table);
        }
        for &area in &launch.areas {
            if let Some(image) = self.program.image(area.memory) {
                let [origin, size] = self.pixels(area).map(|[x, y, z]| [x as u32, y as u32, z as u32, 0]);
                set(kernel, first + 3, &origin);
                set(kernel, first + 4, &size);
                set(kernel, first + 5, &image.format.channel_mask());
            }
        }
    }
}
