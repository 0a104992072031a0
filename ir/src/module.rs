//! Modules: a kernel with the functions and the variables that it uses.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::interface::{Input, KernelInterface, ModuleData};
use crate::past_limit::{MAX_VARIABLE_BYTES, PastLimit};
use crate::{Def, FuncId, Function, Global, Instruction, MemType, Signature, Space, little_endian};

pub type Globals = PrimaryMap<Global, GlobalData>;

#[derive(Clone, Debug)]
pub struct GlobalData {
    pub name: String,
    pub space: Space,
    pub ty: MemType,
    pub align: u64,
    /// Absent for local memory, and for a variable that another module defines.
    pub initializer: Option<Initializer>,
}

impl GlobalData {
    pub fn is_declaration(&self) -> bool {
        self.initializer.is_none() && self.space != Space::Local
    }
}

#[derive(Clone, Debug, Default)]
pub struct Initializer {
    /// The first bytes of the variable. The rest are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A pointer in an initializer: the eight bytes at `offset` hold the address of `target`, plus `addend`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub target: Global,
    pub addend: u64,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub function: FuncId,
    pub interface: KernelInterface,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: Globals,
    /// Absent in a library.
    pub kernel: Option<Kernel>,
}

impl Module {
    /// The declaration with this name and signature, added if it is new.
    pub fn declare(&mut self, name: &str, signature: Signature) -> FuncId {
        let matches = |func: &Function| func.is_declaration() && func.name == name && func.signature == signature;
        let known = self.functions.iter().find(|(_, func)| matches(func)).map(|(id, _)| id);
        known.unwrap_or_else(|| self.functions.push(Function::declaration(name, signature)))
    }

    /// The functions that `root` reaches, callees before callers. Fails with a function that reaches itself.
    pub fn call_order(&self, root: FuncId) -> Result<Vec<FuncId>, FuncId> {
        let callees = |id: FuncId| self.functions[id].instructions().filter_map(Instruction::callee);
        let mut on_path = SecondaryMap::<FuncId, Option<bool>>::new();
        let mut order = Vec::new();
        let mut path = vec![(root, callees(root))];
        on_path[root] = Some(true);
        while let Some((id, pending)) = path.last_mut() {
            match pending.next().map(|callee| (callee, on_path[callee])) {
                Some((callee, Some(true))) => return Err(callee),
                Some((_, Some(false))) => {}
                Some((callee, None)) => {
                    on_path[callee] = Some(true);
                    path.push((callee, callees(callee)));
                }
                None => {
                    on_path[*id] = Some(false);
                    order.push(*id);
                    path.pop();
                }
            }
        }
        Ok(order)
    }

    /// Whether any function reads a hidden input that has no place yet.
    pub fn uses_input(&self, input: Input) -> bool {
        let reads = |func: &Function| func.instructions().any(|inst| inst.input() == Some(input));
        self.functions.values().any(reads)
    }

    /// Whether the code can tell how its work-items are divided into sub-groups.
    pub fn uses_subgroups(&self) -> bool {
        let tells = |inst: &crate::Instruction| {
            inst.op.name().contains("subgroup") || inst.acts_among() == Some(crate::ops::Group::Subgroup)
        };
        self.functions.values().any(|func| func.instructions().any(tells))
    }

    /// An offset for each of `globals` in one block, and the size of that.
    pub fn lay_out(&self, globals: &[Global]) -> Result<(SecondaryMap<Global, u64>, u64), PastLimit> {
        let mut offsets = SecondaryMap::new();
        let mut size = 0u64;
        for &global in globals {
            let data = &self.globals[global];
            offsets[global] = size.next_multiple_of(data.align.max(4));
            size = offsets[global] + data.ty.size().max(1);
            if size > MAX_VARIABLE_BYTES {
                return Err(PastLimit::Variables(data.space.name()));
            }
        }
        Ok((offsets, size))
    }

    /// Like [`Module::lay_out`], with the block's content. The initializers point only to others of `globals`.
    pub fn pack_data(&self, globals: &[Global]) -> Result<(SecondaryMap<Global, u64>, ModuleData), PastLimit> {
        let (offsets, size) = self.lay_out(globals)?;
        let mut bytes = vec![0; size.next_multiple_of(4) as usize];
        let mut relocations = Vec::new();
        for &global in globals {
            let Some(initializer) = &self.globals[global].initializer else { continue };
            let mut put = |offset: u64, content: &[u8]| {
                bytes[(offsets[global] + offset) as usize..][..content.len()].copy_from_slice(content)
            };
            put(0, &initializer.bytes);
            for pointer in &initializer.relocations {
                put(pointer.offset, &offsets[pointer.target].wrapping_add(pointer.addend).to_le_bytes());
                relocations.push(offsets[global] + pointer.offset);
            }
        }
        let words = bytes.chunks(4).map(|word| little_endian(word) as u32).collect();
        let align = globals.iter().map(|&global| self.globals[global].align).fold(4, u64::max);
        Ok((offsets, ModuleData { words, relocations, align }))
    }

    /// The variables that `func` uses, directly or through initializers, in order of first use.
    pub fn globals_used_by(&self, func: &Function) -> Vec<Global> {
        let mut seen = SecondaryMap::<Global, bool>::new();
        let mut is_new = |global: &Global| !std::mem::replace(&mut seen[*global], true);
        let as_global = |value| if let Def::Global(global) = func.def(value) { Some(global) } else { None };
        let mut used: Vec<Global> = func.uses().filter_map(as_global).filter(&mut is_new).collect();
        let mut next = 0;
        while let Some(&global) = used.get(next) {
            let relocations = self.globals[global].initializer.iter().flat_map(|init| &init.relocations);
            used.extend(relocations.map(|relocation| relocation.target).filter(&mut is_new));
            next += 1;
        }
        used
    }
}
