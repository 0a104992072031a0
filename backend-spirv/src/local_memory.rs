//! The arrays of local memory: one for each type of element, either apart or all overlapping.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op as Spv, StorageClass, Word};
use vulclan_ir::interface::{ArgumentKind, spec};
use vulclan_ir::{Type, Value};

use crate::function::{Emitter, Resource};
use crate::writer::ids;

impl Emitter<'_> {
    /// `index` counts from the start of all local memory.
    pub fn local_element(&mut self, element: Type, index: Value) -> Word {
        let mut chain = vec![self.resource(Resource::LocalMemory(element))];
        if self.interface.has_local_views {
            chain.push(self.w.word(0));
        }
        let index = self.id(index);
        chain.push(match self.interface.first_local_index(element) {
            0 => index,
            first => {
                let word = self.w.ty(Type::I32);
                let first = self.w.word(first);
                self.temporary(Spv::ISub, word, ids(&[index, first]))
            }
        });
        let element = self.w.ty(element);
        let pointer = self.w.pointer(StorageClass::Workgroup, element);
        self.temporary(Spv::AccessChain, pointer, ids(&chain))
    }

    /// The type of the variable that has these elements.
    pub fn local_array_type(&mut self, element: Type) -> Word {
        let operands = ids(&[self.w.ty(element), self.local_array_length(element)]);
        if !self.interface.has_local_views {
            return self.w.intern(Spv::TypeArray, None, operands);
        }
        self.w.require_extension("SPV_KHR_workgroup_memory_explicit_layout");
        self.w.require(Capability::WorkgroupMemoryExplicitLayoutKHR, Some("workgroupMemoryExplicitLayout"));
        match element.bits() {
            8 => self.w.require(
                Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR,
                Some("workgroupMemoryExplicitLayout8BitAccess"),
            ),
            16 => self.w.require(
                Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
                Some("workgroupMemoryExplicitLayout16BitAccess"),
            ),
            _ => {}
        }
        let array = self.w.declare(Spv::TypeArray, None, operands);
        self.w.decorate(array, Decoration::ArrayStride, [Operand::LiteralBit32(element.bytes() as u32)]);
        self.w.block(array, 1, 0)
    }

    fn local_array_length(&mut self, element: Type) -> Word {
        let size = element.bytes() as u32;
        let first = self.interface.first_local_index(element);
        let mut later = self.interface.local_arrays.iter().skip_while(|array| array.element != element).skip(1);
        let has_arguments = self.interface.arguments.iter().any(|argument| argument.kind == ArgumentKind::Local);
        let fixed_end =
            later.next().map(|next| next.start).or((!has_arguments).then_some(self.interface.local_memory_size));
        // An array has at least one element.
        if let Some(end) = fixed_end {
            return self.w.word(end.div_ceil(size).saturating_sub(first).max(1));
        }
        let word = self.w.ty(Type::I32);
        let truth = self.w.ty(Type::BOOL);
        let [four, padding, size, first, one] = [4, size - 1, size, first, 1].map(|value| self.w.word(value));
        let words = self.w.spec_constants[spec::LOCAL_WORDS as usize];
        let mut compute = |op: Spv, ty: Word, operands: &[Word]| {
            let operands = [vec![Operand::LiteralSpecConstantOpInteger(op)], ids(operands)].concat();
            self.w.intern(Spv::SpecConstantOp, Some(ty), operands)
        };
        let bytes = compute(Spv::IMul, word, &[words, four]);
        let padded = compute(Spv::IAdd, word, &[bytes, padding]);
        let end = compute(Spv::UDiv, word, &[padded, size]);
        let length = compute(Spv::ISub, word, &[end, first]);
        let is_some = compute(Spv::UGreaterThan, truth, &[end, first]);
        compute(Spv::Select, word, &[is_some, length, one])
    }
}
