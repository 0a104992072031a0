//! One entry point: its structured blocks as statements, and its values as expressions.
//!
//! A result is a `let`. A block's parameter is a variable, and so is a result that is used outside its statement.

use naga::{BinaryOperator, Expression, Handle, Literal, Span, Statement, SwitchCase, SwitchValue, TypeInner};
use rustc_hash::{FxHashMap, FxHashSet};
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::{Block, Edge, Flow, Function, Merge, Type, Value};

use crate::resources::{Resources, intern};
use crate::{Error, Language};

pub type Expr = Handle<Expression>;

pub struct Emitter<'a> {
    pub module: &'a mut naga::Module,
    pub func: &'a Function,
    pub interface: &'a KernelInterface,
    pub resources: &'a Resources,
    pub language: Language,
    pub out: naga::Function,
    /// The statement lists that are being built, innermost last, each with a number of its own.
    scopes: Vec<(usize, naga::Block)>,
    scopes_opened: usize,
    /// With the number of the scope that has it.
    values: FxHashMap<Value, (Expr, usize)>,
    variables: FxHashMap<Value, Expr>,
    escaping: FxHashSet<Value>,
    pub scratch: Option<Expr>,
}

/// Where a run of blocks ends, and where a `break` leads.
#[derive(Clone, Copy, Default)]
struct Bounds {
    end: Option<Block>,
    after_loop: Option<Block>,
}

pub fn entry_point(
    module: &mut naga::Module,
    func: &Function,
    interface: &KernelInterface,
    argument_room: u32,
    language: Language,
) -> Result<naga::EntryPoint, Error> {
    let size = interface.required_work_group_size.ok_or_else(|| Error::NotLowered("no work-group size".into()))?;
    let resources = Resources::declare(module, func, interface, argument_room);
    let mut escaping = FxHashSet::default();
    // The first attempt shows which results need a variable.
    let function = loop {
        let known = escaping.len();
        let (out, scopes, values, variables) = Default::default();
        let resources = &resources;
        let mut emitter = Emitter {
            module,
            func,
            interface,
            resources,
            language,
            out,
            scopes,
            scopes_opened: 0,
            values,
            variables,
            escaping,
            scratch: None,
        };
        emitter.declare_built_ins();
        emitter.out.body = emitter.scope(|emitter| emitter.sequence(Function::ENTRY, Bounds::default()))?;
        if emitter.escaping.len() == known {
            break emitter.out;
        }
        escaping = emitter.escaping;
    };
    Ok(naga::EntryPoint {
        name: interface.name.clone(),
        stage: naga::ShaderStage::Compute,
        early_depth_test: None,
        workgroup_size: [size.iter().product(), 1, 1],
        workgroup_size_overrides: None,
        function,
        mesh_info: None,
        task_payload: None,
        incoming_ray_payload: None,
    })
}

fn scalar_of(ty: Type) -> naga::Scalar {
    match ty {
        Type::BOOL => naga::Scalar::BOOL,
        Type::F32 => naga::Scalar::F32,
        _ => naga::Scalar::U32,
    }
}

