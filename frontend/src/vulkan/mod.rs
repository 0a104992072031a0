//! Reads the Vulkan SPIR-V that the back end writes into lowered IR, so that the interpreter can run what the driver gets.
//!
//! It shares no table with the back end. So a wrong instruction there shows as a wrong result here.

mod instructions;
mod subgroups;

use rspirv::spirv::{Decoration, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::{Block, Builder, Edge, Flow, Function, Kernel, Module, Signature, Terminator, Type, Value, verify};

use crate::Result;
use crate::spirv::binary::{HEADER_WORDS, Inst, literal};
use crate::spirv::{Id, malformed, unsupported};

/// What a pointer or a handle stands for.
#[derive(Clone, Copy)]
enum Handle {
    /// With its built-in or its binding, if it has one.
    Variable(StorageClass, u32),
    Element(StorageClass, u32, Value),
    Address(Value),
    /// A bound buffer, and an index in it.
    Word(u32, Value),
    /// The high half of a product.
    Product(Value),
}

struct Reader<'b, 'f> {
    b: &'b Builder<'f>,
    interface: &'b KernelInterface,
    types: FxHashMap<Id, Type>,
    values: FxHashMap<Id, Value>,
    handles: FxHashMap<Id, Handle>,
    /// The `SpecId`, the `BuiltIn` or the `Binding`.
    decorations: FxHashMap<Id, u32>,
    blocks: FxHashMap<Id, Block>,
    /// For an edge, by the labels at its ends: what the phis take from it.
    passed: FxHashMap<(Id, Id), Vec<Id>>,
}

/// `words` has one entry point, whose interface is given.
pub fn read_vulkan_module(words: &[u32], interface: KernelInterface) -> Result<Module> {
    let mut insts = Vec::new();
    let mut at = HEADER_WORDS;
    while at < words.len() {
        at = insts.push_mut(Inst::at(words, at)?).end;
    }
    let mut func = Function::new(&interface.name, Signature::default());
    let b = Builder::at_end(&mut func, Function::ENTRY);
    let (types, values, handles, decorations, blocks, passed) = Default::default();
    let mut reader = Reader { b: &b, interface: &interface, types, values, handles, decorations, blocks, passed };
    let (declarations, body) =
        insts.split_at(insts.iter().position(|inst| inst.op == Spv::Function).unwrap_or(insts.len()));
    declarations.iter().try_for_each(|inst| reader.declare(inst))?;
    reader.body(body)?;

    let mut module = Module::default();
    module.kernel = Some(Kernel { function: module.functions.push(func), interface });
    verify(&module).map_or_else(|error| malformed(error.to_string()), |()| Ok(module))
}

impl Reader<'_, '_> {
    fn ty(&self, id: Id) -> Result<Type> {
        self.types.get(&id).map_or_else(|| malformed(format!("%{id} is no type of a value")), |&ty| Ok(ty))
    }

    fn value(&self, id: Id) -> Result<Value> {
        self.values.get(&id).map_or_else(|| malformed(format!("%{id} is no value")), |&value| Ok(value))
    }

    fn constant(&self, id: Id) -> Result<u32> {
        let bits = self.b.as_constant(self.value(id)?);
        bits.map_or_else(|| malformed(format!("%{id} is no constant")), |bits| Ok(bits as u32))
    }

    fn declare(&mut self, inst: &Inst) -> Result<()> {
        let b = self.b;
        let id = inst.result;
        let decoration = self.decorations.get(&id).copied().unwrap_or(0);
        let mut define = |ty| _ = self.types.insert(id, ty);
        match inst.op {
            Spv::TypeBool => define(Type::BOOL),
            Spv::TypeInt => define(Type::int(inst.word(0)?)),
            Spv::TypeFloat => define(Type::float(inst.word(0)?)),
            Spv::TypeVector => _ = self.types.insert(id, self.ty(inst.word(0)?)?.with_lanes(inst.word(1)? as usize)),
            Spv::Constant => _ = self.values.insert(id, b.constant(self.ty(inst.result_type)?, literal(inst.operands))),
            Spv::ConstantTrue | Spv::ConstantFalse => {
                _ = self.values.insert(id, b.constant(Type::BOOL, inst.op == Spv::ConstantTrue))
            }
            Spv::SpecConstant => _ = self.values.insert(id, b.load_spec_constant(decoration)),
            Spv::Variable => {
                let Some(class) = StorageClass::from_u32(inst.word(0)?) else {
                    return inst.malformed("has no storage class");
                };
                self.handles.insert(id, Handle::Variable(class, decoration));
            }
            Spv::Decorate => {
                if let Some(Decoration::SpecId | Decoration::BuiltIn | Decoration::Binding) =
                    Decoration::from_u32(inst.word(1)?)
                {
                    self.decorations.insert(inst.word(0)?, inst.word(2)?);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn body(&mut self, insts: &[Inst]) -> Result<()> {
        let b = self.b;
        let mut label = 0;
        for inst in insts {
            match inst.op {
                Spv::Label => {
                    label = inst.result;
                    self.blocks.insert(label, if self.blocks.is_empty() { Function::ENTRY } else { b.add_block(&[]) });
                }
                Spv::Phi if label != 0 => {
                    self.values
                        .insert(inst.result, b.func_mut().add_param(self.blocks[&label], self.ty(inst.result_type)?));
                    for &[value, from] in inst.operands.as_chunks().0 {
                        self.passed.entry((from, label)).or_default().push(value);
                    }
                }
                _ => {}
            }
        }
        for inst in insts {
            match inst.op {
                Spv::Label => {
                    label = inst.result;
                    b.switch_to(self.blocks[&label]);
                }
                Spv::Function | Spv::FunctionEnd | Spv::Phi | Spv::SelectionMerge | Spv::LoopMerge => {}
                Spv::Variable => self.declare(inst)?,
                Spv::Branch | Spv::BranchConditional | Spv::Switch | Spv::Return | Spv::Unreachable => {
                    b.terminate(self.terminator(inst, label)?)
                }
                _ if self.instruction(inst)? => {}
                op => return unsupported(format!("Op{op:?} in Vulkan SPIR-V")),
            }
        }
        Ok(())
    }

    fn terminator(&self, inst: &Inst, from: Id) -> Result<Terminator> {
        let edge = |to: Id| -> Result<Edge> {
            let Some(&target) = self.blocks.get(&to) else { return inst.malformed("leads to no block") };
            let passed = self.passed.get(&(from, to)).into_iter().flatten();
            Ok(Edge { target, args: passed.map(|&id| self.value(id)).collect::<Result<_>>()? })
        };
        Ok(match inst.op {
            Spv::Branch => Terminator::jump(edge(inst.word(0)?)?),
            Spv::BranchConditional => {
                Terminator::branch(self.value(inst.word(0)?)?, edge(inst.word(1)?)?, edge(inst.word(2)?)?)
            }
            Spv::Switch => {
                let selector = self.value(inst.word(0)?)?;
                let mut cases = Vec::new();
                let mut terminator = Terminator::jump(edge(inst.word(1)?)?);
                let ty = self.b.ty(selector);
                let words = self.b.ty(selector).bits().div_ceil(32) as usize;
                for case in inst.words_from(2).chunks_exact(words + 1) {
                    cases.push((literal(&case[..words]) & ty.mask(), terminator.edges.len()));
                    terminator.edges.push(edge(case[words])?);
                }
                Terminator { flow: Flow::Switch(cases), args: [selector].into_iter().collect(), ..terminator }
            }
            Spv::Return => Terminator::ret(&[]),
            _ => Terminator::default(),
        })
    }
}
