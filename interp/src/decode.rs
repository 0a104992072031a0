//! Turns linked IR into [`Code`]. Ops that only rename lanes, such as `vec` and `extract`, share slots and take no step.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use vulclan_ir::analysis::{Cfg, LoopForest, Node};
use vulclan_ir::link::LinkError;
use vulclan_ir::ops::{Group, IndexValue, Operands, Widths, builtin_name, resolve_builtin};
use vulclan_ir::{
    Block, Def, Edge, Flow, FuncId, Function, Instruction, Location, Module, Op, SecondaryMap, Space, Type, Value,
};

use crate::code::{
    Annotation, Code, Collective, Exit, ImageAccess, ImageSource, Jump, LineId, Place, Segment, SegmentId, Slot, Slots,
    Step,
};
use crate::meant_lanes::MeantLanes;
use crate::variables::{register_variables, short_lived_values};
use crate::{Error, SourceLine};

/// `functions` has callees first and the kernel last.
pub fn decode(module: &Module, functions: &[FuncId]) -> Result<Code, Error> {
    let mut code = Code::default();
    let mut frames = FxHashMap::<FuncId, Frame>::default();
    for (position, &id) in functions.iter().enumerate() {
        let func = &module.functions[id];
        if func.is_declaration() {
            continue;
        }
        let decoder = Decoder {
            module,
            func,
            code: &mut code,
            frames: &frames,
            slots: SecondaryMap::new(),
            in_registers: FxHashMap::default(),
            is_short_lived: short_lived_values(func),
            meant_lanes: MeantLanes::new(func),
            steps: Vec::new(),
            line: LineId::default(),
            lines: FxHashMap::default(),
        };
        let frame = decoder.function(position + 1 == functions.len())?;
        code.entry = frame.entry;
        code.params = frame.params.clone();
        frames.insert(id, frame);
    }
    Ok(code)
}

/// How to call a decoded function.
struct Frame {
    entry: SegmentId,
    params: Vec<Slots>,
    results: Vec<Slot>,
    link: Slot,
}

struct Decoder<'a> {
    module: &'a Module,
    func: &'a Function,
    code: &'a mut Code,
    frames: &'a FxHashMap<FuncId, Frame>,
    slots: SecondaryMap<Value, Slots>,
    in_registers: FxHashMap<Value, Slots>,
    is_short_lived: SecondaryMap<Value, bool>,
    meant_lanes: MeantLanes<'a>,
    steps: Vec<(Step, LineId)>,
    /// An instruction with no line of its own counts as part of the one before it.
    line: LineId,
    lines: FxHashMap<Location, LineId>,
}

