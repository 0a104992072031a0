//! Parses, verifies and interprets text IR.

use vulclan_interp::{Buffer, Interpreter, Options};
use vulclan_ir::launch::{Binding, NdRange};
use vulclan_ir::link::Library;
use vulclan_ir::{Function, Module, Op, text, verify};

const ADDRESS: u64 = 0x10000;

pub fn parse(source: &str) -> Module {
    let module = text::parse(source).unwrap();
    verify(&module).unwrap();
    module
}

/// A kernel whose work-item has `%own`, a pointer to its `stride` bytes of the only buffer.
pub fn kernel(items: &str, variables: &str, stride: usize, body: &str) -> Module {
    parse(&format!(
        "{items}\nfunc @k {{\n{variables}\nentry(%buffer: ptr.global):\n%id: i64 = load_global_invocation_id\n\
         %start: i64 = imul %id, {stride}:i64\n%own: ptr.global = ptr_add %buffer, %start\n{body}\n}}\nkernel @k"
    ))
}

pub fn function(module: &mut Module) -> &mut Function {
    &mut module.functions[module.kernel.as_ref().unwrap().function]
}

pub fn count(module: &Module, op: Op) -> usize {
    module.functions.values().flat_map(|func| func.instructions()).filter(|inst| inst.op == op).count()
}

/// Verifies the module, and runs its kernel on `words`, split evenly among `items` work-items.
pub fn run_linked(module: &Module, libraries: Vec<&dyn Library>, items: usize, words: &[u32]) -> Vec<u32> {
    verify(module).unwrap_or_else(|error| panic!("{error}\n{}", text::print(module)));
    let mut buffers = [Buffer { address: ADDRESS, bytes: words.iter().flat_map(|word| word.to_le_bytes()).collect() }];
    let range = NdRange::linear(items as u64, items.min(256) as u32);
    let interpreter = Interpreter::new(module.clone(), libraries).unwrap();
    interpreter.run(range, &[Binding::Address(ADDRESS)], &mut buffers, Options::default()).unwrap();
    buffers[0].bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn run(module: &Module, items: usize, words: &[u32]) -> Vec<u32> {
    run_linked(module, Vec::new(), items, words)
}

/// Applies `pass`, requires the same results before and after, and returns them.
#[track_caller]
pub fn preserves<T>(module: &mut Module, items: usize, words: &[u32], pass: impl FnOnce(&mut Module) -> T) -> Vec<u32> {
    let before = run(module, items, words);
    let source = text::print(module);
    pass(module);
    assert!(
        run(module, items, words) == before,
        "the pass changed the results of\n{source}\nby making\n{}",
        text::print(module)
    );
    before
}
