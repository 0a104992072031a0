//! The side of a test: enabling the layer for a process, and controlling it from inside that process.
//!
//! The loader opens the shared library, whose state is not that of the copy which the test has linked. So [`Layer`]
//! opens the same library, and calls its exported functions.

use std::ffi::{CStr, CString, c_char, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Count;

pub const LIBRARY: &str = "libvulclan_test_layer.so";
const NAME: &str = "VK_LAYER_VULCLAN_test";
const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

/// Makes the command run under the layer in `library`, by writing a manifest into `folder`.
pub fn enable(command: &mut Command, library: &Path, folder: &Path) -> io::Result<()> {
    let library = library.canonicalize()?;
    let manifest = serde_json::json!({
        "file_format_version": "1.2.0",
        "layer": {
            "name": NAME,
            "type": "GLOBAL",
            "library_path": library.to_string_lossy(),
            "api_version": "1.3.281",
            "implementation_version": "1",
            "description": "Makes lavapipe look like a GPU, for vulclan's tests",
        },
    });
    // Another process may be reading the manifest, so it is replaced in one step.
    let draft = folder.join(format!("{}-{:?}", std::process::id(), std::thread::current().id()));
    std::fs::create_dir_all(folder)?;
    std::fs::write(&draft, manifest.to_string())?;
    std::fs::rename(draft, folder.join("layer.json"))?;

    // Some loaders order these layers as they are named, and others as they are found. The ones that a program enables
    // come after them, so the validation layer has to be named here too.
    let mut folders = layer_folders();
    folders.push(folder.to_owned());
    command.env("VK_LAYER_PATH", std::env::join_paths(folders).map_err(io::Error::other)?);
    let layers = if validates(command) { format!("{VALIDATION}:{NAME}") } else { NAME.to_owned() };
    command.env("VK_INSTANCE_LAYERS", layers);
    Ok(())
}

/// Where the loader would look for layers by itself.
fn layer_folders() -> Vec<PathBuf> {
    if let Some(chosen) = std::env::var_os("VK_LAYER_PATH") {
        return std::env::split_paths(&chosen).collect();
    }
    let data = std::env::var_os("XDG_DATA_DIRS").unwrap_or_else(|| "/usr/local/share:/usr/share".into());
    std::env::split_paths(&data).map(|folder| folder.join("vulkan/explicit_layer.d")).collect()
}

fn validates(command: &Command) -> bool {
    let value = match command.get_envs().find(|(name, _)| *name == "VULCLAN_VALIDATE") {
        Some((_, value)) => value.map(ToOwned::to_owned),
        None => std::env::var_os("VULCLAN_VALIDATE"),
    };
    value.is_some_and(|value| !value.is_empty() && value != "0")
}

/// The layer that this process runs under. `control.rs` says what each call does.
#[derive(Clone, Copy)]
pub struct Layer {
    count: unsafe extern "C" fn(*const c_char) -> i64,
    alive: unsafe extern "C" fn(*const c_char) -> i64,
    reset: extern "C" fn(),
    fail: extern "C" fn(u64, bool),
    lose: extern "C" fn(u64),
    disarm: extern "C" fn(),
    hold: extern "C" fn(i32),
    release: extern "C" fn(),
}

impl Layer {
    /// `library` is the one that was given to [`enable`].
    pub fn open(library: &Path) -> io::Result<Layer> {
        let path = CString::new(library.as_os_str().as_bytes())?;
        // SAFETY: the path is a C string, and loading the layer runs no code of its own.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        if handle.is_null() {
            return Err(io::Error::other(format!("{} cannot be loaded", library.display())));
        }
        // SAFETY: the library is never closed, and each field has the type of its function in `control.rs`.
        unsafe {
            Ok(Layer {
                count: function(handle, c"vulclan_layer_count")?,
                alive: function(handle, c"vulclan_layer_alive")?,
                reset: function(handle, c"vulclan_layer_reset")?,
                fail: function(handle, c"vulclan_layer_fail")?,
                lose: function(handle, c"vulclan_layer_lose")?,
                disarm: function(handle, c"vulclan_layer_disarm")?,
                hold: function(handle, c"vulclan_layer_hold")?,
                release: function(handle, c"vulclan_layer_release")?,
            })
        }
    }

    /// How many there have been since the last reset.
    pub fn count(&self, count: Count) -> u64 {
        ask(self.count, count)
    }

    /// How many objects of a kind exist, or how many submits are held.
    pub fn alive(&self, count: Count) -> u64 {
        ask(self.alive, count)
    }

    pub fn reset(&self) {
        (self.reset)()
    }

    pub fn fail_once_at(&self, call: u64) {
        (self.fail)(call, false)
    }

    pub fn fail_from(&self, call: u64) {
        (self.fail)(call, true)
    }

    pub fn lose_device_at(&self, call: u64) {
        (self.lose)(call)
    }

    pub fn lose_device_now(&self) {
        (self.lose)(0)
    }

    pub fn disarm(&self) {
        (self.disarm)()
    }

    pub fn hold_queue(&self, index: u16) {
        (self.hold)(index.into())
    }

    /// Holds the queue that gets the next submit.
    pub fn hold_next_queue(&self) {
        (self.hold)(-1)
    }

    pub fn release(&self) {
        (self.release)()
    }
}

/// # Safety
///
/// The handle is that of an open library, and `F` is the type of a pointer to its function of that name.
unsafe fn function<F>(handle: *mut c_void, name: &CStr) -> io::Result<F> {
    // SAFETY: by the caller's promise.
    let address = unsafe { libc::dlsym(handle, name.as_ptr()) };
    if address.is_null() {
        return Err(io::Error::other(format!("the layer has no function {name:?}")));
    }
    // SAFETY: by the caller's promise.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

fn ask(question: unsafe extern "C" fn(*const c_char) -> i64, count: Count) -> u64 {
    let name = CString::new(count.name()).expect("a name has no zero byte");
    // SAFETY: the name is a C string.
    let answer = unsafe { question(name.as_ptr()) };
    answer.try_into().expect("the library is built from the same source, and so knows each count")
}