impl Decoder<'_> {
    fn function(mut self, is_kernel: bool) -> Result<Frame, Error> {
        let func = self.func;
        let forest = LoopForest::new(func, &Cfg::new(func)).map_err(LinkError::Limit)?;
        let frame = Frame {
            entry: self.code.segments.len(),
            params: func.params().iter().map(|&param| self.slots_of(param)).collect(),
            results: func.signature.results.iter().flat_map(|&ty| self.fresh(ty)).collect(),
            link: self.fresh(Type::I64)[0],
        };
        self.place_variables_in_registers();

        let mut starts = SecondaryMap::<Block, SegmentId>::new();
        let mut ends = Vec::new();
        for block in forest.blocks(Node::Loop(LoopForest::ROOT)) {
            starts[block] = self.code.segments.len();
            func.body(block).try_for_each(|inst| self.instruction(inst))?;
            ends.push((block, self.code.segments.len()));
            self.end_segment(Exit::Unreachable);
        }
        for (block, end) in ends {
            let terminator = &func[block].terminator;
            let mut jump = |edge: &Edge| Jump {
                target: starts[edge.target],
                from: self.all_slots(&edge.args),
                to: self.all_slots(&func[edge.target].params),
            };
            self.code.segments[end].exit = match terminator.flow {
                Flow::Jump => Exit::Jump(jump(&terminator.edges[0])),
                Flow::Branch | Flow::Switch(_) => Exit::Choose {
                    jumps: terminator.edges.iter().map(jump).collect(),
                    selector: self.slots_of(terminator.args[0])[0],
                    terminator: terminator.clone(),
                },
                Flow::Return if is_kernel => Exit::Finish,
                Flow::Return => {
                    Exit::Return { from: self.all_slots(&terminator.args), to: frame.results.clone(), link: frame.link }
                }
                Flow::Unreachable => Exit::Unreachable,
            };
        }
        Ok(frame)
    }

    /// Registers are faster than memory, and keep a pointer's object.
    fn place_variables_in_registers(&mut self) {
        for (address, ty) in register_variables(self.func) {
            let slots = self.fresh(ty);
            let name = if let Def::Variable(variable) = self.func.def(address) {
                &*self.func.variables[variable].name
            } else {
                ""
            };
            self.code.register_variables.push((slots.clone(), name.to_owned()));
            self.in_registers.insert(address, slots);
        }
    }

    fn fresh(&mut self, ty: Type) -> Slots {
        let start = self.code.slot_count;
        self.code.slot_count += if ty.space().is_some() { 2 } else { ty.lanes() };
        (start..self.code.slot_count).collect()
    }

    fn slots_of(&mut self, value: Value) -> Slots {
        if self.slots[value].is_empty() {
            let slots = self.fresh(self.func.ty(value));
            match self.func.def(value) {
                Def::Constant(bits) => self.code.constants.push((slots[0], bits)),
                Def::Variable(id) => self.code.variables.push((slots.clone(), self.func.variables[id].clone())),
                Def::Global(global) => self.code.globals.push((slots.clone(), global)),
                Def::Result(_) | Def::Param(_) => {}
            }
            self.slots[value] = slots;
        }
        self.slots[value].clone()
    }

    fn all_slots(&mut self, values: &[Value]) -> Vec<Slot> {
        values.iter().flat_map(|&value| self.slots_of(value)).collect()
    }

    fn step(&mut self, step: Step) {
        self.steps.push((step, self.line));
    }

    fn moves(&mut self, from: &[Slot], to: &[Slot]) {
        from.iter().zip(to).for_each(|(&from, &to)| self.step(Step::Move { from, to }));
    }

    fn end_segment(&mut self, exit: Exit) {
        self.code.segments.push(Segment { steps: std::mem::take(&mut self.steps), exit, exit_line: self.line });
    }

    fn line_of(&mut self, location: Location) -> Option<LineId> {
        let chain = self.func.locations.chain(location);
        let missing: Vec<_> = chain.take_while(|(link, _)| !self.lines.contains_key(link)).collect();
        for (link, place) in missing.into_iter().rev() {
            let line = SourceLine { file: place.file.clone(), number: place.line, column: place.column };
            let inlined_at = self.lines.get(&place.inlined_at).copied().unwrap_or_default();
            self.lines.insert(link, self.code.add_line(line, inlined_at));
        }
        self.lines.get(&location).copied()
    }

    fn instruction(&mut self, inst: &Instruction) -> Result<(), Error> {
        self.line = self.line_of(inst.location).unwrap_or(self.line);
        let Some(callee) = inst.callee() else {
            self.operation(inst);
            return Ok(());
        };
        if let Some(name) = builtin_name(&self.module.functions[callee].name) {
            let builtin = resolve_builtin(name, self.func, inst).map_err(Error::Invalid)?;
            let args = inst.args[..builtin.sources].into();
            self.operation(&Instruction { op: builtin.op, args, indices: builtin.indices, ..inst.clone() });
            return Ok(());
        }
        let frame = &self.frames[&callee];
        let to = frame.params.iter().flatten().copied().collect();
        let jump = Jump { target: frame.entry, from: self.all_slots(&inst.args), to };
        self.end_segment(Exit::Call { jump, link: frame.link });
        let results = self.all_slots(&inst.results);
        self.moves(&frame.results, &results);
        Ok(())
    }

    fn operation(&mut self, inst: &Instruction) {
        if let (Op::Load | Op::Store, Some(variable)) =
            (inst.op, inst.args.first().and_then(|a| self.in_registers.get(a)))
        {
            let variable = variable.clone();
            if inst.op == Op::Load && self.is_short_lived[inst.result()] {
                self.slots[inst.result()] = variable;
                return;
            }
            let value = self.slots_of(if inst.op == Op::Load { inst.result() } else { inst.args[1] });
            return if inst.op == Op::Load { self.moves(&variable, &value) } else { self.moves(&value, &variable) };
        }
        let mut sources: Vec<Slots> = inst.args.iter().map(|&arg| self.slots_of(arg)).collect();
        if let Some(buffer) = inst.buffer() {
            sources[0][0] = self.address_in(buffer.encode(), sources[0][0]);
        }
        let types = self.func.types(&inst.args);
        let Some(&result) = inst.results.first() else { return self.effect(inst, &sources, &types) };
        let ty = self.func.ty(result);
        self.slots[result] = match inst.operands() {
            _ if inst.op == Op::Vec => sources.iter().map(|lane| lane[0]).collect(),
            Operands::Extract { lane, .. } => smallvec![sources[0][lane as usize]],
            Operands::PtrToInt { .. } => smallvec![sources[0][0]],
            Operands::PtrCast { .. } | Operands::Opaque { .. } => sources[0].clone(),
            Operands::Bitcast { .. } if ty.lanes == types[0].lanes => sources[0].clone(),
            Operands::PtrAdd { .. } => {
                let address = self.fresh(Type::I64)[0];
                let widths = Widths { source: 64, result: 64 };
                let operands = [sources[0][0], sources[1][0], sources[1][0]];
                self.step(Step::Alu {
                    op: Op::IAdd,
                    widths,
                    sources: operands,
                    result: address,
                    fills_row: self.is_short_lived[result],
                });
                smallvec![address, sources[0][1]]
            }
            Operands::IntToPtr { .. } => {
                let address = sources[0][0];
                let object = self.fresh(Type::I64)[0];
                self.step(Step::Locate { address, object });
                smallvec![address, object]
            }
            _ => self.computation(inst, &sources, &types, ty),
        };
    }

    /// The address of a word of a bound buffer.
    fn address_in(&mut self, buffer: u32, index: Slot) -> Slot {
        let start = self.fresh(Type::I64)[0];
        let two = self.fresh(Type::I64)[0];
        let offset = self.fresh(Type::I64)[0];
        let address = self.fresh(Type::I64)[0];
        self.code.constants.push((two, 2));
        self.step(Step::Query { op: Op::LoadBuffer, index: buffer, to: start });
        for (op, [x, y], result) in [(Op::IShl, [index, two], offset), (Op::IAdd, [start, offset], address)] {
            let widths = Widths { source: 64, result: 64 };
            self.step(Step::Alu { op, widths, sources: [x, y, y], result, fills_row: false });
        }
        address
    }

    fn computation(&mut self, inst: &Instruction, sources: &[Slots], types: &[Type], ty: Type) -> Slots {
        let op = inst.op;
        let to = self.fresh(ty);
        match inst.operands() {
            _ if op.info().is_alu => {
                for (lane, &result) in to.iter().enumerate() {
                    // Short lists repeat their last entry: a pointer's two slots share one condition.
                    let slot = |source: usize| {
                        let slots = &sources[source.min(sources.len() - 1)];
                        slots[lane.min(slots.len() - 1)]
                    };
                    let fills_row = self.is_short_lived[inst.result()] && !op.info().is_library;
                    self.step(Step::Alu {
                        op,
                        widths: op.widths(types, ty),
                        sources: [0, 1, 2].map(slot),
                        result,
                        fills_row,
                    });
                }
            }
            Operands::Bitcast { .. } => {
                let from = sources[0].clone();
                let from_bits = types[0].bits();
                self.step(Step::Reshape { from, from_bits, to: to.clone(), to_bits: ty.bits() });
            }
            Operands::Load { .. }
            | Operands::LoadGlobal { .. }
            | Operands::LoadBuffer { .. }
            | Operands::LoadShared { .. }
            | Operands::LoadScratch { .. }
            | Operands::LoadScratchWord { .. } => {
                let meant = self.meant_lanes.of_load(inst);
                self.step(Step::Load { place: place(inst, &sources[0], ty), ty, to: to.clone(), meant });
            }
            Operands::Atomic { atomic_op, order, .. }
            | Operands::GlobalAtomic { atomic_op, order, .. }
            | Operands::BufferAtomic { atomic_op, order, .. }
            | Operands::SharedAtomic { atomic_op, order, .. } => self.step(Step::Atomic {
                place: place(inst, &sources[0], ty),
                op: atomic_op,
                order,
                ty,
                value: sources[1][0],
                expected: sources[2][0],
                old: to[0],
            }),
            _ if let Some(group) = inst.acts_among() => {
                if group == Group::Workgroup {
                    self.end_segment(Exit::Barrier);
                }
                self.step(Step::Collective(Box::new(Collective {
                    op,
                    group,
                    reduction: inst.reduction_op(),
                    cluster_size: inst.cluster_size().unwrap_or(0),
                    ty: types.first().copied().unwrap_or(ty),
                    from: sources.first().cloned().unwrap_or_default(),
                    selector: sources.get(1).map(|slots| slots[0]),
                    to: to.clone(),
                })));
            }
            Operands::ImageRead { .. } | Operands::TexelFetch { .. } => {
                let access = image_access(inst, sources, types, (&to, ty));
                self.step(Step::ImageRead { access, sampler: (op == Op::ImageRead).then(|| sources[1][0]) });
            }
            Operands::AsyncCopyStart { .. } => {
                self.step(Step::Annotation(Annotation::AsyncCopyStart { given: sources[0][0], event: to[0] }));
            }
            Operands::ImageQuery { image_property: property, .. } => {
                self.step(Step::ImageQuery { image: sources[0][0], property, to: to[0] });
            }
            // Each of the rest has at most one index, which says what is asked for.
            _ => self.step(Step::Query { op, index: inst.indices[0], to: to[0] }),
        }
        to
    }

    fn effect(&mut self, inst: &Instruction, sources: &[Slots], types: &[Type]) {
        match inst.operands() {
            Operands::ControlBarrier { modes, .. } => {
                self.step(Step::Fence { modes, waits_for: Some(Group::Workgroup) });
                self.end_segment(Exit::Barrier)
            }
            Operands::SubgroupBarrier { modes, .. } => {
                self.step(Step::Fence { modes, waits_for: Some(Group::Subgroup) })
            }
            Operands::MemoryBarrier { modes, .. } => self.step(Step::Fence { modes, waits_for: None }),
            Operands::AsyncCopyEnd { .. } => self.step(Step::Annotation(Annotation::AsyncCopyEnd)),
            Operands::AsyncWait { .. } => self.step(Step::Annotation(Annotation::AsyncWait(sources[0][0]))),
            Operands::RequireUniform { .. } => self.step(Step::Annotation(Annotation::RequireUniform(sources[0][0]))),
            Operands::RequireSameFences { .. } => {
                self.step(Step::Annotation(Annotation::RequireSameFences(sources[0][0])))
            }
            Operands::RequireIndex { .. } => {
                self.step(Step::Annotation(Annotation::RequireIndex { index: sources[0][0], length: sources[1][0] }));
            }
            Operands::ImageWrite { .. } | Operands::TexelStore { .. } => {
                let color = sources.len() - 1;
                let access = image_access(inst, &sources[..color], &types[..color], (&sources[color], types[color]));
                self.step(Step::ImageWrite(access));
            }
            Operands::Copy { source_align, .. } => {
                let to = place(inst, &sources[0], Type::I8);
                let from = Place { align: source_align, ..place(inst, &sources[1], Type::I8) };
                self.step(Step::Copy { to, from, bytes: sources[2][0] });
            }
            _ => self.step(Step::Store {
                place: place(inst, &sources[0], types[1]),
                ty: types[1],
                from: sources[1].clone(),
                write_mask: inst.write_mask().unwrap_or(u32::MAX),
                meant: self.meant_lanes.of_store(inst),
            }),
        }
    }
}

