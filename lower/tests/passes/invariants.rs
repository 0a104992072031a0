//! Each invariant refuses the IR that a forgotten pass would leave.

use vulclan_ir::{Invariant, Module};

use crate::support::kernel;

fn check(invariant: Invariant, module: &Module) -> Result<(), String> {
    invariant.check(&module.functions[module.kernel.as_ref().unwrap().function])
}

#[test]
fn each_invariant_names_what_breaks_it() {
    let plain = kernel("", "", 4, "return");
    for (invariant, body, culprit) in [
        (Invariant::PlainAccesses, "copy %own, %own, 4:i64 align=4 source_align=4", "copy"),
        (Invariant::Scalar, "%v: i16x2 = load %own align=4\n%w: i16x2 = iadd %v, %v", "iadd"),
        (Invariant::NoLibraryMaths, "%x: f32 = load %own align=4\n%y: f32 = erf %x", "erf"),
        (Invariant::VulkanFloats, "%x: f32 = load %own align=4\n%y: f32 = fsat %x", "fsat"),
        (Invariant::VulkanIntegers, "%x: i32 = load %own align=4\n%y: i32 = irem %x, %x", "irem"),
        (Invariant::Placed, "%x: i32 = load %own align=4\n%y: i32 = opaque %x", "opaque"),
    ] {
        assert_eq!(check(invariant, &plain), Ok(()));
        let problem = check(invariant, &kernel("", "", 4, &format!("{body}\nreturn"))).unwrap_err();
        assert!(problem.contains(culprit), "{problem}");
    }
    assert!(check(Invariant::NoPointers, &plain).unwrap_err().contains("ptr.global"));
    assert!(check(Invariant::NoParameters, &plain).is_err());
}
