//! Each reader of ours, with good input for it and a way to damage that. The tests and the fuzzers share these.

mod exercise;
mod mutate;
mod seeds;

use std::path::Path;

use sha2::{Digest, Sha256};
use vulclan_runtime::{BuildOptions, Device, Program};

use crate::notation::case::{self, Content};
use exercise::{exercise, unless_refused};

pub struct Reader {
    /// Tells whether the input was accepted, and panics at a fault.
    pub read: fn(&[u8]) -> bool,
    /// Takes the folder of the tests.
    pub seeds: fn(&Path) -> Vec<Vec<u8>>,
    pub mutate: fn(&[u8], &mut fastrand::Rng) -> Vec<u8>,
}

pub const SPIRV: Reader = Reader { read: spirv, seeds: seeds::spirv, mutate: mutate::spirv };
pub const LLVM: Reader = Reader { read: llvm, seeds: seeds::llvm, mutate: mutate::llvm };
pub const IR: Reader = Reader { read: ir, seeds: seeds::ir, mutate: mutate::text };
pub const CASE: Reader = Reader { read: case, seeds: seeds::cases, mutate: mutate::text };
pub const BINARY: Reader = Reader { read: binary, seeds: seeds::binaries, mutate: mutate::binary };
pub const OPTIONS: Reader = Reader { read: options, seeds: seeds::options, mutate: mutate::text };

/// Where a program binary has its checksum.
const CHECKSUM: std::ops::Range<usize> = 12..44;
/// Larger buffers only cost time.
const FILLED_BYTES: usize = 1 << 16;

fn spirv(input: &[u8]) -> bool {
    unless_refused(Program::from_spirv(input, &BuildOptions::new())).is_some_and(|program| exercise(&program, input))
}

fn llvm(input: &[u8]) -> bool {
    vulclan_producer::translate(input).is_ok_and(|translation| spirv(bytemuck::cast_slice(&translation.words)))
}

fn ir(input: &[u8]) -> bool {
    unless_refused(Program::from_ir_text(input, &BuildOptions::new())).is_some_and(|program| exercise(&program, input))
}

/// The checksum is mended first, as a forger would.
fn binary(input: &[u8]) -> bool {
    let mut sealed = input.to_vec();
    if let Some(content) = input.get(CHECKSUM.end..) {
        sealed[CHECKSUM].copy_from_slice(&Sha256::digest(content));
    }
    let Some((program, stage)) = unless_refused(Program::from_binary(&sealed, &BuildOptions::new())) else {
        return false;
    };
    let written = program.to_binary(stage);
    let (again, _) = Program::from_binary(&written, &BuildOptions::new()).expect("what vulclan writes, it reads");
    assert!(again.to_binary(stage) == written, "the binary changes each time that it is read");
    for name in program.kernel_names() {
        unless_refused(program.declaration(name));
    }
    unless_refused(program.check_links()).is_some() && exercise(&program, input)
}

fn case(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    // A member of a struct may name a file, and a fuzzer must not open whatever it spells.
    if text.contains('@') || text.to_lowercase().contains(".npy") {
        return false;
    }
    let Ok(case) = case::parse(&text, text.contains("/*!")) else { return false };
    _ = case.requirements.language_on(&Device::interpreter());
    for data in case.tests.iter().flat_map(|test| test.inputs.iter().chain(&test.outputs)) {
        if let Content::Buffer(values) | Content::Image(_, values) = &data.content
            && values.size() <= FILLED_BYTES
        {
            let bytes = values.bytes().expect("a case that is read has its values");
            assert_eq!((bytes.len(), values.differences(&bytes).next()), (values.size(), None));
            values.differences(&vec![0x7f; bytes.len()]).take(4).for_each(drop);
        }
    }
    true
}

fn options(input: &[u8]) -> bool {
    let Some(options) = unless_refused(BuildOptions::parse(&String::from_utf8_lossy(input))) else { return false };
    let quoted = options.words().iter().map(|word| format!("\"{}\" ", word.replace('\\', r"\\").replace('"', "\\\"")));
    let again = BuildOptions::parse(&quoted.collect::<String>()).expect("the quotes are closed");
    assert_eq!(again.words(), options.words());

    let Some(checked) = unless_refused(options.for_clang()) else { return false };
    for word in checked.words() {
        // Anything else could make clang load a plug-in or write a file, or take the next word as its value.
        let is_harmless = matches!(&**word, "-g" | "-w")
            || word.starts_with("-cl-")
            || word.starts_with("-W") && !word.contains(',')
            || word.len() > 2 && ["-D", "-I", "-U"].iter().any(|start| word.starts_with(start));
        assert!(is_harmless && !word.contains('\0'), "{word:?} would reach clang");
    }
    true
}
