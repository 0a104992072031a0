//! Building inside a process that is not ours: whatever its environment, its threads and its options are.

use std::ffi::CString;

use crate::support::*;

const VALUE: &str = "kernel void k(global int *x) { *x = VALUE; }";

#[track_caller]
fn compile(cl: &Cl, source: &str, headers: &[(&str, &str)]) -> Object {
    let program = cl.source(source);
    let texts: Vec<Object> = headers.iter().map(|header| cl.source(header.1)).collect();
    let names: Vec<CString> = headers.iter().map(|header| CString::new(header.0).unwrap()).collect();
    let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let texts_start = if headers.is_empty() { null() } else { texts.as_ptr() };
    let names_start = if headers.is_empty() { null() } else { names.as_ptr() };
    let options = c"-cl-std=CL2.0".as_ptr();
    let count = headers.len() as u32;
    let status = cl!(clCompileProgram(program, 0, null(), options, count, texts_start, names_start, None, null_mut()));
    assert_eq!(status, CL_SUCCESS, "{}", cl.log(program));
    program
}

#[track_caller]
fn result_of_linked(cl: &Cl, units: &[Object]) -> Vec<i32> {
    let count = units.len() as u32;
    let program = create!(clLinkProgram(cl.context, 0, null(), null(), count, units.as_ptr(), None, null_mut()));
    cl.result_of(create!(clCreateKernel(program.unwrap(), c"k".as_ptr())).unwrap())
}

