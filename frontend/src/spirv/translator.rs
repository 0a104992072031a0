//! Builds one IR module: hands out functions and variables as they are first used, and translates each once.

use std::rc::Rc;
use std::sync::Arc;

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::interface::ModuleData;
use vulclan_ir::limits::{MAX_INSTRUCTIONS, MAX_VARIABLE_BYTES, PastLimit, check_loops};
use vulclan_ir::{FuncId, Function, Global, GlobalData, Module, Signature, Space, verify};

use super::type_info::TypeInfo;
use super::{Id, SpirvModule, malformed, unsupported};
use crate::{Error, Result};

/// The most values that translation may handle. Nested constants can describe far more than a file holds.
const MAX_WORK: usize = 1 << 24;

/// What the functions of one entry point share. A kernel has only its local arrays of no stated size here.
#[derive(Default)]
pub struct Context {
    /// The variables that every function is handed after its own parameters.
    pub variables: Vec<Id>,
    /// The argument that each buffer is.
    pub arguments: FxHashMap<Id, usize>,
    /// The memory that any fence orders.
    pub fenced: u32,
}

/// The block of a program's variables, as one of its modules sees it.
pub struct ProgramVariables {
    pub offsets: FxHashMap<Id, u64>,
    pub initial: Arc<ModuleData>,
}

pub struct Translator<'m> {
    pub spirv: &'m SpirvModule,
    pub module: Module,
    pub types: FxHashMap<Id, Rc<TypeInfo>>,
    /// The variables that lie in the program's block, and so are not the module's.
    pub variables: Option<&'m ProgramVariables>,
    /// The weak definitions and the imports that another module of the program defines. They count as declarations.
    pub replaced: Option<&'m FxHashSet<Id>>,
    /// Whether this is for a kernel of another module.
    pub is_library: bool,
    /// The module's place among those of its program.
    pub place: usize,
    /// What locations call the file that each `OpString` names.
    pub file_names: FxHashMap<Id, Option<Arc<str>>>,
    pub context: Context,
    /// How many constants are being translated, one inside the other.
    pub constant_depth: usize,
    pub uses_quads: bool,
    functions: FxHashMap<Id, FuncId>,
    globals: FxHashMap<Id, Global>,
    pending_functions: Vec<(Id, FuncId)>,
    /// Each variable with the ID of its initializer.
    pending_globals: Vec<(Global, Option<Id>)>,
    work: usize,
    /// Those of the finished functions.
    instructions: usize,
    variable_bytes: u64,
}

impl<'m> Translator<'m> {
    pub fn new(spirv: &'m SpirvModule) -> Self {
        Translator {
            spirv,
            module: Module::default(),
            types: FxHashMap::default(),
            variables: None,
            replaced: None,
            is_library: false,
            place: 0,
            file_names: FxHashMap::default(),
            context: Context::default(),
            constant_depth: 0,
            uses_quads: false,
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            pending_functions: Vec::new(),
            pending_globals: Vec::new(),
            work: 0,
            instructions: 0,
            variable_bytes: 0,
        }
    }

    pub fn finish(mut self) -> Result<Module> {
        while let Some((id, place)) = self.pending_functions.pop() {
            let declared = &self.module.functions[place];
            let mut func = Function::new(&declared.name, declared.signature.clone());
            self.translate_body(id, &mut func, false)?;
            self.instructions += func.instructions_built();
            self.module.functions[place] = func;
        }
        while let Some((global, constant)) = self.pending_globals.pop() {
            let size = self.module.globals[global].ty.size();
            self.module.globals[global].initializer = Some(self.initializer(constant, size)?);
        }
        if let Some(kernel) = &mut self.module.kernel {
            kernel.interface.uses_quads = self.uses_quads;
        }
        self.module.functions.values().try_for_each(check_loops)?;
        verify(&self.module).or_else(|error| malformed(error.to_string()))?;
        Ok(self.module)
    }

    pub fn spend(&mut self, values: usize) -> Result<()> {
        self.work += values;
        if self.work > MAX_WORK {
            Err(Error::Limit(format!("the kernel handles more than {MAX_WORK} values")))
        } else {
            Ok(())
        }
    }

