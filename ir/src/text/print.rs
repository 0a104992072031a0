//! Prints a module. Values and blocks are numbered in order, so the text does not show how the function was built.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lex::is_word_char;
use super::parse::default_interface;
use crate::float::Format;
use crate::types::sign_extend;
use crate::{
    Block, Def, Edge, Flow, FuncId, Function, Global, GlobalData, Instruction, Location, Merge, Module, Terminator,
    Type, Unroll, Value, Variable,
};

pub fn print(module: &Module) -> String {
    let mut taken = FxHashSet::default();
    let names = Names {
        functions: unique_names('@', &mut taken, module.functions.iter().map(|(id, func)| (id, &*func.name))),
        globals: unique_names('@', &mut taken, module.globals.iter().map(|(id, data)| (id, &*data.name))),
    };
    let mut lines: Vec<String> = module.globals.iter().map(|(id, data)| names.global(id, data)).collect();
    for (id, func) in &module.functions {
        let results = list(func.signature.results.iter().map(Type::to_string));
        let results = if results.is_empty() { results } else { format!(" -> ({results})") };
        if func.is_declaration() {
            let params = list(func.signature.params.iter().map(Type::to_string));
            lines.push(format!("declare {}({params}){results}", names.functions[id]));
        } else {
            lines.push(format!("func {}{results} {{", names.functions[id]));
            FunctionPrinter::new(&names, func).print(&mut lines);
            lines.push("}".to_owned());
        }
    }
    if let Some(kernel) = &module.kernel {
        let mut line = format!("kernel {}", names.functions[kernel.function]);
        if default_interface(&module.functions[kernel.function]).as_ref() != Some(&kernel.interface) {
            line = format!("{line} {}", serde_json::to_string(&kernel.interface).expect("an interface is plain data"));
        }
        lines.push(line);
    }
    lines.join("\n") + "\n"
}

fn needs_declaration(func: &Function, location: Location) -> bool {
    func.locations.get(location).is_some_and(|place| !place.is_only_a_line())
}

/// The locations to declare in the order of their first use, each after the call that it was inlined at, and their numbers.
fn number_locations(func: &Function) -> (Vec<Location>, SecondaryMap<Location, usize>) {
    let mut used = Vec::new();
    let mut numbers = SecondaryMap::new();
    for inst in func.instructions().filter(|inst| needs_declaration(func, inst.location)) {
        let chain = func.locations.chain(inst.location).map(|(location, _)| location);
        let new: Vec<Location> = chain.take_while(|&location| numbers[location] == 0).collect();
        for location in new.into_iter().rev() {
            used.push(location);
            numbers[location] = used.len();
        }
    }
    (used, numbers)
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn unique_names<'a, Id: EntityRef>(
    sigil: char,
    taken: &mut FxHashSet<String>,
    items: impl Iterator<Item = (Id, &'a str)>,
) -> SecondaryMap<Id, String> {
    let mut names = SecondaryMap::new();
    let mut repeats = FxHashMap::<String, u32>::default();
    for (id, name) in items {
        let stem = format!("{sigil}{}", name.replace(|c| !is_word_char(c), "_"));
        let mut name = stem.clone();
        while !taken.insert(name.clone()) {
            let repeat = repeats.entry(stem.clone()).or_default();
            *repeat += 1;
            name = format!("{stem}.{repeat}");
        }
        names[id] = name;
    }
    names
}

struct Names {
    functions: SecondaryMap<FuncId, String>,
    globals: SecondaryMap<Global, String>,
}

impl Names {
    fn global(&self, id: Global, data: &GlobalData) -> String {
        let mut line = format!("global {} {} {} align={}", self.globals[id], data.space.name(), data.ty, data.align);
        if let Some(initializer) = &data.initializer {
            let hex: String = initializer.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            line += &format!(" = \"{hex}\"");
            for relocation in &initializer.relocations {
                line += &format!(
                    " reloc({}, {}, {})",
                    relocation.offset, self.globals[relocation.target], relocation.addend
                );
            }
        }
        line
    }
}

struct FunctionPrinter<'a> {
    names: &'a Names,
    func: &'a Function,
    order: Vec<Block>,
    blocks: SecondaryMap<Block, usize>,
    values: SecondaryMap<Value, Option<usize>>,
    used_variables: Vec<Variable>,
    variables: SecondaryMap<Variable, String>,
    used_locations: Vec<Location>,
    locations: SecondaryMap<Location, usize>,
}

impl<'a> FunctionPrinter<'a> {
    fn new(names: &'a Names, func: &'a Function) -> Self {
        let order = func.reachable_blocks();
        let mut blocks = SecondaryMap::new();
        let mut values = SecondaryMap::new();
        order.iter().enumerate().for_each(|(number, &block)| blocks[block] = number);
        let defined = |&block: &Block| func[block].params.iter().chain(func.body(block).flat_map(|inst| &inst.results));
        order.iter().flat_map(defined).enumerate().for_each(|(number, &value)| values[value] = Some(number));

        let as_variable = |value| if let Def::Variable(variable) = func.def(value) { Some(variable) } else { None };
        let mut used_variables: Vec<Variable> = func.uses().filter_map(as_variable).collect();
        used_variables.sort_unstable();
        used_variables.dedup();
        let named = used_variables.iter().map(|&variable| (variable, &*func.variables[variable].name));
        let variables = unique_names('$', &mut FxHashSet::default(), named);
        let (used_locations, locations) = number_locations(func);
        FunctionPrinter { names, func, order, blocks, values, used_variables, variables, used_locations, locations }
    }

