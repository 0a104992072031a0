//! Edits of whole functions that are not one instruction at a time.

use std::collections::BTreeMap;

use vulclan_ir::{
    Block, Builder, Flow, Function, Instruction, MemType, Op, Replacement, SecondaryMap, Terminator, Type, Value,
    Values,
};

/// Gives every value the type that `map` names, then lets `mend` replace each instruction that has a source and a
/// result. It is told the types that the first source and the result had before.
pub fn retype<R: Into<Replacement>>(
    func: &mut Function,
    map: impl Fn(Type) -> Type,
    mut mend: impl FnMut(&Builder, &Instruction, Type, Type) -> Option<R>,
) {
    let mut before = SecondaryMap::<Value, Option<(Type, Type)>>::new();
    for inst in func.instructions() {
        if let (Some(&source), Some(&result)) = (inst.args.first(), inst.results.first()) {
            before[result] = Some((func.ty(source), func.ty(result)));
        }
    }
    func.map_types(map);
    func.rewrite(|b, inst| {
        let (source, result) = before[*inst.results.first()?]?;
        mend(b, inst, source, result)
    });
}

/// Passes block parameters in another form. `form` gives the new types for a parameter that is to change, `encode`
/// makes values of those types on each edge, and `decode` gets the old parameter's value back.
pub fn reshape_params(
    func: &mut Function,
    form: impl Fn(&Function, Value) -> Option<Vec<Type>>,
    encode: impl Fn(&Builder, Value, &[Type]) -> Values,
    decode: impl Fn(&Builder, &[Value], Value) -> Value,
) -> bool {
    let blocks = func.reachable_blocks();
    let mut forms = SecondaryMap::<Block, Vec<Option<Vec<Type>>>>::new();
    let mut replaced = SecondaryMap::new();
    let mut changed = false;
    for &block in blocks.iter().skip(1) {
        for param in std::mem::take(&mut func[block].params) {
            let types = form(func, param);
            match &types {
                None => func[block].params.push(param),
                Some(types) => {
                    let parts: Values = types.iter().map(|&ty| func.add_param(block, ty)).collect();
                    replaced[param] = Some(Builder::at_start(func, block, |b| decode(b, &parts, param)));
                    changed = true;
                }
            }
            forms[block].push(types);
        }
    }
    if !changed {
        return false;
    }
    func.replace_values(&replaced);
    for &block in &blocks {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        let b = Builder::at_end(func, block);
        for edge in &mut terminator.edges {
            let pass = |(&arg, form): (&Value, &Option<Vec<Type>>)| match form {
                Some(types) => encode(&b, arg, types),
                None => smallvec::smallvec![arg],
            };
            edge.args = edge.args.iter().zip(&forms[edge.target]).flat_map(pass).collect();
        }
        b.terminate(terminator);
    }
    true
}

/// Removes the parameters that `keep` refuses, with their arguments. The entry's stay.
pub fn retain_params(func: &mut Function, blocks: &[Block], keep: impl Fn(Value) -> bool) -> bool {
    if blocks.iter().skip(1).all(|&block| func[block].params.iter().all(|&param| keep(param))) {
        return false;
    }
    for &block in blocks {
        let mut terminator = std::mem::take(&mut func[block].terminator);
        for edge in &mut terminator.edges {
            let mut params = func[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        func[block].terminator = terminator;
    }
    blocks.iter().skip(1).for_each(|&block| func[block].params.retain(|&param| keep(param)));
    true
}

/// Builds what every work-item runs last, in a kernel that returns nothing. One that stops at a trap runs it too.
pub fn append_epilogue(func: &mut Function, build: impl FnOnce(&Builder)) {
    let exit = func.add_block(&[]);
    for block in func.reachable_blocks() {
        if matches!(func[block].terminator.flow, Flow::Return | Flow::Unreachable) {
            func[block].terminator = Terminator::jump(exit);
        }
    }
    let b = Builder::at_end(func, exit);
    build(&b);
    b.terminate(Terminator::ret(&[]));
}

/// Replaces the uses of some values with what `build` makes for them at the start of the function.
pub fn replace_at_entry(func: &mut Function, values: &[Value], mut build: impl FnMut(&Builder, Value) -> Value) {
    let mut replaced = SecondaryMap::new();
    Builder::at_start(func, Function::ENTRY, |b| {
        values.iter().for_each(|&value| replaced[value] = Some(build(b, value)))
    });
    func.replace_values(&replaced);
}

/// The values that pass `test` and are used, in order of first use.
pub fn used_values(func: &Function, test: impl Fn(Value) -> bool) -> Vec<Value> {
    let mut seen = SecondaryMap::<Value, bool>::new();
    func.uses().filter(|&value| test(value) && !std::mem::replace(&mut seen[value], true)).collect()
}

/// Sends values through variables. `home` gives the block that defines a value, if its uses in another must load it.
pub fn carry_values(func: &mut Function, blocks: &[Block], home: impl Fn(Value, Block) -> Option<Block>) {
    let mut carriers = BTreeMap::<Value, (Value, Block)>::new();
    for &block in blocks {
        let carried: BTreeMap<Value, Block> =
            func.uses_in(block).filter_map(|value| Some((value, home(value, block)?))).collect();
        let loaded: BTreeMap<Value, Value> = Builder::at_start(func, block, |b| {
            let load = |(value, home): (Value, Block)| {
                let ty = b.ty(value);
                let declare = || (b.func_mut().add_variable("carried", MemType::Value(ty), 1), home);
                (value, b.load(ty, carriers.entry(value).or_insert_with(declare).0, 1, 0))
            };
            carried.into_iter().map(load).collect()
        });
        func.map_uses_in(block, |value| loaded.get(&value).copied().unwrap_or(value));
    }
    for (value, (carrier, home)) in carriers {
        func.append(home, Op::Store, &[carrier, value], [1, 0, 0], &[]);
    }
}
