use vulclan_ir::link::{Library, Linker};
use vulclan_ir::target::Capabilities;
use vulclan_ir::{Instruction, Module, Op};
use vulclan_lower::inline::inline_calls;
use vulclan_lower::link::{link_libraries, link_maths};

use crate::support::{count, kernel, parse, run, run_linked};

const TABLES: &str = r#"
    global @table constant [4 x i32] align=4 = "0a000000140000001e00000028000000"
    global @unused constant i32 align=4 = "01"
    declare @twice(i32) -> (i32)
    func @look_up -> (i32) {
    b0(%index: i32):
      %wide: i64 = u2u %index
      %offset: i64 = imul %wide, 4:i64
      %place: ptr.constant = ptr_add @table, %offset
      %value: i32 = load %place align=4
      return %value
    }
    func @look_up_twice -> (i32) {
    b0(%index: i32):
      %value: i32 = call @look_up(%index)
      %first: i32 = load @table align=4
      %sum: i32 = iadd %value, %first
      %result: i32 = call @twice(%sum)
      return %result
    }"#;

const ARITHMETIC: &str = "
    declare @nir_iadd(i32, i32) -> (i32)
    func @twice -> (i32) {
    b0(%x: i32):
      %sum: i32 = call @nir_iadd(%x, %x)
      return %sum
    }";

fn calling(names: &[&str]) -> Module {
    let declarations: String = names.iter().map(|name| format!("declare @{name}(i32) -> (i32)\n")).collect();
    let call = |(index, name)| {
        format!("%r{index}: i32 = call @{name}(%x)\n%sum{}: i32 = iadd %sum{index}, %r{index}\n", index + 1)
    };
    let calls: String = names.iter().enumerate().map(call).collect();
    let body = format!(
        "%x: i32 = load %own align=4\n%sum0: i32 = isub %x, %x\n{calls}store %own, %sum{} align=4\nreturn",
        names.len()
    );
    kernel(&declarations, "", 4, &body)
}

fn link_and_inline(module: &mut Module, libraries: Vec<&dyn Library>) -> Result<(), String> {
    let id = module.kernel.as_ref().unwrap().function;
    let linked = link_libraries(module, id, &mut Linker::new(libraries), &Capabilities::default())
        .and_then(|()| inline_calls(module, id));
    module.kernel.as_mut().unwrap().function = linked.map_err(|error| error.to_string())?;
    Ok(())
}

#[test]
fn calls_are_linked_and_inlined_until_none_is_left() {
    let tables = parse(TABLES);
    let arithmetic = parse(ARITHMETIC);
    let mut module = calling(&["look_up_twice"]);
    assert_eq!(run_linked(&module, vec![&tables, &arithmetic], 2, &[1, 3]), [60, 100]);
    link_and_inline(&mut module, vec![&tables, &arithmetic]).unwrap();
    assert_eq!((module.functions.len(), count(&module, Op::Call)), (1, 0));
    assert_eq!(run(&module, 2, &[1, 3]), [60, 100]);
}

#[test]
fn a_table_is_copied_once_however_many_use_it() {
    let tables = parse(TABLES);
    let arithmetic = parse(ARITHMETIC);
    let mut module = calling(&["look_up", "look_up_twice"]);
    assert_eq!(run_linked(&module, vec![&tables, &arithmetic], 1, &[2]), [110]);
    link_and_inline(&mut module, vec![&tables, &arithmetic]).unwrap();
    assert_eq!(module.globals.values().filter(|data| data.name == "table").count(), 1);
    assert_eq!(run(&module, 1, &[2]), [110]);
}

#[test]
fn a_declared_variable_is_linked() {
    let tables = parse(TABLES);
    let body = "%x: i32 = load @table align=4\nstore %own, %x align=4\nreturn";
    let mut module = kernel("global @table constant [0 x i32] align=4", "", 4, body);
    assert_eq!(run_linked(&module, vec![&tables], 1, &[0]), [10]);
    link_and_inline(&mut module, vec![&tables]).unwrap();
    assert_eq!(run(&module, 1, &[0]), [10]);
}

#[test]
fn the_first_library_wins() {
    let other = parse("func @twice -> (i32) {\nb0(%x: i32):\nreturn 0:i32\n}");
    let mut module = calling(&["twice"]);
    link_and_inline(&mut module, vec![&parse(ARITHMETIC), &other]).unwrap();
    assert_eq!(run(&module, 1, &[4]), [8]);
}

#[test]
fn maths_ops_and_linking_alternate() {
    let library = parse(
        "func @_Z4fmodff -> (f32) {\nb0(%x: f32, %y: f32):\n%r: f32 = remainder %x, %y\nreturn %r\n}
         func @_Z9remainderff -> (f32) {\nb0(%x: f32, %y: f32):\n%r: f32 = fsub %x, %y\nreturn %r\n}",
    );
    let mut module =
        kernel("", "", 4, "%x: f32 = load %own align=4\n%r: f32 = fmod %x, 4.0:f32\nstore %own, %r align=4\nreturn");
    let id = module.kernel.as_ref().unwrap().function;
    assert_eq!(run(&module, 1, &[5f32.to_bits()]), [1f32.to_bits()]);
    link_maths(&mut module, id, &mut Linker::new(vec![&library]), &Capabilities::default()).unwrap();
    assert_eq!((count(&module, Op::Fmod), count(&module, Op::Remainder)), (0, 0));
    assert_eq!(run(&module, 1, &[5f32.to_bits()]), [1f32.to_bits()]);
}

