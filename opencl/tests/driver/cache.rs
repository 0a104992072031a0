//! The disk cache, seen by counting the starts of clang.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::*;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let shelves = std::fs::read_dir(folder.join("vulclan")).into_iter().flatten();
    shelves
        .flat_map(|shelf| std::fs::read_dir(shelf.unwrap().path()).unwrap())
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn a_build_is_reused_until_anything_that_it_read_changes() {
    if is_child() {
        let (cl, options) = (Cl::new(), std::env::var("OPTIONS").unwrap());
        let source = "#include <value.h>\n#ifndef cl_khr_fp64\n#define BONUS 100\n#endif\nkernel void k(global int *x) { *x = VALUE + BONUS; }";
        return println!("gave {}.", cl.result_of(cl.kernel(source, &options))[0]);
    }
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let write = |name: &str, text: &str| {
        std::fs::create_dir_all(Path::new(&path(name)).parent().unwrap()).unwrap();
        std::fs::write(path(name), text).unwrap();
    };
    write("bin/clang-22", &format!("#!/bin/sh\ntouch '{}'\nexec clang-22 \"$@\"\n", path("started")));
    std::fs::set_permissions(path("bin/clang-22"), PermissionsExt::from_mode(0o755)).unwrap();
    // What the kernel gave, and whether clang ran.
    let build = |options: &str, more: &[(&str, &str)]| {
        let (options, clang, cache) =
            (format!("-I {} -I {} {options}", path("first"), path("second")), path("bin/clang-22"), path(""));
        let own =
            [("OPTIONS", &*options), ("VULCLAN_CLANG", &clang), ("XDG_CACHE_HOME", &cache), ("VULCLAN_CACHE", "1")];
        let printed = run_child(&[&own, more].concat());
        let value: i32 = printed.split_once("gave ").unwrap().1.split('.').next().unwrap().parse().unwrap();
        (value, std::fs::remove_file(path("started")).is_ok())
    };

    write("second/value.h", "#define VALUE 1");
    assert_eq!((build("-DBONUS=0", &[("VULCLAN_CACHE", "0")]), entries(folder.path()).len()), ((1, true), 0));
    assert_eq!([build("-DBONUS=0", &[]), build("-DBONUS=0", &[])], [(1, true), (1, false)]);
    assert_eq!(entries(folder.path()).len(), 3, "the text of the source, its SPIR-V, and the kernel");
    assert_eq!(build("-DBONUS=10", &[]), (11, true));
    assert_eq!(build("-DBONUS=0", &[("VULCLAN_WITHOUT", "fp64")]), (101, true));
    write("second/value.h", "#define VALUE 2");
    assert_eq!(build("-DBONUS=0", &[]), (2, true));
    write("first/value.h", "#define VALUE 3");
    assert_eq!([build("-DBONUS=0", &[]), build("-DBONUS=0", &[])], [(3, true), (3, false)]);

    for entry in entries(folder.path()) {
        let mut bytes = std::fs::read(&entry).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(entry, bytes).unwrap();
    }
    assert_eq!([build("-DBONUS=0", &[]), build("-DBONUS=0", &[])], [(3, true), (3, false)]);
    assert_eq!([build("-DBONUS=sizeof(__TIME__)", &[]), build("-DBONUS=sizeof(__TIME__)", &[])], [(12, true); 2]);
    for (header, file) in [
        ("#pragma GCC system_header\n#include \"inner.h\"", "inner.h"),
        ("constant int v =\n# embed \"v\"\n;\n#define VALUE v", "v"),
    ] {
        write("first/value.h", header);
        for value in [b'a', b'b'] {
            let content = if file == "v" { char::from(value).into() } else { format!("#define VALUE {value}") };
            write(&format!("first/{file}"), &content);
            assert_eq!(build("-DBONUS=0", &[]), (value.into(), true));
        }
    }
    write("first/value.h", "#define VALUE (int)sizeof(__TIME__)");
    assert_eq!([build("-DBONUS=0", &[]), build("-DBONUS=0", &[])], [(9, true), (9, true)]);
    assert_eq!(build("-DBONUS=0", &[("XDG_CACHE_HOME", "/dev/null")]), (9, true));
}
