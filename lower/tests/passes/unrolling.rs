//! What a loop's header asks for is done, and changes no result.

use vulclan_ir::target::Capabilities;
use vulclan_ir::{Module, Op, text};
use vulclan_lower::opt::rounds::optimize;
use vulclan_lower::opt::unroll::{KERNEL_SIZE, unroll_fully, unroll_partly};

use crate::support::{count, function, kernel, parse, preserves};

fn counted_loop(hint: &str, bound: &str) -> Module {
    let body = format!(
        "%n: i32 = load %own align=4\njump head(0:i32, %n)
        head(%i: i32, %x: i32): {hint}\n%more: bool = ult %i, {bound}\nbranch %more, body, done
        body:\n%square: i32 = imul %x, %x\n%y: i32 = ixor %square, %n\n%next: i32 = iadd %i, 1:i32\njump head(%next, %y)
        done:\nstore %own, %x align=4\nreturn"
    );
    parse(&text::print(&kernel("", "", 4, &body)))
}

#[test]
fn a_body_is_copied_as_often_as_asked_and_tested_only_where_it_may_end() {
    for (hint, bound, bodies, tests) in [
        ("", "6:i32", 1, 1),
        ("unroll=never", "6:i32", 1, 1),
        ("unroll=fully", "6:i32", 6, 0),
        ("unroll=fully", "%n", 1, 1),
        ("unroll=8", "6:i32", 6, 0),
        ("unroll=3", "12:i32", 3, 1),
        ("unroll=3", "13:i32", 3, 2),
        ("unroll=3", "%n", 3, 3),
    ] {
        let mut module = counted_loop(hint, bound);
        preserves(&mut module, 8, &[0, 1, 2, 3, 4, 5, 6, 7], |module| {
            let func = function(module);
            let mut room = KERNEL_SIZE;
            _ = unroll_fully(func, &Capabilities::default(), &mut room)
                || unroll_partly(func, &Capabilities::default(), &mut room);
            optimize(func, &Default::default(), &Default::default());
        });
        assert_eq!((count(&module, Op::IXor), count(&module, Op::ULt)), (bodies, tests), "{hint} up to {bound}");
    }
}
