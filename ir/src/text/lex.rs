//! Reads words, punctuation and types from one line of text.

use crate::{MemType, Scalar, Space, Type};

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '-')
}

/// The unread part of a line.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: usize,
    pub rest: &'a str,
}

impl<'a> Line<'a> {
    pub fn error<T>(&self, problem: impl Into<String>) -> Parsed<T> {
        Err(ParseError { line: self.number, problem: problem.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        self.error(format!("expected {what} before `{:.60}`", self.rest))
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with("//")
    }

    pub fn finish(&self) -> Parsed<()> {
        if self.is_done() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// Takes `text` if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// Takes a word, which may be empty, with its sigil if it has one.
    pub fn word(&mut self) -> &'a str {
        let sigil = usize::from(self.rest.starts_with(['%', '@', '$', '!']));
        let end = self.rest[sigil..].find(|c| !is_word_char(c)).map_or(self.rest.len(), |end| end + sigil);
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_start();
        word
    }

    /// Takes a word that starts with `sigil`, and returns the name after it.
    pub fn name(&mut self, sigil: char) -> Parsed<&'a str> {
        let start = *self;
        self.word().strip_prefix(sigil).map_or_else(|| start.expected(&format!("a name with `{sigil}`")), Ok)
    }

    pub fn integer<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        let start = *self;
        integer(self.word()).and_then(|bits| bits.try_into().ok()).map_or_else(|| start.expected("a number"), Ok)
    }

    /// A string as JSON writes it.
    pub fn string(&mut self) -> Parsed<String> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
        let Some(Ok(string)) = strings.next() else { return self.expected("a string") };
        self.rest = self.rest[strings.byte_offset()..].trim_start();
        Ok(string)
    }

    pub fn alignment(&mut self) -> Parsed<u64> {
        self.expect("align=")?;
        let align: u64 = self.integer()?;
        if align.is_power_of_two() && align <= MemType::MAX_SIZE { Ok(align) } else { self.error("bad alignment") }
    }

    /// Reads items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn space(&mut self) -> Parsed<Space> {
        space(self.word()).map_or_else(|| self.error("expected an address space"), Ok)
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        let start = *self;
        value_type(self.word()).filter(|ty| ty.is_valid()).map_or_else(|| start.expected("a type"), Ok)
    }

    pub fn mem_type(&mut self, depth: usize) -> Parsed<MemType> {
        if depth > MemType::MAX_DEPTH {
            return self.error(format!("types nest more than {} deep", MemType::MAX_DEPTH));
        }
        let packed = self.eat("packed");
        let ty = if self.eat("{") {
            MemType::structure(self.list("}", |line| line.mem_type(depth + 1))?, packed)
        } else if self.eat("[") {
            let length = self.integer()?;
            self.expect("x")?;
            let element = self.mem_type(depth + 1)?;
            self.expect("]")?;
            MemType::array(element, length)
        } else {
            MemType::Value(self.ty()?)
        };
        if ty.size() > MemType::MAX_SIZE { self.error("the type is too large") } else { Ok(ty) }
    }
}

/// A decimal or hexadecimal integer, as two's complement.
pub(super) fn integer(word: &str) -> Option<u64> {
    match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => word.parse().ok().or_else(|| word.parse::<i64>().ok().map(|number| number as u64)),
    }
}

fn space(name: &str) -> Option<Space> {
    Space::ALL.into_iter().find(|space| space.name() == name)
}

fn value_type(word: &str) -> Option<Type> {
    let (lane, lanes) = word.split_once('x').unwrap_or((word, "1"));
    let scalar = match lane {
        "bool" => Scalar::Bool,
        "image" => Scalar::Image,
        "sampler" => Scalar::Sampler,
        _ if lane.starts_with("ptr.") => Scalar::Pointer(space(&lane[4..])?),
        _ if lane.starts_with('i') => Scalar::Int(lane[1..].parse().ok()?),
        _ => Scalar::Float(lane.strip_prefix('f')?.parse().ok()?),
    };
    Some(Type { scalar, lanes: lanes.parse().ok()? })
}
