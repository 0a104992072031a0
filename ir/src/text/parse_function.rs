//! Parses the body of a function: first what each line defines, then what it uses, since a use may come first.

use rustc_hash::FxHashMap;

use super::lex::{Line, Parsed, integer};
use super::symbols::Symbols;
use crate::float::Format;
use crate::{
    Block, Def, Edge, Flow, Function, Inst, Location, Merge, Op, SourcePlace, Terminator, Type, Unroll, Value,
};

pub(super) fn parse_body(func: Function, lines: &[Line], symbols: &Symbols) -> Parsed<Function> {
    let mut parser = Parser {
        func,
        symbols,
        values: FxHashMap::default(),
        blocks: FxHashMap::default(),
        locations: FxHashMap::default(),
    };
    let mut unread = Vec::new();
    for &line in lines {
        unread.extend(parser.definitions(line)?);
    }
    for (mut line, part) in unread {
        match part {
            Part::Instruction(inst) => parser.instruction(&mut line, inst)?,
            Part::Terminator(block, flow) => parser.func[block].terminator = parser.terminator(&mut line, flow)?,
        }
        line.finish()?;
    }
    let mut func = parser.func;
    if !func.is_declaration() {
        func.signature.params = func.types(func.params()).to_vec();
    }
    Ok(func)
}

enum Part {
    Instruction(Inst),
    Terminator(Block, Flow),
}

struct Parser<'a, 's> {
    func: Function,
    symbols: &'s Symbols<'s>,
    /// By name, with the sigil.
    values: FxHashMap<&'a str, Value>,
    blocks: FxHashMap<&'a str, Block>,
    locations: FxHashMap<&'a str, Location>,
}

