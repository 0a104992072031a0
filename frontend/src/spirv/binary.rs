//! Splits words into instructions, by rspirv's grammar.
//!
//! rspirv's own parser would decode all of libclc for one function, refuses forms that producers really write, and
//! panics on some damaged input. So operands are read here, on demand and with every index checked.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use super::{Id, malformed, unsupported};
use crate::{Error, Result};

pub const HEADER_WORDS: usize = 5;
const MAX_BYTES: usize = 128 << 20;

/// For each opcode: the op, whether it has a result type, and whether it has a result.
static SHAPES: LazyLock<FxHashMap<u32, (Op, bool, bool)>> = LazyLock::new(|| {
    let shape = |grammar: &rspirv::grammar::Instruction| {
        let has = |kind| grammar.operands.iter().any(|operand| operand.kind == kind);
        (grammar.opcode as u32, (grammar.opcode, has(OperandKind::IdResultType), has(OperandKind::IdResult)))
    };
    INSTRUCTION_TABLE.iter().map(shape).collect()
});

/// Reads words in the byte order that the magic number shows.
pub fn word_decoder(bytes: &[u8]) -> Option<fn([u8; 4]) -> u32> {
    let &magic = bytes.first_chunk()?;
    [u32::from_le_bytes, u32::from_be_bytes].into_iter().find(|decode| decode(magic) == MAGIC_NUMBER)
}

/// The words of a module in either byte order.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    let (chunks, rest) = bytes.as_chunks::<4>();
    let Some(decode) = word_decoder(bytes) else { return malformed("it does not start with SPIR-V's magic number") };
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return malformed("it is cut short");
    }
    if bytes.len() > MAX_BYTES {
        return Err(Error::Limit(format!("the SPIR-V module is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(chunks.iter().map(|&chunk| decode(chunk)).collect())
}

#[derive(Clone, Copy)]
pub struct Inst<'m> {
    pub op: Op,
    /// 0 if there is none.
    pub result_type: Id,
    pub result: Id,
    pub operands: &'m [u32],
    /// The word offsets of this instruction and of the next.
    pub start: usize,
    pub end: usize,
}

impl<'m> Inst<'m> {
    pub fn at(words: &'m [u32], start: usize) -> Result<Inst<'m>> {
        let first = words.get(start).copied().unwrap_or(0);
        let end = start + (first >> 16) as usize;
        let Some(mut operands) = words.get(start + 1..end) else {
            return malformed(format!("the instruction at word {start} is empty or cut short"));
        };
        let Some(&(op, has_type, has_result)) = SHAPES.get(&(first & 0xffff)) else {
            return unsupported(format!("SPIR-V opcode {} (at word {start})", first & 0xffff));
        };
        let mut take = |present: bool| if present { operands.split_off_first().copied() } else { Some(0) };
        match (take(has_type), take(has_result)) {
            (Some(result_type), Some(result)) => Ok(Inst { op, result_type, result, operands, start, end }),
            _ => malformed(format!("Op{op:?} at word {start} has no result")),
        }
    }

    pub fn malformed<T>(&self, problem: &str) -> Result<T> {
        malformed(format!("Op{:?} at word {} {problem}", self.op, self.start))
    }

    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).map_or_else(|| self.malformed("has too few operands"), |&word| Ok(word))
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op, Op::Variable | Op::UntypedVariableKHR)
    }

    /// That of a variable.
    pub fn initializer(&self) -> Option<Id> {
        self.operands.get(if self.op == Op::Variable { 1 } else { 2 }).copied()
    }

    /// The operands from `index` on.
    pub fn words_from(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The same instruction without its first `count` operands.
    pub fn skip(&self, count: usize) -> Inst<'m> {
        Inst { operands: self.words_from(count), ..*self }
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> Result<(String, Inst<'m>)> {
        let bytes = self.words_from(index).iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        let after = index + text.len() / 4 + 1;
        if after > self.operands.len() {
            return self.malformed("has a string with no end");
        }
        Ok((String::from_utf8_lossy(&text).into_owned(), self.skip(after)))
    }
}

/// With the extension that brings it, if any does.
pub fn describe_instruction(op: Op) -> String {
    let grammar = INSTRUCTION_TABLE.get(op);
    let of_capability = |&capability| rspirv::dr::Operand::Capability(capability).required_extensions();
    let mut extensions = grammar.extensions.iter().copied().chain(grammar.capabilities.iter().flat_map(of_capability));
    let extension = extensions.next().map(|name| format!(", of {name},")).unwrap_or_default();
    format!("the SPIR-V instruction Op{op:?}{extension}")
}

/// A literal number of one or two words.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}

pub fn is_untyped_chain(op: Op) -> bool {
    matches!(op, Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR)
        || matches!(op, Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR)
}