/// The coordinates are the last of `sources`.
fn image_access(inst: &Instruction, sources: &[Slots], types: &[Type], color: (&Slots, Type)) -> Box<ImageAccess> {
    let descriptor = inst.binding().map(|binding| ImageSource::Descriptor(binding as usize));
    Box::new(ImageAccess {
        source: descriptor.unwrap_or(ImageSource::Handle(sources[0][0])),
        coordinates: sources[sources.len() - 1].clone(),
        float_coordinates: types[sources.len() - 1].is_float(),
        color: color.0.clone(),
        float_color: color.1.is_float(),
    })
}

fn place(inst: &Instruction, address: &Slots, moved: Type) -> Place {
    let (scale, base) = match inst.op {
        Op::LoadScratch | Op::StoreScratch => (1, Space::PRIVATE_BASE),
        Op::LoadScratchWord | Op::StoreScratchWord => (4, Space::PRIVATE_BASE),
        Op::LoadShared | Op::StoreShared | Op::SharedAtomic => (moved.bytes(), Space::LOCAL_BASE),
        _ => (1, 0),
    };
    // An atomic has the alignment of its type.
    let align = inst.align().unwrap_or(moved.lane_bytes() as u32);
    Place { slot: address[0], scale, base, object: address.get(1).copied(), align, is_volatile: inst.is_volatile() }
}