impl<'a> Parser<'a, '_> {
    fn definitions(&mut self, mut line: Line<'a>) -> Parsed<Option<(Line<'a>, Part)>> {
        let results = if line.rest.starts_with('%') { line.list("=", typed_name)? } else { Vec::new() };
        let word = line.word();
        if word == "var" {
            let name = line.word();
            let address = self.func.add_variable(name.trim_start_matches('$'), line.mem_type(0)?, line.alignment()?);
            self.define(&line, &[(name, self.func.ty(address))], &[address])?;
            return line.finish().map(|()| None);
        }
        if word == "loc" && line.rest.starts_with('!') {
            return self.define_location(line).map(|()| None);
        }
        if line.rest.starts_with(['(', ':']) {
            let params = if line.eat("(") { line.list(")", typed_name)? } else { Vec::new() };
            let block = self.func.add_block(&params.iter().map(|param| param.1).collect::<Vec<_>>());
            self.define(&line, &params, &self.func[block].params.clone())?;
            if self.blocks.insert(word, block).is_some() {
                return line.error(format!("{word} is defined twice"));
            }
            line.expect(":")?;
            if line.eat("unroll=") {
                self.func[block].unroll = Some(match () {
                    () if line.eat("never") => Unroll::Never,
                    () if line.eat("fully") => Unroll::Fully,
                    () => Unroll::By(line.integer()?),
                });
            }
            return line.finish().map(|()| None);
        }
        let Some(block) = self.func.blocks.keys().next_back() else { return line.error("expected a block's label") };
        let flow = match word {
            "jump" => Flow::Jump,
            "branch" => Flow::Branch,
            "switch" => Flow::Switch(Vec::new()),
            "return" => Flow::Return,
            "unreachable" => Flow::Unreachable,
            _ => {
                let Some(op) = Op::named(word) else { return line.error(format!("there is no op `{word}`")) };
                let types: Vec<Type> = results.iter().map(|result| result.1).collect();
                let inst = self.func.append(block, op, &[], [0; 3], &types);
                self.define(&line, &results, &self.func[inst].results.clone())?;
                return Ok(Some((line, Part::Instruction(inst))));
            }
        };
        Ok(Some((line, Part::Terminator(block, flow))))
    }

    fn define_location(&mut self, mut line: Line<'a>) -> Parsed<()> {
        let name = line.word();
        line.expect("line=")?;
        let mut place = SourcePlace::line(line.integer()?);
        if line.eat("column=") {
            place.column = line.integer()?;
        }
        if line.eat("inlined_at=") {
            place.inlined_at = self.location(&mut line)?;
        }
        if line.eat("file=") {
            place.file = Some(line.string()?.into());
        }
        if self.locations.insert(name, self.func.locations.intern(place)).is_some() {
            return line.error(format!("{name} is defined twice"));
        }
        line.finish()
    }

    fn location(&self, line: &mut Line) -> Parsed<Location> {
        let word = line.word();
        self.locations
            .get(word)
            .map_or_else(|| line.error(format!("no location above is called `{word}`")), |&found| Ok(found))
    }

    fn define(&mut self, line: &Line, names: &[(&'a str, Type)], values: &[Value]) -> Parsed<()> {
        for (&(name, _), &value) in names.iter().zip(values) {
            if self.values.insert(name, value).is_some() {
                return line.error(format!("{name} is defined twice"));
            }
        }
        Ok(())
    }

    fn value(&mut self, line: &mut Line) -> Parsed<Value> {
        if line.rest.starts_with('@') {
            let (global, space) = self.symbols.global(line)?;
            return Ok(self.func.intern(Type::pointer(space), Def::Global(global)));
        }
        let word = line.word();
        if word.starts_with(['%', '$']) {
            return self.values.get(word).map_or_else(|| line.error(format!("{word} is not defined")), |&v| Ok(v));
        }
        if let Ok(truth) = word.parse::<bool>() {
            return Ok(self.func.constant(Type::BOOL, truth.into()));
        }
        line.expect(":")?;
        let ty = line.ty()?;
        let bits = match ty {
            _ if !ty.is_float() || word.starts_with("0x") => integer(word),
            Type::F32 => word.parse::<f32>().ok().map(|number| number.to_bits().into()),
            _ => word.parse().ok().map(|number| Format(ty.bits()).encode(number)),
        };
        bits.map_or_else(|| line.error(format!("`{word}` is no {ty}")), |bits| Ok(self.func.constant(ty, bits)))
    }

    fn block(&self, line: &mut Line) -> Parsed<Block> {
        let word = line.word();
        self.blocks.get(word).map_or_else(|| line.error(format!("no block is called `{word}`")), |&block| Ok(block))
    }

    fn instruction(&mut self, line: &mut Line, inst: Inst) -> Parsed<()> {
        let op = self.func[inst].op;
        let mut args = Vec::new();
        if op == Op::Call {
            self.func[inst].indices[0] = self.symbols.function(line)?.as_u32();
            line.expect("(")?;
            args = line.list(")", |line| self.value(line))?;
        }
        while op != Op::Call && !line.is_done() && !at_setting(*line) && (args.is_empty() || line.eat(",")) {
            args.push(self.value(line)?);
        }
        self.func[inst].args = args.into();
        while at_setting(*line) {
            let name = line.word();
            line.expect("=")?;
            if name == "at" {
                self.func[inst].location = self.location(line)?;
                continue;
            }
            if name == "line" {
                self.func[inst].location = self.func.locations.intern(SourcePlace::line(line.integer()?));
                continue;
            }
            let Some(&index) = op.info().indices.iter().find(|index| index.name() == name) else {
                return line.error(format!("{} has no index `{name}`", op.name()));
            };
            let value: u32 = match index.value_names() {
                [] => line.integer()?,
                names => {
                    let word = line.word();
                    match names.iter().position(|name| *name == word) {
                        Some(position) => position as u32,
                        None => return line.error(format!("`{word}` is no {name}")),
                    }
                }
            };
            self.func[inst].set(index, value);
        }
        Ok(())
    }

    fn terminator(&mut self, line: &mut Line, flow: Flow) -> Parsed<Terminator> {
        let mut terminator = Terminator { flow, ..Terminator::default() };
        let mut more = !line.is_done();
        while more {
            if self.blocks.contains_key({ *line }.word()) {
                let target = self.block(line)?;
                let args = if line.eat("(") { line.list(")", |line| self.value(line))? } else { Vec::new() };
                terminator.edges.push(Edge::new(target, &args));
            } else {
                terminator.args.push(self.value(line)?);
            }
            more = line.eat(",");
        }
        if let Flow::Switch(cases) = &mut terminator.flow {
            line.expect("[")?;
            *cases = line.list("]", |line| Ok((line.integer()?, line.expect(":").and_then(|()| line.integer())?)))?;
        }
        if line.eat("merge=") {
            let merge = self.block(line)?;
            let latch = if line.eat("latch=") { Some(self.block(line)?) } else { None };
            terminator.merge = Some(latch.map_or(Merge::Selection(merge), |latch| Merge::Loop { merge, latch }));
        }
        Ok(terminator)
    }
}

fn typed_name<'a>(line: &mut Line<'a>) -> Parsed<(&'a str, Type)> {
    let name = line.word();
    line.expect(":")?;
    Ok((name, line.ty()?))
}

/// Whether `name=` comes next.
fn at_setting(mut line: Line) -> bool {
    !line.word().is_empty() && line.eat("=")
}
