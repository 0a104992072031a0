//! Small changes that keep to the outline of a format, so that they reach the checks behind its first ones.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;
const EDGE_WORDS: [u32; 10] = [0, 1, 3, 16, 64, 65, 0xffff, 1 << 28, 1 << 31, u32::MAX];
const EDGE_TOKENS: &str = "0 1 -1 3 17 64 255 65536 1000000000 4294967295 4294967296 18446744073709551615 0x1p-1074 nan \
    bool i8 i16 i64 f16 f32 f64 i32x3 f32x16 ptr.generic ptr.local ptr.private image sampler repeat random NULL \" \\ é";
const LLVM_TOKENS: &str = "0 1 -1 3 64 65536 4294967296 18446744073709551615 0x7FF8000000000000 undef poison null \
    zeroinitializer true void i1 i8 i128 i8388608 half fp128 ptr label metadata {} <3 [0 alias weak external volatile \
    udiv ashr bitcast inttoptr phi invoke unreachable \" é";

/// Drops, repeats, moves or replaces one item.
fn rearrange<T: Clone>(items: &mut Vec<T>, rng: &mut Rng) {
    let from = rng.usize(..items.len());
    let to = rng.usize(..items.len());
    match rng.u8(..4) {
        0 => _ = items.remove(from),
        1 => items.insert(to, items[from].clone()),
        2 => items.swap(from, to),
        _ => items[to] = items[from].clone(),
    }
}

pub fn spirv(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    let words: Vec<u32> = input.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let Some((header, mut rest)) = words.split_at_checked(HEADER_WORDS).filter(|parts| !parts.1.is_empty()) else {
        return input.to_vec();
    };
    let mut insts = Vec::new();
    while let Some(first) = rest.first() {
        let (inst, after) = rest.split_at((*first as usize >> 16).clamp(1, rest.len()));
        insts.push(inst.to_vec());
        rest = after;
    }
    let chosen = rng.usize(..insts.len());
    let other = insts[rng.usize(..insts.len())].clone();
    let inst = &mut insts[chosen];
    let place = rng.usize(..inst.len());
    match rng.u8(..9) {
        0 => inst[0] = other[0],
        1 => inst[place] = rng.u32(..header[3].max(1)),
        2 => inst[place] = inst[place].wrapping_add_signed(rng.i32(-8..=8)),
        3 => inst[place] = EDGE_WORDS[rng.usize(..EDGE_WORDS.len())],
        4 => inst[place] = rng.u32(..400),
        5 => inst[place] = other[place.min(other.len() - 1)],
        6 => inst.truncate(place + 1),
        7 => inst.push(other[rng.usize(..other.len())]),
        _ => rearrange(&mut insts, rng),
    }
    insts.iter_mut().for_each(|inst| inst[0] = (inst.len() as u32) << 16 | inst[0] & 0xffff);
    header.iter().chain(insts.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect()
}

pub fn text(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    change_word(input, EDGE_TOKENS, rng)
}

/// A changed word seldom gets past the check of types, so a type is also changed wherever it is.
pub fn llvm(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..4) != 0 {
        return change_word(input, LLVM_TOKENS, rng);
    }
    let old = rng.choice(["i8", "i16", "i32", "i64", "float", "half", "<4 x", "addrspace(1)", "addrspace(3)"]);
    let old = old.unwrap_or_default();
    let news: &[&str] = match old {
        "<4 x" => &["<1 x", "<5 x", "<32 x", "<300 x"],
        "addrspace(1)" | "addrspace(3)" => &["addrspace(0)", "addrspace(2)", "addrspace(4)", "addrspace(9)"],
        _ => &["i1", "i7", "i32", "i65", "i128", "i2000", "half", "double", "fp128", "ptr", "{}", "<2 x i1>"],
    };
    String::from_utf8_lossy(input).replace(old, news[rng.usize(..news.len())]).into_bytes()
}

fn change_word(input: &[u8], edge_tokens: &str, rng: &mut Rng) -> Vec<u8> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%$".contains(byte);
    let mut tokens: Vec<&[u8]> = input.chunk_by(|a, b| is_in_word(a) && is_in_word(b)).collect();
    let words: Vec<usize> = (0..tokens.len()).filter(|&index| is_in_word(&tokens[index][0])).collect();
    let Some(&chosen) = rng.choice(&words) else { return input.to_vec() };
    match rng.u8(..6) {
        0 => {
            tokens = input.split_inclusive(|&byte| byte == b'\n').collect();
            rearrange(&mut tokens, rng);
        }
        1 => rearrange(&mut tokens, rng),
        2 => tokens[chosen] = rng.choice(edge_tokens.split(' ').collect::<Vec<_>>()).unwrap_or_default().as_bytes(),
        _ => {
            // A word that starts alike is often of the same kind: a value, a block, a type or an op.
            let alike = words.iter().map(|&index| tokens[index]).filter(|word| word[0] == tokens[chosen][0]);
            tokens[chosen] = rng.choice(alike.collect::<Vec<_>>()).unwrap_or_default();
        }
    }
    tokens.concat()
}

/// The envelope of a program binary, and its parts: the header and each module.
pub fn parts(binary: &[u8]) -> Option<(&[u8], Vec<Vec<u8>>)> {
    let (envelope, mut rest) = binary.split_at_checked(super::CHECKSUM.end)?;
    let mut parts = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk() {
        let (part, after) = after.split_at_checked(u64::from_le_bytes(*length) as usize)?;
        parts.push(part.to_vec());
        rest = after;
    }
    (!parts.is_empty()).then_some((envelope, parts))
}

pub fn binary(input: &[u8], rng: &mut Rng) -> Vec<u8> {
    let Some((envelope, mut parts)) = parts(input) else { return input.to_vec() };
    match rng.usize(..parts.len()) {
        _ if rng.u8(..16) == 0 => rearrange(&mut parts, rng),
        0 => parts[0] = text(&parts[0], rng),
        module => parts[module] = spirv(&parts[module], rng),
    }
    let with_length = |part: &Vec<u8>| [&(part.len() as u64).to_le_bytes()[..], part].concat();
    envelope.iter().copied().chain(parts.iter().flat_map(with_length)).collect()
}
