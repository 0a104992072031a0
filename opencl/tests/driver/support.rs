//! A context to work in, and processes of their own for the tests that need another environment.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
pub use std::ptr::{null, null_mut};
use std::sync::{LazyLock, Once};

use bytemuck::Pod;
pub use opencl_sys::*;

/// Calls OpenCL.
macro_rules! cl {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        // Evaluated outside the block, so that nothing else is let off.
        let call = $function;
        // SAFETY: each test passes pointers that are null or good for the call.
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        unsafe { call($($argument),*) }
    }};
}

/// Calls OpenCL, which must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cl!($($call)*), 0, "{}", stringify!($($call)*)) };
}

/// Calls a function whose last parameter is for the status, and gives a `Result`.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let created = cl!($function($($argument,)* &mut status));
        if status == 0 { Ok(created) } else { Err(status) }
    }};
}

/// The answer to a query, as a list.
macro_rules! query {
    ($ty:ty, $function:ident($($argument:expr),*)) => {{
        let mut size = 0;
        ok!($function($($argument,)* 0, std::ptr::null_mut(), &mut size));
        let mut value = vec![<$ty>::default(); size / size_of::<$ty>()];
        ok!($function($($argument,)* size, value.as_mut_ptr().cast(), std::ptr::null_mut()));
        value
    }};
}

/// The function of an extension, by its name and its type.
macro_rules! extension {
    ($cl:expr, $name:literal, $ty:ty) => {{
        let address = cl!(clGetExtensionFunctionAddressForPlatform($cl.platform, $name.as_ptr()));
        // SAFETY: the type is the one that OpenCL gives for the name, and the function may be null.
        unsafe { std::mem::transmute::<Object, $ty>(address) }.expect("the driver has the function")
    }};
}

pub type Object = *mut c_void;

/// A handle or a pointer that several threads use.
#[derive(Clone, Copy, Debug)]
pub struct Shared(pub Object);

// SAFETY: OpenCL's objects may be used from any thread, and following a pointer is unsafe in itself.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Shared {
    /// A closure that named the field would capture that alone, which cannot be sent.
    pub fn get(self) -> Object {
        self.0
    }
}

pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap()).into_owned()
}

/// The command and the driver side by side, as a build leaves them. A test run leaves the driver among the tests.
pub fn installed(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let (tests, folder) = (
            std::env::current_exe().unwrap().with_file_name(""),
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("driver"),
        );
        if is_child() {
            return folder;
        }
        _ = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).unwrap();
        for built in ["libvulclan_opencl.so", "../vulclan"].map(|name| tests.join(name)) {
            std::fs::hard_link(&built, folder.join(built.file_name().unwrap())).expect("the whole workspace is built");
        }
        folder
    });
    FOLDER.join(name)
}

/// A command that uses the driver, with a limit on its time and no cache.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", "900"]).arg(program.as_ref());
    command
        .env("OCL_ICD_VENDORS", installed("libvulclan_opencl.so"))
        .env("VULCLAN_CACHE", "0")
        .env("XDG_CACHE_HOME", installed("cache"));
    command
}

