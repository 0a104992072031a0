//! Notes the lengths of arrays that lie inside another array or a struct. An index past such an array stays inside its
//! variable, so the sanitizer could not find it from the address alone.

use rspirv::spirv::Op;
use vulclan_ir::ops::REQUIRE_INDEX_NUMBER;

use super::body::Body;
use crate::Result;
use crate::llvm::{Operation, Type, TypeId, Value};

/// How many address computations are followed back from one access. This also ends a ring.
const MAX_DEPTH: usize = 8;

impl Body<'_, '_> {
    /// For an address that is loaded from or stored to. Only code with full debug information gets the notes.
    pub fn note_indices(&self, mut address: Value) -> Result<()> {
        if self.is_optimized || self.variable_names.is_empty() {
            return Ok(());
        }
        for _ in 0..MAX_DEPTH {
            let Some(&Operation::ElementAddress { element, base, ref indices }) = self.computation_of(address) else {
                break;
            };
            let Some((&first, inner)) = indices.split_first() else { break };
            // The rest is arithmetic on a pointer, which may run over several rows.
            if self.w.module.number(first) != Some(0) {
                break;
            }
            let is_nested = matches!(self.computation_of(base), Some(Operation::ElementAddress { .. }));
            // An array of one element may stand for a longer one at the end of a struct.
            if let (true, &[index], Type::Array { length: length @ 2.., .. }) =
                (is_nested, inner, self.types.get(element))
                && self.w.module.number(index).is_none_or(|known| known >= length)
                && self.type_of(index) == TypeId::I64
            {
                let start = [self.w.type_id(TypeId::VOID), self.w.binary.new_id(), self.w.binary.annotation_set()];
                let operands = [REQUIRE_INDEX_NUMBER, self.value(index)?.id, self.int(TypeId::I64, length).id];
                self.code.add(Op::ExtInst, &[&start, &operands]);
            }
            address = base;
        }
        Ok(())
    }

    fn computation_of(&self, value: Value) -> Option<&Operation<'_>> {
        let Value::Local(local) = value else { return None };
        self.definitions().get(&local).copied()
    }
}
