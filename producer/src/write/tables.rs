//! Constant tables in the private address space, where the optimiser puts its own.
//!
//! SPIR-V has only a function's variables there. So each function that uses a table gets a copy, which ends with it.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::Id;
use super::body::Body;
use crate::llvm::{Callee, Definition, GlobalId, Instruction, LocalId, Operation, TypeId, Value};
use crate::{Result, malformed};

/// Where an instruction may copy an address to.
#[derive(Clone, Copy)]
enum Destination<'m> {
    Result(LocalId),
    /// Somewhere that this instruction may make last longer than the function.
    Outside(&'m Instruction<'m>),
}

impl<'m> Body<'_, 'm> {
    pub fn table_copy(&self, table: GlobalId, ty: TypeId) -> Result<Id> {
        if let Some(&known) = self.table_copies.borrow().get(&table) {
            return Ok(known);
        }
        let Definition::Variable(variable) = &self.w.module[table].definition else {
            return malformed("it is no table");
        };
        let copy = self.variable(self.w.type_id(self.w.variable_type(ty)?), self.w.alignment(variable.align, ty)?);
        let size = self.w.module.layout(ty)?.size;
        if size != 0 {
            self.prologue.add(Op::CopyMemorySized, &[&[copy, self.w.ids[table.0], self.int(TypeId::I64, size).id]]);
        }
        self.table_copies.borrow_mut().insert(table, copy);
        Ok(copy)
    }

    /// An instruction that may keep the address of a copy beyond the function's end.
    pub fn leak_of_table(&self) -> Option<&'m Instruction<'m>> {
        if self.function.is_kernel || self.table_copies.borrow().is_empty() {
            return None;
        }
        let is_in_table = |constant| match self.w.evaluate(constant, 0) {
            Ok(address) => address.base.is_some_and(|base| self.table_copies.borrow().contains_key(&base)),
            Err(_) => !self.is_plain(constant),
        };
        let mut copies = FxHashMap::<LocalId, Vec<Destination>>::default();
        let mut pending = Vec::new();
        for instruction in self.function.blocks.iter().flat_map(|block| &block.instructions) {
            let (sources, stays_inside) = self.copied_operands(&instruction.operation);
            let destination = match instruction.result {
                _ if !stays_inside => Destination::Outside(instruction),
                Some(result) => Destination::Result(result),
                None => continue,
            };
            for source in sources {
                match source {
                    Value::Local(local) => copies.entry(local).or_default().push(destination),
                    Value::Constant(constant) => pending.extend(is_in_table(constant).then_some(destination)),
                }
            }
        }
        loop {
            match pending.pop()? {
                Destination::Result(local) => pending.extend(copies.remove(&local).into_iter().flatten()),
                Destination::Outside(instruction) => return Some(instruction),
            }
        }
    }

    /// The operands that an operation may make an address from, and whether that can only be in its result.
    fn copied_operands(&self, operation: &Operation) -> (Vec<Value>, bool) {
        use Operation::*;
        match *operation {
            Return(Some(value)) => (vec![value], false),
            Store { value, .. } | Update { value, .. } | CompareExchange { desired: value, .. } => (vec![value], false),
            Cast(_, value) | Freeze(value) | ElementAddress { base: value, .. } => (vec![value], true),
            ExtractElement { vector: value, .. } | ExtractValue { aggregate: value, .. } => (vec![value], true),
            Select { if_true: first, if_false: second, .. }
            | Binary(_, first, second)
            | Shuffle { first, second, .. }
            | InsertElement { vector: first, element: second, .. }
            | InsertValue { aggregate: first, part: second, .. } => (vec![first, second], true),
            Phi(ref incoming) => (incoming.iter().map(|&(value, _)| value).collect(), true),
            Call(ref call) => (call.arguments.iter().map(|argument| argument.value).collect(), self.only_reads(call)),
            _ => (Vec::new(), true),
        }
    }

    /// Whether the callee is known to keep none of its arguments.
    fn only_reads(&self, call: &crate::llvm::Call) -> bool {
        let Callee::Value(Value::Constant(callee)) = call.callee else { return false };
        self.w.module.named_global(callee).map(|global| &self.w.module[global].name).is_some_and(|name| {
            ["llvm.mem", "llvm.masked.load", "llvm.masked.gather"].iter().any(|start| name.starts_with(start))
        })
    }
}