pub fn both_streams(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

pub fn is_child() -> bool {
    std::env::var_os("VULCLAN_TEST_CHILD").is_some()
}

/// The arguments and the environment that run the current test again, in a process where [`is_child`] holds.
pub fn as_child(command: &mut Command) -> &mut Command {
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env("VULCLAN_TEST_CHILD", "1")
}

/// Runs the current test again under `vulclan exec` with these flags.
pub fn exec_this_test(flags: &[&str]) -> Output {
    as_child(&mut exec_command(flags)).output().unwrap()
}

pub fn exec_command(flags: &[&str]) -> Command {
    let mut exec = command(installed("vulclan"));
    exec.env_remove("OCL_ICD_VENDORS").arg("exec").args(flags).arg("--").arg(std::env::current_exe().unwrap());
    exec
}

/// Runs the current test again with more in its environment, and gives what it printed.
#[track_caller]
pub fn run_child(environment: &[(&str, &str)]) -> String {
    let output =
        as_child(&mut command(std::env::current_exe().unwrap())).envs(environment.iter().copied()).output().unwrap();
    assert!(output.status.success() && both_streams(&output).contains("1 passed"), "{}", both_streams(&output));
    both_streams(&output)
}

#[track_caller]
pub fn run_child_with_and_without_staging(environment: &[(&str, &str)]) {
    for staging in ["0", "1"] {
        run_child(&[environment, &[("VULCLAN_STAGING", staging)]].concat());
    }
}

/// Ends this process with `SIGALRM` unless it ends, or calls this again, within two minutes.
pub fn end_if_hung() {
    // SAFETY: it only sets the process's timer.
    unsafe { libc::alarm(120) };
}

#[derive(Clone, Copy)]
pub struct Cl {
    pub platform: Object,
    pub device: Object,
    pub context: Object,
    pub queue: Object,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Cl {}
// SAFETY: as above.
unsafe impl Sync for Cl {}

impl Cl {
    pub fn new() -> Cl {
        static ENVIRONMENT: Once = Once::new();
        ENVIRONMENT.call_once(|| {
            if !is_child() {
                // SAFETY: no C code that reads the environment has been loaded yet, and Rust's own readers take a lock.
                unsafe {
                    std::env::set_var("OCL_ICD_VENDORS", installed("libvulclan_opencl.so"));
                    std::env::set_var("VULCLAN_CACHE", "0");
                }
            }
            // The loader's own start is not safe from several threads at once.
            ok!(clGetPlatformIDs(0, null_mut(), &mut 0));
        });
        let (mut platform, mut device) = (null_mut(), null_mut());
        ok!(clGetPlatformIDs(1, &mut platform, null_mut()));
        ok!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &mut device, null_mut()));
        let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
        Cl { platform, device, context, queue: null_mut() }.with_queue(0)
    }

    pub fn with_queue(self, flags: u64) -> Cl {
        let properties = [CL_QUEUE_PROPERTIES.into(), flags, 0];
        Cl {
            queue: create!(clCreateCommandQueueWithProperties(self.context, self.device, properties.as_ptr())).unwrap(),
            ..self
        }
    }

    pub fn source(&self, source: &str) -> Object {
        create!(clCreateProgramWithSource(self.context, 1, &source.as_ptr().cast(), &source.len())).unwrap()
    }

    pub fn build(&self, program: Object, options: &str) -> cl_int {
        cl!(clBuildProgram(program, 0, null(), CString::new(options).unwrap().as_ptr(), None, null_mut()))
    }

    pub fn log(&self, program: Object) -> String {
        text(query!(u8, clGetProgramBuildInfo(program, self.device, CL_PROGRAM_BUILD_LOG)))
    }

    /// The kernel `k`, which alone keeps its program alive.
    #[track_caller]
    pub fn kernel(&self, source: &str, options: &str) -> Object {
        let program = self.source(source);
        assert_eq!(self.build(program, options), CL_SUCCESS, "{}", self.log(program));
        let kernel = create!(clCreateKernel(program, c"k".as_ptr())).unwrap();
        ok!(clReleaseProgram(program));
        kernel
    }

    pub fn buffer<T: Pod>(&self, data: &[T]) -> Object {
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(data), data.as_ptr().cast_mut().cast()))
            .unwrap()
    }

    pub fn try_read<T: Pod>(&self, buffer: Object) -> Result<Vec<T>, cl_int> {
        let size = query!(usize, clGetMemObjectInfo(buffer, CL_MEM_SIZE))[0];
        let mut data = vec![T::zeroed(); size / size_of::<T>()];
        match cl!(clEnqueueReadBuffer(
            self.queue,
            buffer,
            CL_TRUE,
            0,
            size,
            data.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        )) {
            CL_SUCCESS => Ok(data),
            code => Err(code),
        }
    }

    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: Object) -> Vec<T> {
        self.try_read(buffer).unwrap()
    }

    /// Gives the launch's event.
    #[track_caller]
    pub fn launch(&self, kernel: Object, items: usize, waits: &[Object]) -> Object {
        let (mut event, list) = (null_mut(), if waits.is_empty() { null() } else { waits.as_ptr() });
        ok!(clEnqueueNDRangeKernel(
            self.queue,
            kernel,
            1,
            null(),
            &items,
            null(),
            waits.len() as u32,
            list,
            &mut event
        ));
        event
    }

    /// What a kernel of one argument leaves in four integers.
    #[track_caller]
    pub fn result_of(&self, kernel: Object) -> Vec<i32> {
        let buffer = self.buffer(&[0i32; 4]);
        set(kernel, 0, &buffer);
        self.launch(kernel, 1, &[]);
        self.read(buffer)
    }
}

#[track_caller]
pub fn set<T>(kernel: Object, index: u32, value: &T) {
    ok!(clSetKernelArg(kernel, index, size_of::<T>(), std::ptr::from_ref(value).cast()));
}

pub fn status(event: Object) -> cl_int {
    query!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))[0]
}

/// When a command was queued and submitted, and when it started and ended.
pub fn profile(event: Object) -> [u64; 4] {
    [0, 1, 2, 3].map(|name| query!(u64, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_QUEUED + name))[0])
}
