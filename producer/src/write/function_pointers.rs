//! Pointers to functions, and virtual calls.
//!
//! A function's address is a number made from its name. A call through a pointer goes to a dispatcher, which switches
//! over the functions that it could mean, and traps at any other number.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Body;
use super::value::Val;
use super::{Id, Writer};
use crate::llvm::{Call, Cast, Definition, Function, GlobalId, Linkage, Operation, TypeId, Value, Variable};
use crate::{Error, Result};

/// The number has none of the bits that tag an address space. It is even, since a pointer to a member uses that bit.
const ADDRESS_MASK: u64 = (1 << 56) - 2;
/// At least the offset to the whole object and its type come before a virtual table's first function.
const LEAST_TABLE_PREFIX: usize = 2;
/// For the cases of one dispatcher.
const MAX_TARGETS: usize = 4096;

#[derive(Default)]
pub struct FunctionPointers {
    taken: RefCell<BTreeSet<usize>>,
    direct_callers: RefCell<FxHashMap<GlobalId, FxHashSet<GlobalId>>>,
    dispatchers: RefCell<Vec<Dispatcher>>,
}

struct Dispatcher {
    id: Id,
    caller: GlobalId,
    result: TypeId,
    parameters: Vec<TypeId>,
    /// The place in its table of a virtual function.
    slot: Option<usize>,
}

impl FunctionPointers {
    pub fn note_direct_call(&self, caller: GlobalId, callee: GlobalId) {
        self.direct_callers.borrow_mut().entry(callee).or_default().insert(caller);
    }

    /// A function, and those that reach it by direct calls.
    fn with_callers(&self, function: GlobalId) -> FxHashSet<GlobalId> {
        let callers = self.direct_callers.borrow();
        let mut found = FxHashSet::from_iter([function]);
        let mut pending = vec![function];
        while let Some(next) = pending.pop() {
            pending.extend(callers.get(&next).into_iter().flatten().filter(|&&caller| found.insert(caller)));
        }
        found
    }
}

impl Body<'_, '_> {
    pub fn call_through_pointer(&self, pointer: Value, call: &Call, result: TypeId) -> Result<Val> {
        let arguments = call.arguments.iter().map(|argument| self.value(argument.value)).collect::<Result<Vec<_>>>()?;
        let address = self.cast(Cast::PointerToInt, self.value(pointer)?, TypeId::I64)?;
        let id = self.w.binary.new_id();
        let parameters = arguments.iter().map(|argument| argument.ty).collect();
        let dispatcher = Dispatcher { id, caller: self.global, result, parameters, slot: self.virtual_slot(pointer) };
        self.w.function_pointers.dispatchers.borrow_mut().push(dispatcher);
        let operands: Vec<Id> =
            [id, address.id].into_iter().chain(arguments.iter().map(|argument| argument.id)).collect();
        Ok(self.raw(Op::FunctionCall, result, &operands))
    }

    /// clang calls the address of a table `%vtable`, and loads the function from a constant index into it.
    fn virtual_slot(&self, callee: Value) -> Option<usize> {
        let definition =
            |value| if let Value::Local(local) = value { self.definitions().get(&local).copied() } else { None };
        let &Operation::Load { address, .. } = definition(callee)? else { return None };
        let Operation::ElementAddress { base: Value::Local(table), indices, .. } = definition(address)? else {
            return None;
        };
        let &[index] = &indices[..] else { return None };
        self.function[*table].name.starts_with(b"vtable").then(|| self.w.module.number(index)?.try_into().ok())?
    }
}