    /// `func` is the function that is being translated.
    pub fn check_size(&self, func: &Function) -> Result<()> {
        let is_within = self.instructions + func.instructions_built() <= MAX_INSTRUCTIONS && !func.is_overgrown();
        if is_within { Ok(()) } else { Err(PastLimit::Instructions.into()) }
    }

    /// A name that nothing else in the SPIR-V module has, as linking needs.
    pub fn symbol(&self, id: Id) -> String {
        let private = || format!("{}.{id}", self.spirv.name(id).unwrap_or_default());
        self.spirv.linkage(id).map_or_else(private, |(name, _)| name)
    }

    /// The IDs of a function's parameters, and the word offset of what follows them.
    pub fn parameters(&self, function: Id) -> Result<(Vec<Id>, usize)> {
        let header = self.spirv.definition(function)?;
        if header.op != Op::Function {
            return header.malformed("is used as a function");
        }
        let mut parameters = Vec::new();
        let mut inst = self.spirv.inst_at(header.end)?;
        while !matches!(inst.op, Op::Label | Op::FunctionEnd) {
            parameters.extend((inst.op == Op::FunctionParameter).then_some(inst.result));
            inst = self.spirv.inst_at(inst.end)?;
        }
        Ok((parameters, inst.start))
    }

    pub fn is_replaced(&self, id: Id) -> bool {
        self.replaced.is_some_and(|replaced| replaced.contains(&id))
    }

    pub fn has_body(&self, function: Id) -> Result<bool> {
        Ok(!self.is_replaced(function) && self.spirv.inst_at(self.parameters(function)?.1)?.op == Op::Label)
    }

    /// Every parameter and the result become their leaves.
    pub fn function(&mut self, id: Id) -> Result<FuncId> {
        if let Some(&known) = self.functions.get(&id) {
            return Ok(known);
        }
        let mut signature = Signature::default();
        let context = if self.has_body(id)? { self.context.variables.clone() } else { Vec::new() };
        for parameter in [self.parameters(id)?.0, context].concat() {
            let leaves = self.type_of(parameter)?.leaf_types()?;
            self.spend(leaves.len())?;
            signature.params.extend(leaves);
        }
        signature.results = self.type_of(id)?.leaf_types()?;
        let place = self.module.functions.push(Function::declaration(self.symbol(id), signature));
        self.functions.insert(id, place);
        if self.has_body(id)? {
            self.pending_functions.push((id, place));
        }
        Ok(place)
    }

    pub fn global(&mut self, id: Id) -> Result<Global> {
        if let Some(&known) = self.globals.get(&id) {
            return Ok(known);
        }
        let inst = self.spirv.definition(id)?;
        if !inst.is_variable() {
            return inst.malformed("is used as a variable");
        }
        let (space, pointee) = self.pointee_of(id)?;
        let initializer = inst.initializer();
        let name = self.spirv.name(id).filter(|_| space == Space::Local).unwrap_or_else(|| self.symbol(id));
        let imported = self.spirv.is_import(id) || self.is_replaced(id);
        match space {
            Space::Constant | Space::Global => {}
            Space::Local if imported => {
                return unsupported(format!(
                    "the local array `{name}`, of no stated size, outside its kernel's module"
                ));
            }
            // The kernel function clears it.
            Space::Local if self.spirv.is_shader() => {}
            // OpenCL C has no initializers here. What clang writes in their place is undefined, however it is nested.
            Space::Local if initializer.is_none_or(|id| self.spirv.integer(id).is_err()) => {}
            Space::Local => return unsupported(format!("the initializer of the local variable `{name}`")),
            _ => return unsupported(format!("the {} variable `{name}` outside a function", space.name())),
        }
        let align = self.spirv.alignment(id)?.max(pointee.memory.align());
        let global =
            self.module.globals.push(GlobalData { name, space, ty: pointee.memory.clone(), align, initializer: None });
        self.globals.insert(id, global);
        if space != Space::Local && !imported {
            self.variable_bytes += pointee.memory.size();
            if self.variable_bytes > MAX_VARIABLE_BYTES {
                return Err(PastLimit::Variables(space.name()).into());
            }
            self.pending_globals.push((global, initializer));
        }
        Ok(global)
    }
}