#[test]
fn what_stays_unresolved_is_named_as_the_source_wrote_it() {
    let error = link_and_inline(&mut calling(&["_Z7missingi"]), vec![&parse(TABLES)]).unwrap_err();
    assert!(error.starts_with("`missing(int)` is used but not defined"), "{error}");
    let error = link_and_inline(&mut calling(&["look_up_twice"]), vec![&parse(TABLES)]).unwrap_err();
    assert!(error.starts_with("`twice` is used but not defined"), "{error}");
}

#[test]
fn recursion_through_libraries_is_an_error() {
    let forwards = |name: &str, to: &str| {
        parse(&format!(
            "declare @{to}(i32) -> (i32)\nfunc @{name} -> (i32) {{\nb0(%x: i32):\n%r: i32 = call @{to}(%x)\nreturn %r\n}}"
        ))
    };
    let error = link_and_inline(
        &mut calling(&["_Z4pingi"]),
        vec![&forwards("_Z4pingi", "pong"), &forwards("pong", "_Z4pingi")],
    );
    assert!(error.unwrap_err().starts_with("`ping(int)` is recursive"));
}

#[test]
fn a_definition_of_another_type_is_an_error() {
    let library = parse("func @twice -> (f32) {\nb0(%x: f32):\nreturn %x\n}");
    assert!(link_and_inline(&mut calling(&["twice"]), vec![&library]).unwrap_err().contains("another type"));
}

#[test]
fn a_call_tree_that_doubles_is_refused() {
    let level = |n: u32| {
        format!(
            "func @f{n} -> (i32) {{\nb0(%x: i32):\n%y: i32 = call @f{0}(%x)\n%z: i32 = call @f{0}(%y)\nreturn %z\n}}\n",
            n + 1
        )
    };
    let library = parse(&((0..70).map(level).collect::<String>() + "func @f70 -> (i32) {\nb0(%x: i32):\nreturn %x\n}"));
    assert!(
        link_and_inline(&mut calling(&["f0"]), vec![&library])
            .unwrap_err()
            .contains("inlining takes it past the limit")
    );
}

#[test]
fn libclc_is_told_about_the_device() {
    let answer = |query: &str, capabilities: &Capabilities| {
        let library = parse(&format!("func @{query} -> (i32) {{\nb0:\nreturn 7:i32\n}}"));
        let body = format!("%r: i32 = call @{query}()\nstore %own, %r align=4\nreturn");
        let mut module = kernel(&format!("declare @{query}() -> (i32)"), "", 4, &body);
        let id = module.kernel.as_ref().unwrap().function;
        link_libraries(&mut module, id, &mut Linker::new(vec![&library]), capabilities).unwrap();
        run(&module, 1, &[9])[0]
    };
    let plain = Capabilities::default();
    let mut fusing = Capabilities::default();
    fusing.fused_fma.single = true;
    assert_eq!([&plain, &fusing].map(|device| answer("__clc_runtime_has_hw_fma32", device)), [0, 1]);
    assert_eq!([16, 32, 64].map(|bits| answer(&format!("__clc_fp{bits}_subnormals_supported"), &plain)), [1, 0, 1]);
}

/// lavapipe happens to survive what either of these prevents, and a GPU need not.
#[test]
fn the_maths_library_cannot_index_or_read_past_its_tables() {
    let library = parse(
        r#"global @bytes constant [3 x i8] align=1 = "010203"
        global @words constant [1 x i32] align=4 = "01000000"
        func @_Z4fmodff -> (f32) {
        b0(%x: f32, %y: f32):
          %index: i64 = f2i %x
          %place: ptr.constant = ptr_add @bytes, %index
          %byte: i8 = load %place align=1
          %word: i32 = load @words align=4
          return %y
        }"#,
    );
    let body = "%x: f32 = load %own align=4\n%r: f32 = fmod %x, %x\n%n: i32 = f2i %r\nstore %own, %n align=4\nreturn";
    let mut module = kernel("", "", 4, body);
    let id = module.kernel.as_ref().unwrap().function;
    link_maths(&mut module, id, &mut Linker::new(vec![&library]), &Capabilities::default()).unwrap();
    let saturates = |inst: &Instruction| inst.op == Op::F2ISat;
    assert!(count(&module, Op::F2ISat) == 1 && !module.functions[id].instructions().any(saturates));
    let size_of = |name: &str| module.globals.values().find(|table| table.name == name).unwrap().ty.size();
    assert_eq!([size_of("bytes"), size_of("words")], [16, 4]);
}
