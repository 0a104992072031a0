//! Failed assertions. The work-item prints a record that makes its launch fail, and then stops.

use vulclan_ir::printf::ASSERTION_MARK;
use vulclan_ir::{Op, Terminator, Type, Values};

use super::binary::Inst;
use super::body::Body;
use super::llvm_intrinsics::report_trap;
use super::printf::print;
use super::work_items::dimensions;
use super::{Id, SpirvModule};
use crate::Result;

impl SpirvModule {
    /// The C library's function and that of DPC++'s device library both start with the condition, the file and the line.
    /// DPC++ links its own definition into the module, which only notes the failure for its runtime.
    pub(super) fn reports_failed_assertion(&self, function: Id) -> bool {
        let name = self.linkage(function).map(|(symbol, _)| symbol).or_else(|| self.name(function));
        matches!(name.as_deref(), Some("__assert_fail" | "__devicelib_assert_fail"))
    }
}

impl Body<'_, '_, '_> {
    /// The operands of `call` are the arguments.
    pub fn failed_assertion(&mut self, call: &Inst) -> Result<Values> {
        let b = self.b;
        let condition = self.pointer(call, 0)?;
        let file = self.pointer(call, 1)?;
        let line = self.scalar_int(call, 2)?;
        let [x, y, z] = dimensions(b, Op::GlobalId);
        let format = format!("{ASSERTION_MARK}work-item (%lu, %lu, %lu) at line %u of %s fails the assertion `%s`");
        let status = print(b, &format, &[x, y, z, line, file, condition]).expect("the arguments fit the format");
        // Where the buffer has no room for the record, the launch must fail all the same.
        let trap = || {
            report_trap(b);
            Values::new()
        };
        b.if_else(b.ine(status, 0), trap, Values::new);

        // What follows the call needs a block that the entry reaches.
        let [stop, rest] = [(); 2].map(|()| b.add_block(&[]));
        b.terminate(Terminator::branch(b.constant(Type::BOOL, true), stop, rest));
        b.switch_to(rest);
        Ok(Values::new())
    }
}
