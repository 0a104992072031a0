//! NVRTC, loaded from a path. cudarc would look only for the names of one release, and only where the linker does.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use libloading::Library;

type Program = *mut c_void;
type Strings = *const *const c_char;
type Create = unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, Strings) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;
type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
type GetBytes = unsafe extern "C" fn(Program, *mut u8) -> c_int;
type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;

pub struct Nvrtc {
    library: Library,
    pub version: String,
    _built_ins: Option<Library>,
}

fn succeeds(status: c_int) -> Result<()> {
    ensure!(status == 0, "NVRTC gave error {status}");
    Ok(())
}

impl Nvrtc {
    pub fn load(path: &Path) -> Result<Nvrtc> {
        let mut major = 0;
        let mut minor = 0;
        // SAFETY: loading NVRTC has no preconditions, and the call has the type that nvrtc.h gives it.
        let library = unsafe {
            let library = Library::new(path)?;
            succeeds(library.get::<Version>(b"nvrtcVersion")?(&mut major, &mut minor))?;
            library
        };
        let version = format!("{major}.{minor}");
        // NVRTC opens this by name, and before release 13 does not look beside itself. Once loaded, it is found.
        // SAFETY: it is a part of NVRTC.
        let built_ins = unsafe { Library::new(path.with_file_name(format!("libnvrtc-builtins.so.{version}"))) };
        Ok(Nvrtc { library, version, _built_ins: built_ins.ok() })
    }

    /// Gives a cubin.
    pub fn compile(&self, source: &str, architecture: &str) -> Result<Vec<u8>> {
        let source = CString::new(source)?;
        let option = CString::new(format!("--gpu-architecture={architecture}"))?;
        let mut program = null_mut();
        // SAFETY: the calls have the types that nvrtc.h gives them, the strings outlive them, and the program is not
        // used after it is destroyed.
        unsafe {
            let create = self.library.get::<Create>(b"nvrtcCreateProgram")?;
            let compile = self.library.get::<Compile>(b"nvrtcCompileProgram")?;
            let destroy = self.library.get::<Destroy>(b"nvrtcDestroyProgram")?;
            succeeds(create(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, null(), null()))?;
            let status = compile(program, 1, &option.as_ptr());
            let output = self.output(program, if status == 0 { "CUBIN" } else { "ProgramLog" });
            succeeds(destroy(&mut program))?;
            let output = output?;
            ensure!(status == 0, "{}", CStr::from_bytes_until_nul(&output)?.to_string_lossy().trim());
            Ok(output)
        }
    }

    /// # Safety
    /// `program` is alive, and `name` is that of a pair of calls which give the size and the bytes of an output.
    unsafe fn output(&self, program: Program, name: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller vouches for the calls, and the room has the size that NVRTC asked for.
        unsafe {
            succeeds(self.library.get::<GetSize>(format!("nvrtcGet{name}Size").as_bytes())?(program, &mut size))?;
            let mut bytes = vec![0; size];
            succeeds(self.library.get::<GetBytes>(format!("nvrtcGet{name}").as_bytes())?(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }
}
