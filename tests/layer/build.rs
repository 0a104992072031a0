fn main() {
    // The loader unloads a layer with its last instance, and the counts are for the whole process.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