#[test]
fn a_build_needs_no_path_and_no_temporary_folder() {
    if !is_child() {
        return drop(run_child(&[("TMPDIR", "/none")]));
    }
    // SAFETY: this process runs only this test, and has not loaded the driver yet.
    unsafe { std::env::remove_var("PATH") };
    let cl = Cl::new();

    // Linux allows one argument 128 KiB.
    let table: String = (0..14_000).map(|index| format!("{},", 100_000_000 + index)).collect();
    let source = "constant int table[] = {TABLE}; kernel void k(global int *x) { x[0] = table[x[0] + 13999]; x[1] = sizeof TEXT; }";
    let kernel = cl.kernel(source, &format!(r#"-DTABLE={table} "-DTEXT=\"a\\\\ '@\"""#));
    assert_eq!(cl.result_of(kernel), [100_013_999, 6, 0, 0]);

    let many: String = (0..20_000).map(|index| format!("-DM{index}={index} ")).collect();
    assert_eq!(cl.result_of(cl.kernel(VALUE, &format!("{many} -DVALUE=M19999")))[0], 19_999);

    let unit = compile(&cl, &format!("#include \"v.h\"\n{VALUE}"), &[("v.h", "#define VALUE 4")]);
    assert_eq!(result_of_linked(&cl, &[unit])[0], 4);
}

#[test]
fn a_header_in_the_working_folder_is_found_and_watched_without_a_temporary_folder() {
    if !is_child() {
        let cache = tempfile::tempdir().unwrap();
        let cache_path = cache.path().to_str().unwrap();
        return drop(run_child(&[("TMPDIR", "/none"), ("VULCLAN_CACHE", "1"), ("XDG_CACHE_HOME", cache_path)]));
    }
    let cl = Cl::new();
    std::env::set_current_dir(std::env::var("XDG_CACHE_HOME").unwrap()).unwrap();
    for value in [1, 2] {
        std::fs::write("value.h", format!("#define VALUE {value}")).unwrap();
        assert_eq!(cl.result_of(cl.kernel(&format!("#include <value.h>\n{VALUE}"), ""))[0], value);
    }
}

#[test]
fn a_build_does_not_wait_for_children_that_another_thread_forks() {
    if !is_child() {
        return drop(run_child(&[]));
    }
    let cl = Cl::new();
    let mut children = Vec::new();
    let status = std::thread::scope(|scope| {
        let builder = scope.spawn(|| cl.build(cl.source(VALUE), "-DVALUE=1"));
        while !builder.is_finished() && children.len() < 40 {
            // SAFETY: the child only sleeps and exits, which is allowed after a fork.
            match unsafe { libc::fork() } {
                // SAFETY: as above.
                0 => unsafe { libc::_exit(libc::sleep(120) as i32) },
                child => children.extend((child > 0).then_some(child)),
            }
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        builder.join().unwrap()
    });
    let was_asleep = |&child: &i32| {
        let mut status = 0;
        // SAFETY: the process is our child, and has not been collected.
        unsafe {
            libc::kill(child, libc::SIGKILL);
            libc::waitpid(child, &mut status, 0);
        }
        libc::WIFSIGNALED(status)
    };
    let asleep = children.iter().filter(|child| was_asleep(child)).count();
    assert!(status == CL_SUCCESS && asleep == children.len(), "{asleep} of {} were still asleep", children.len());
}

#[test]
fn embedded_headers_may_have_any_name() {
    let cl = Cl::new();
    let names = ["../up.h", "../../far/up.h", "/none/absolute.h", "a/../b.h", "./c.h", "@d; 'é'.h", "-e", "up.h"];
    let texts = names.map(|name| format!("+ {}\n", name.len()));
    let mut headers: Vec<(&str, &str)> = names.into_iter().zip(texts.iter().map(String::as_str)).collect();
    headers.push(("up.h", "#error the first of a name counts"));
    let quoted = names.map(|name| format!("#include \"{name}\"\n")).concat();
    let angled = names.map(|name| format!("#include <{name}>\n")).concat();
    let source = format!("kernel void k(global int *x) {{ x[0] =\n{quoted}; x[1] =\n{angled}; }}");
    let sum = names.concat().len() as i32;
    assert_eq!(result_of_linked(&cl, &[compile(&cl, &source, &headers)]), [sum, sum, 0, 0]);

    let names: Vec<String> = (0..300).map(|index| format!("{index}.h")).collect();
    let headers: Vec<(&str, &str)> = names.iter().map(|name| (&**name, "#pragma once\n+ 1\n")).collect();
    let includes: String = names.iter().chain(&names).map(|name| format!("#include \"{name}\"\n")).collect();
    let source = format!("kernel void k(global int *x) {{ x[0] =\n{includes}; }}");
    assert_eq!(result_of_linked(&cl, &[compile(&cl, &source, &headers)])[0], 300);
}

#[test]
fn a_weak_definition_gives_way_in_either_order() {
    let cl = Cl::new();
    for space in ["constant", "global"] {
        let weak = format!(
            "__attribute__((weak)) int gain(void) {{ return 1; }}
             __attribute__((weak)) int kept(void) {{ return 2; }}
             __attribute__((weak)) {space} int bias = 3;
             {space} int *constant pointer = &bias;
             kernel void k(global int *x) {{ x[0] = gain(); x[1] = kept(); x[2] = bias; x[3] = *pointer; }}"
        );
        let weak = compile(&cl, &weak, &[]);
        let strong = compile(&cl, &format!("int gain(void) {{ return 7; }} {space} int bias = 8;"), &[]);
        assert_eq!(result_of_linked(&cl, &[weak]), [1, 2, 3, 3]);
        assert_eq!(result_of_linked(&cl, &[weak, strong]), [7, 2, 8, 8]);
        assert_eq!(result_of_linked(&cl, &[strong, weak]), [7, 2, 8, 8]);
    }
}

#[test]
fn the_libclc_beside_the_driver_comes_first() {
    if is_child() {
        let cl = Cl::new();
        let program = cl.source("kernel void k(global float *x) { *x = tgamma(cbrt(*x)); }");
        assert_eq!(cl.build(program, ""), CL_BUILD_PROGRAM_FAILURE);
        return println!("{}", cl.log(program));
    }
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let driver = folder.path().join("libvulclan_opencl.so");
    std::fs::hard_link(installed("libvulclan_opencl.so"), &driver).unwrap();
    std::fs::write(folder.path().join("libclc.spv"), "damaged").unwrap();
    let printed = run_child(&[("OCL_ICD_VENDORS", driver.to_str().unwrap()), ("VULCLAN_LIBCLC", "")]);
    assert!(printed.contains("/libclc.spv as libclc: malformed"), "{printed}");
}
