//! Has `vulclan-opencl-driver` linked as a shared library that exports the ICD loader's entry points alone.

use std::path::PathBuf;

const ENTRY_POINTS: [&str; 2] = ["clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR"];

fn main() -> std::io::Result<()> {
    let exports = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it")).join("exports.map");
    std::fs::write(&exports, format!("{{ global: {}; local: *; }};\n", ENTRY_POINTS.join("; ")))?;

    let mut arguments =
        vec!["-shared".to_owned(), "-Xlinker".to_owned(), format!("--version-script={}", exports.display())];
    // Nothing in the program calls them, so the linker would leave them out.
    arguments.extend(ENTRY_POINTS.map(|name| format!("-Wl,--undefined={name}")));
    for argument in arguments {
        println!("cargo::rustc-link-arg-bin=vulclan-opencl-driver={argument}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
