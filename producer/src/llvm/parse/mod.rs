//! Parses the LLVM assembly of release 14 and later, by recursive descent with a limit on its depth.
//!
//! A module that comes out defines every name that it uses, each use has the type of its definition, and each
//! instruction has operands of the kind that it takes. That definitions dominate their uses is left to later checks.

mod attributes;
mod constants;
mod functions;
mod globals;
mod instructions;
mod metadata;
mod numbers;
mod operators;
mod types;

use std::borrow::Cow;
use std::str::FromStr;

use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use super::lexer::{Token, unquoted};
use super::{DataLayout, Definition, GlobalId, MAX_DEPTH, Module, NodeId, TypeId, handles};
use crate::{Error, Result, malformed};
use functions::Names;

const MAX_BYTES: usize = 128 << 20;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// How much of a token or a name a message shows.
const QUOTED_BYTES: usize = 40;

pub fn parse(text: &[u8]) -> Result<Module<'_>> {
    if text.len() > MAX_BYTES {
        return Err(Error::Limit(format!("the LLVM assembly is past the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let mut parser = Parser::new(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    while parser.token != Token::End {
        parser.top_level()?;
    }
    let mut module = parser.finish()?;
    handles::recover(&mut module);
    Ok(module)
}

/// `%5` and `%"5"` are different names.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl<'a> Name<'a> {
    /// `text` has no sigil and no colon.
    fn new(text: &'a [u8]) -> Name<'a> {
        let number = text.first().filter(|first| first.is_ascii_digit()).and_then(|_| ascii(text).parse().ok());
        number.map_or_else(|| Name::Text(unquoted(text)), Name::Number)
    }

    fn quoted(&self, sigil: char) -> String {
        match self {
            Name::Number(number) => format!("`{sigil}{number}`"),
            Name::Text(text) => format!("`{sigil}{}`", excerpt(text)),
        }
    }
}

/// What a name stands for, which a use may ask before the definition comes.
struct Entry<T> {
    id: T,
    is_defined: bool,
    /// Where it is first named.
    line: u32,
}

/// Fails at the first name that is never defined.
fn all_defined<T>(entries: &FxHashMap<Name, Entry<T>>, sigil: char) -> Result<()> {
    let missing = entries.iter().filter(|(_, entry)| !entry.is_defined);
    match missing.map(|(name, entry)| (entry.line, name.quoted(sigil))).min() {
        Some((line, name)) => malformed(format!("line {line}: {name} is used but not defined")),
        None => Ok(()),
    }
}

/// The text of a token that the lexer only makes of ASCII.
fn ascii(text: &[u8]) -> &str {
    str::from_utf8(text).unwrap_or_default()
}

fn excerpt(text: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&text[..text.len().min(QUOTED_BYTES)]);
    let shown = shown.replace(char::is_control, "?");
    if text.len() > QUOTED_BYTES { shown + "..." } else { shown }
}

struct Parser<'a> {
    lexer: Lexer<'a, Token>,
    token: Token,
    text: &'a [u8],
    /// The text again if the token is a word, and otherwise empty.
    word: &'a str,
    /// Where the token before this one ends.
    previous_end: usize,
    /// The line that the byte at `counted` is on.
    line: u32,
    counted: usize,
    depth: usize,
    /// In `llvm.global_ctors`, clang mistypes the address of the variable that an entry constructs.
    is_in_constructor_list: bool,
    module: Module<'a>,
    data_layout: Option<String>,
    named_types: FxHashMap<Name<'a>, Entry<TypeId>>,
    symbols: FxHashMap<Name<'a>, Entry<GlobalId>>,
    nodes: FxHashMap<Name<'a>, Entry<NodeId>>,
    /// Those of the function that is being read.
    names: Names<'a>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a [u8]) -> Parser<'a> {
        let mut parser = Parser {
            lexer: Token::lexer(source),
            token: Token::End,
            text: &[],
            word: "",
            previous_end: 0,
            line: 1,
            counted: 0,
            depth: 0,
            is_in_constructor_list: false,
            module: Module::default(),
            data_layout: None,
            named_types: FxHashMap::default(),
            symbols: FxHashMap::default(),
            nodes: FxHashMap::default(),
            names: Names::default(),
        };
        parser.advance();
        parser
    }

    fn finish(mut self) -> Result<Module<'a>> {
        all_defined(&self.named_types, '%')?;
        self.declare_intrinsics();
        all_defined(&self.symbols, '@')?;
        all_defined(&self.nodes, '!')?;
        debug_assert!(!self.module.globals.iter().any(|global| matches!(global.definition, Definition::Missing)));
        self.module.data_layout = DataLayout::parse(self.data_layout.as_deref())?;
        Ok(self.module)
    }

    /// Moves to the next token, and gives the text of the one that it leaves.
    fn advance(&mut self) -> &'a [u8] {
        let left = self.text;
        self.previous_end = self.lexer.span().end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid));
        self.text = self.lexer.slice();
        self.word = if self.token == Token::Word { ascii(self.text) } else { "" };
        left
    }

    fn peek(&self) -> Token {
        self.lexer.clone().next().map_or(Token::End, |token| token.unwrap_or(Token::Invalid))
    }

    /// The line of the current token.
    fn line(&mut self) -> u32 {
        let start = self.lexer.span().start.max(self.counted);
        self.line += self.lexer.source()[self.counted..start].iter().filter(|&&byte| byte == b'\n').count() as u32;
        self.counted = start;
        self.line
    }

    fn fail<T>(&mut self, problem: impl AsRef<str>) -> Result<T> {
        malformed(format!("line {}: {}", self.line(), problem.as_ref()))
    }

    /// Fails at something that has been read, which the current token may be a line past.
    fn reject<T>(&mut self, problem: impl AsRef<str>) -> Result<T> {
        let line = self.line();
        let gap = &self.lexer.source()[self.previous_end.min(self.counted)..self.counted];
        let line = line - gap.iter().filter(|&&byte| byte == b'\n').count() as u32;
        malformed(format!("line {line}: {}", problem.as_ref()))
    }

    fn expected<T>(&mut self, what: &str) -> Result<T> {
        match self.token {
            Token::End => self.reject(format!("expected {what}, but the text ends")),
            _ => self.fail(format!("expected {what}, found `{}`", excerpt(self.text))),
        }
    }

    fn eat(&mut self, token: Token) -> bool {
        let is_there = self.token == token;
        if is_there {
            self.advance();
        }
        is_there
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.word == word && self.eat(Token::Word)
    }

    fn expect(&mut self, token: Token) -> Result<&'a [u8]> {
        if self.token == token { Ok(self.advance()) } else { self.expected(token.description()) }
    }

    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// One of the keywords that `named` knows.
    fn keyword<T>(&mut self, what: &str, named: impl Fn(&str) -> Option<T>) -> Result<T> {
        let Some(meaning) = named(self.word) else { return self.expected(what) };
        self.advance();
        Ok(meaning)
    }

    fn integer<T: FromStr>(&mut self) -> Result<T> {
        match ascii(self.text).parse() {
            Ok(number) if self.eat(Token::Integer) => Ok(number),
            _ if self.token == Token::Integer => self.fail(format!("`{}` is out of range", excerpt(self.text))),
            _ => self.expected("an integer"),
        }
    }

    fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(&unquoted(self.expect(Token::String)?)).into_owned())
    }

    /// A token that is a sigil and a name.
    fn name(&mut self, token: Token) -> Result<Name<'a>> {
        Ok(Name::new(&self.expect(token)?[1..]))
    }

    /// Reads items with commas between them, and then `close`.
    fn each_until(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(Token::Comma) {
                return self.expect(close).map(drop);
            }
        }
    }

    fn list_until<T>(&mut self, close: Token, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each_until(close, |parser| item(parser).map(|item| items.push(item)))?;
        Ok(items)
    }

    fn in_parentheses<T>(&mut self, content: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Token::OpenParen)?;
        let content = content(self)?;
        self.expect(Token::CloseParen)?;
        Ok(content)
    }

    /// Passes over all between `open`, if that is the current token, and the `close` that matches it.
    fn skip_group(&mut self, open: Token, close: Token) -> Result<()> {
        let mut depth = usize::from(self.eat(open));
        while depth > 0 {
            if matches!(self.token, Token::End | Token::Invalid) {
                return self.expected(close.description());
            }
            depth = depth + usize::from(self.token == open) - usize::from(self.token == close);
            self.advance();
        }
        Ok(())
    }

    /// Every recursion of the parser goes through this.
    fn nested<T>(&mut self, what: &str, content: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth > MAX_DEPTH {
            let line = self.line();
            return Err(Error::Limit(format!(
                "line {line} of the LLVM assembly: {what} nest more than {MAX_DEPTH} deep"
            )));
        }
        self.depth += 1;
        let content = content(self);
        self.depth -= 1;
        content
    }

    /// Fails unless the two types are the same.
    fn same_type(&mut self, found: TypeId, wanted: TypeId) -> Result<()> {
        let are_pointers = || self.module.types.is_pointer(found) && self.module.types.is_pointer(wanted);
        if found == wanted || self.is_in_constructor_list && are_pointers() {
            return Ok(());
        }
        let found = self.module.types.describe(found);
        let wanted = self.module.types.describe(wanted);
        self.reject(format!("a value has the wrong type: {found} in place of {wanted}"))
    }
}