impl Emitter<'_> {
    pub fn push(&mut self, statement: Statement) {
        self.scopes.last_mut().expect("a statement is inside the body").1.push(statement, Span::UNDEFINED);
    }

    pub fn expression(&mut self, expression: Expression) -> Expr {
        let is_emitted = !expression.needs_pre_emit()
            && !matches!(expression, Expression::AtomicResult { .. } | Expression::WorkGroupUniformLoadResult { .. });
        let handle = self.out.expressions.append(expression, Span::UNDEFINED);
        if is_emitted {
            self.push(Statement::Emit(naga::Range::new_from_bounds(handle, handle)));
        }
        handle
    }

    pub fn word(&mut self, value: u32) -> Expr {
        self.expression(Expression::Literal(Literal::U32(value)))
    }

    pub fn bitcast(&mut self, expr: Expr, to: naga::Scalar) -> Expr {
        let ty = intern(self.module, TypeInner::Scalar(to));
        self.expression(Expression::Bitcast { expr, ty })
    }

    pub fn new_variable(&mut self, name: String, ty: TypeInner, init: Option<Expr>) -> Expr {
        let variable = naga::LocalVariable { name: Some(name), ty: intern(self.module, ty), init };
        let variable = self.out.local_variables.append(variable, Span::UNDEFINED);
        self.expression(Expression::LocalVariable(variable))
    }

    pub fn variable(&mut self, value: Value) -> Expr {
        if let Some(&known) = self.variables.get(&value) {
            return known;
        }
        let ty = TypeInner::Scalar(scalar_of(self.func.ty(value)));
        let variable = self.new_variable(format!("p{}x", value.as_u32()), ty, None);
        *self.variables.entry(value).or_insert(variable)
    }

    /// Like [`Emitter::value`], but a constant is read from a variable. WGSL refuses a constant expression that
    /// overflows or is out of bounds, even where it never runs.
    pub fn at_run_time(&mut self, value: Value) -> Expr {
        let (ty, Some(bits)) = (self.func.ty(value), self.func.as_constant(value)) else { return self.value(value) };
        let init = self.word(bits as u32);
        let pointer = self.new_variable("bits".into(), TypeInner::Scalar(naga::Scalar::U32), Some(init));
        match ty {
            Type::BOOL => self.value(value),
            Type::I32 => self.expression(Expression::Load { pointer }),
            _ => {
                let bits = self.expression(Expression::Load { pointer });
                self.bitcast(bits, scalar_of(ty))
            }
        }
    }

    pub fn value(&mut self, value: Value) -> Expr {
        let literal = match (self.func.ty(value), self.func.as_constant(value).map(|bits| bits as u32)) {
            (Type::BOOL, Some(bits)) => Literal::Bool(bits != 0),
            (Type::F32, Some(bits)) if bits == 0 || f32::from_bits(bits).is_normal() => {
                Literal::F32(f32::from_bits(bits))
            }
            (Type::F32, Some(_)) => return self.at_run_time(value),
            (_, Some(bits)) => Literal::U32(bits),
            (_, None) => {
                let (expr, home) = self.values[&value];
                if self.scopes.binary_search_by_key(&home, |scope| scope.0).is_ok() {
                    return expr;
                }
                self.escaping.insert(value);
                let pointer = self.variable(value);
                return self.expression(Expression::Load { pointer });
            }
        };
        self.expression(Expression::Literal(literal))
    }

    fn define(&mut self, value: Value, expr: Expr) {
        if !self.out.expressions[expr].needs_pre_emit() {
            self.out.named_expressions.entry(expr).or_insert_with(|| format!("v{}x", value.as_u32()));
        }
        self.values.insert(value, (expr, self.scopes.last().map_or(0, |scope| scope.0)));
    }

    pub fn scope(&mut self, build: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<naga::Block, Error> {
        self.scopes_opened += 1;
        self.scopes.push((self.scopes_opened, naga::Block::new()));
        build(self)?;
        Ok(self.scopes.pop().expect("the scope is still open").1)
    }

    fn sequence(&mut self, first: Block, bounds: Bounds) -> Result<(), Error> {
        let mut next = Some(first);
        while let Some(block) = next {
            next = match self.func[block].terminator.merge {
                Some(Merge::Loop { merge, .. }) => {
                    let inside = Bounds { end: Some(block), after_loop: Some(merge) };
                    let body = self.scope(|emitter| {
                        emitter.block(block, inside)?.map_or(Ok(()), |next| emitter.sequence(next, inside))
                    })?;
                    self.push(Statement::Loop { body, continuing: naga::Block::new(), break_if: None });
                    Some(merge)
                }
                _ => self.block(block, bounds)?,
            };
        }
        Ok(())
    }

    /// Gives the block that follows it in the same statement list.
    fn block(&mut self, block: Block, bounds: Bounds) -> Result<Option<Block>, Error> {
        let func = self.func;
        let is_lowered = |value: &Value| matches!(func.ty(*value), Type::BOOL | Type::I32 | Type::F32);
        if let Some(value) = func.uses_in(block).find(|value| !is_lowered(value)) {
            return Err(Error::NotLowered(format!("a value of type {}", func.ty(value))));
        }
        for &param in &func[block].params {
            let pointer = self.variable(param);
            let expr = self.expression(Expression::Load { pointer });
            self.define(param, expr);
        }
        for inst in func.body(block) {
            let unknown = || Error::NotLowered(format!("the op {}", inst.op.name()));
            let expr =
                if inst.op.info().is_alu { Some(self.alu(inst).ok_or_else(unknown)?) } else { self.intrinsic(inst)? };
            if let (Some(&result), Some(value)) = (inst.results.first(), expr) {
                self.define(result, value);
                if self.escaping.contains(&result) {
                    let pointer = self.variable(result);
                    self.push(Statement::Store { pointer, value });
                }
            }
        }
        self.terminator(block, bounds)
    }

    fn selector(&mut self, block: Block, selector: Value) -> Expr {
        let own = self.value(selector);
        let Some(variable) = self.resources.broadcast_variable(block) else { return own };
        let zero = self.word(0);
        let one = self.word(1);
        let is_bool = self.func.ty(selector).is_bool();
        let value = if is_bool {
            self.expression(Expression::Select { condition: own, accept: one, reject: zero })
        } else {
            own
        };
        let pointer = self.expression(Expression::GlobalVariable(variable));
        let index = self.local_index();
        let condition = self.binary(BinaryOperator::Equal, index, zero);
        let accept = naga::Block::from_vec(vec![Statement::Store { pointer, value }]);
        self.push(Statement::If { condition, accept, reject: naga::Block::new() });
        let ty = intern(self.module, TypeInner::Scalar(naga::Scalar::U32));
        let result = self.expression(Expression::WorkGroupUniformLoadResult { ty });
        self.push(Statement::WorkGroupUniformLoad { pointer, result });
        if is_bool { self.binary(BinaryOperator::NotEqual, result, zero) } else { result }
    }

    fn terminator(&mut self, block: Block, bounds: Bounds) -> Result<Option<Block>, Error> {
        let terminator = &self.func[block].terminator;
        let Some(&selector) = terminator.args.first() else {
            return Ok(terminator.edges.first().and_then(|edge| self.follow(edge, bounds)));
        };
        let selector = self.selector(block, selector);
        let edges = &terminator.edges;
        // A branch with no merge of its own leaves a loop by one edge, and goes on by the other.
        let (end, onward) = match terminator.merge {
            Some(Merge::Selection(merge)) => (Some(merge), None),
            _ => (None, edges.iter().position(|edge| Some(edge.target) != bounds.after_loop)),
        };
        let mut arm = |index: usize| {
            let bounds = Bounds { end, ..bounds };
            self.scope(|emitter| {
                let next = (onward != Some(index)).then(|| emitter.follow(&edges[index], bounds)).flatten();
                next.map_or(Ok(()), |next| emitter.sequence(next, bounds))
            })
        };
        let statement = match &terminator.flow {
            Flow::Switch(labels) => {
                let mut cases = Vec::new();
                for index in (0..edges.len()).rev() {
                    let own =
                        labels.iter().filter(|label| label.1 == index).map(|label| SwitchValue::U32(label.0 as u32));
                    let mut values: Vec<_> = if index == 0 { vec![SwitchValue::Default] } else { own.collect() };
                    let Some(last) = values.pop() else { continue };
                    let shared = |value| SwitchCase { value, body: naga::Block::new(), fall_through: true };
                    cases.extend(values.into_iter().map(shared));
                    cases.push(SwitchCase { value: last, body: arm(index)?, fall_through: false });
                }
                Statement::Switch { selector, cases }
            }
            _ => Statement::If { condition: selector, accept: arm(0)?, reject: arm(1)? },
        };
        self.push(statement);
        Ok(onward.map_or(end, |index| self.follow(&edges[index], bounds)))
    }

    /// Gives the target, if it is to be written next.
    fn follow(&mut self, edge: &Edge, bounds: Bounds) -> Option<Block> {
        // All are read first, since an argument may be in the variable of a parameter.
        let values: Vec<Expr> = edge.args.iter().map(|&arg| self.value(arg)).collect();
        for (&param, value) in self.func[edge.target].params.iter().zip(values) {
            let pointer = self.variable(param);
            self.push(Statement::Store { pointer, value });
        }
        if Some(edge.target) == bounds.after_loop {
            self.push(Statement::Break);
        }
        Some(edge.target).filter(|&target| ![bounds.end, bounds.after_loop].contains(&Some(target)))
    }
}