    fn print(&self, lines: &mut Vec<String>) {
        for &variable in &self.used_variables {
            let data = &self.func.variables[variable];
            lines.push(format!("  var {} {} align={}", self.variables[variable], data.ty, data.align));
        }
        lines.extend(self.used_locations.iter().map(|&location| format!("  {}", self.location(location))));
        for &block in &self.order {
            let params = self.definitions(&self.func[block].params);
            let hint = match self.func[block].unroll {
                None => String::new(),
                Some(Unroll::Never) => " unroll=never".to_owned(),
                Some(Unroll::Fully) => " unroll=fully".to_owned(),
                Some(Unroll::By(copies)) => format!(" unroll={copies}"),
            };
            lines.push(format!(
                "{}{}:{hint}",
                self.block(block),
                if params.is_empty() { params } else { format!("({params})") }
            ));
            lines.extend(self.func.body(block).map(|inst| format!("  {}", self.instruction(inst))));
            lines.push(format!("  {}", self.terminator(&self.func[block].terminator)));
        }
    }

    fn location(&self, location: Location) -> String {
        let place = self.func.locations.get(location).expect("only known locations are numbered");
        let mut text = format!("loc !{} line={}", self.locations[location], place.line);
        if place.column != 0 {
            text += &format!(" column={}", place.column);
        }
        if place.inlined_at != Location::UNKNOWN {
            text += &format!(" inlined_at=!{}", self.locations[place.inlined_at]);
        }
        if let Some(file) = &place.file {
            text += &format!(" file={}", serde_json::Value::from(&**file));
        }
        text
    }

    fn block(&self, block: Block) -> String {
        format!("b{}", self.blocks[block])
    }

    fn value(&self, value: Value) -> String {
        let ty = self.func.ty(value);
        match self.func.def(value) {
            Def::Result(_) | Def::Param(_) => {
                self.values[value].map_or("%undefined".into(), |number| format!("%{number}"))
            }
            Def::Variable(variable) => self.variables[variable].clone(),
            Def::Global(global) => self.names.globals[global].clone(),
            Def::Constant(bits) if ty.is_bool() => (bits != 0).to_string(),
            Def::Constant(bits) => format!("{}:{ty}", literal(ty, bits)),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn definitions(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| format!("{}: {}", self.value(value), self.func.ty(value))))
    }

    fn instruction(&self, inst: &Instruction) -> String {
        let mut words = Vec::new();
        if !inst.results.is_empty() {
            words.push(self.definitions(&inst.results) + " =");
        }
        words.push(inst.op.name().to_owned());
        match inst.callee() {
            Some(callee) => words.push(format!("{}({})", self.names.functions[callee], self.operands(&inst.args))),
            None if inst.args.is_empty() => {}
            None => words.push(self.operands(&inst.args)),
        }
        for (index, value) in inst.op.info().indices.iter().zip(inst.indices) {
            let name = index.name();
            match index.value_names().get(value as usize) {
                Some(text) => words.push(format!("{name}={text}")),
                None if value == 0 => {}
                None => words.push(format!("{name}={value}")),
            }
        }
        match self.func.locations.get(inst.location) {
            Some(place) if place.is_only_a_line() => words.push(format!("line={}", place.line)),
            Some(_) => words.push(format!("at=!{}", self.locations[inst.location])),
            None => {}
        }
        words.join(" ")
    }

    fn edge(&self, edge: &Edge) -> String {
        let target = self.block(edge.target);
        if edge.args.is_empty() { target } else { format!("{target}({})", self.operands(&edge.args)) }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let name = match terminator.flow {
            Flow::Jump => "jump",
            Flow::Branch => "branch",
            Flow::Switch(_) => "switch",
            Flow::Return => "return",
            Flow::Unreachable => "unreachable",
        };
        let args = terminator.args.iter().map(|&value| self.value(value));
        let mut text = format!("{name} {}", list(args.chain(terminator.edges.iter().map(|edge| self.edge(edge)))));
        if let Flow::Switch(cases) = &terminator.flow {
            text += &format!(" [{}]", list(cases.iter().map(|(label, edge)| format!("{label}: {edge}"))));
        }
        match terminator.merge {
            None => text.trim_end().to_owned(),
            Some(Merge::Selection(merge)) => format!("{text} merge={}", self.block(merge)),
            Some(Merge::Loop { merge, latch }) => {
                format!("{text} merge={} latch={}", self.block(merge), self.block(latch))
            }
        }
    }
}

fn literal(ty: Type, bits: u64) -> String {
    let signed = sign_extend(bits, ty.bits());
    match Format(ty.bits()).decode(bits) {
        number if ty == Type::F32 && number.is_finite() => format!("{:?}", number as f32),
        number if ty.is_float() && number.is_finite() => format!("{number:?}"),
        _ if !ty.is_float() && signed.unsigned_abs() <= 0xffff => signed.to_string(),
        _ => format!("{bits:#x}"),
    }
}