impl Writer<'_> {
    /// It is the same in every module, unless the function is internal.
    pub fn function_address(&self, function: GlobalId) -> u64 {
        self.function_pointers.taken.borrow_mut().insert(function.0);
        let global = &self.module[function];
        let module = self.module.source_filename.as_ref().filter(|_| global.linkage == Linkage::Internal);
        BuildHasherDefault::<DefaultHasher>::default().hash_one((&global.name, module)) & ADDRESS_MASK
    }

    /// Called when all functions have been translated, and so all addresses taken.
    pub fn define_dispatchers(&self) -> Result<()> {
        let dispatchers = self.function_pointers.dispatchers.take();
        let slots = if dispatchers.is_empty() { FxHashSet::default() } else { self.virtual_slots() };
        let taken = self.function_pointers.taken.borrow().clone();
        for dispatcher in dispatchers {
            // Calling one of these would be recursion. Leaving them out lets one virtual function call another.
            let recursive = self.function_pointers.with_callers(dispatcher.caller);
            let fits = |&(id, function): &(GlobalId, &Function)| {
                let parameters = function.parameters.iter().map(|parameter| function[parameter.local].ty);
                // The C++ runtime's stand-ins for pure and deleted functions are nowhere defined.
                !self.module[id].name.starts_with("__cxa_")
                    && function.result == dispatcher.result
                    && parameters.eq(dispatcher.parameters.iter().copied())
                    && dispatcher.slot.is_none_or(|slot| slots.contains(&(id, slot)))
                    && !recursive.contains(&id)
            };
            let functions =
                taken.iter().filter_map(|&index| Some((GlobalId(index), self.module.function(GlobalId(index))?)));
            let targets: Vec<_> = functions.filter(fits).collect();
            if targets.len() > MAX_TARGETS {
                return Err(Error::Limit(format!(
                    "a call through a pointer could go to more than {MAX_TARGETS} functions"
                )));
            }
            self.define_dispatcher(&dispatcher, &targets);
            self.binary.check_size()?;
        }
        Ok(())
    }

    /// Each function of a virtual table, with each slot that it may have.
    fn virtual_slots(&self) -> FxHashSet<(GlobalId, usize)> {
        let mut slots = FxHashSet::default();
        for global in self.module.globals.iter().filter(|global| global.name.starts_with("_ZT")) {
            let Definition::Variable(Variable { initializer: Some(group), .. }) = global.definition else { continue };
            for table in self.module.parts(group).iter().map(|&table| self.module.parts(table)) {
                let function_at = |place: usize| self.function_behind(self.module.named_global(table[place])?);
                let functions: Vec<_> =
                    (0..table.len()).filter_map(|place| Some((place, function_at(place)?))).collect();
                for &(place, function) in &functions {
                    // The entries before the first function may be slots too, of functions that only the host has.
                    let possible = place - functions[0].0..=place.saturating_sub(LEAST_TABLE_PREFIX);
                    slots.extend(possible.map(|slot| (function, slot)));
                }
            }
        }
        slots
    }

    /// The function that a global is, or is an alias of.
    fn function_behind(&self, mut id: GlobalId) -> Option<GlobalId> {
        self.module.function(id)?;
        while let Definition::Alias(target) = self.module[id].definition {
            id = self.module.named_global(target)?;
        }
        Some(id)
    }

    fn define_dispatcher(&self, dispatcher: &Dispatcher, targets: &[(GlobalId, &Function)]) {
        let section = &self.binary.functions;
        let new_id = || self.binary.new_id();
        let result = self.type_id(dispatcher.result);
        let types: Vec<Id> =
            [&TypeId::I64].into_iter().chain(&dispatcher.parameters).map(|&ty| self.type_id(ty)).collect();
        let parameters: Vec<Id> = types.iter().map(|_| new_id()).collect();
        self.header(section, dispatcher.id, result, &types, &parameters);

        let otherwise = new_id();
        let labels: Vec<Id> = targets.iter().map(|_| new_id()).collect();
        let addresses = targets.iter().map(|&(id, _)| self.function_address(id));
        let cases: Vec<u32> = addresses
            .zip(&labels)
            .flat_map(|(address, &label)| [address as u32, (address >> 32) as u32, label])
            .collect();
        section.add(Op::Label, &[&[new_id()]]);
        section.add(Op::Switch, &[&[parameters[0], otherwise], &cases]);

        for (&(target, function), label) in targets.iter().zip(labels) {
            section.add(Op::Label, &[&[label]]);
            let mut arguments = parameters[1..].to_vec();
            for (argument, parameter) in arguments.iter_mut().zip(&function.parameters) {
                if parameter.attributes.by_value.is_some() {
                    let cast = new_id();
                    section.add(Op::Bitcast, &[&[self.parameter_type(function, parameter), cast, *argument]]);
                    *argument = cast;
                }
            }
            self.used.borrow_mut().insert(target);
            self.tail_call(dispatcher.result, self.ids[target.0], &arguments);
        }
        section.add(Op::Label, &[&[otherwise]]);
        let trap = self.helper("llvm.trap", TypeId::VOID, &[]);
        section.add(Op::FunctionCall, &[&[self.type_id(TypeId::VOID), new_id(), trap]]);
        section.add(Op::Unreachable, &[]);
        section.add(Op::FunctionEnd, &[]);
    }
}
