//! Measures WGSL before naga reads it. naga recurses along chains, and copies a constant whole for each use, with no limit
//! on either.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, Result};

const MAX_CHAIN: usize = 1 << 15;
const MAX_COPIED_TOKENS: usize = 1 << 22;
/// An arm of `else if` takes as much stack as this many operators.
const LINKS_PER_ARM: usize = 4;

/// Gives a bound on how deep naga recurses.
pub fn check_chains(tokens: &[&str]) -> Result<usize> {
    let longest = longest_chain(tokens);
    if longest > MAX_CHAIN {
        let chain = "a chain of operators, of declarations or of `else if`";
        return Err(Error::Limit(format!("the shader has {chain} past the limit of {MAX_CHAIN}")));
    }
    Ok(longest)
}

/// Words and single marks, without the comments.
pub fn tokens(source: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || !c.is_ascii() && !is_blank(c);
    let mut rest = source;
    let mut open_comments = 0usize;
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("/*") {
            open_comments += 1;
            2
        } else if open_comments > 0 && rest.starts_with("*/") {
            open_comments -= 1;
            2
        } else if open_comments > 0 || is_blank(first) {
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find(|c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')).unwrap_or(rest.len())
        } else {
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len()).max(1);
            tokens.push(&rest[..length]);
            length
        };
        rest = &rest[length..];
    }
    tokens
}

fn is_blank(c: char) -> bool {
    matches!(c, '\t'..='\r' | ' ' | '\u{85}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
}

/// The module's declarations, which may each need the next, with the most arms of a function and operators of an expression.
fn longest_chain(tokens: &[&str]) -> usize {
    let declares = |token: &&&str| matches!(**token, "fn" | "const" | "override" | "alias" | "struct");
    let arms = |function: &[&str]| function.windows(2).filter(|pair| pair == &["else", "if"]).count();
    tokens.iter().filter(declares).count()
        + tokens.split(|&token| token == "fn").map(arms).max().unwrap_or(0) * LINKS_PER_ARM
        + tokens.split(|token| matches!(*token, ";" | "{")).map(expression_depth).max().unwrap_or(0)
}

/// The items of a list stand side by side, so only the deepest counts.
fn expression_depth(statement: &[&str]) -> usize {
    #[derive(Default)]
    struct List {
        operators: usize,
        deepest_item: usize,
    }
    let mut open = Vec::new();
    let mut list = List::default();
    let close = |inner: List, outer: List| List {
        operators: outer.operators + inner.operators.max(inner.deepest_item) + 1,
        ..outer
    };
    for &token in statement {
        match token {
            "(" | "[" => open.push(std::mem::take(&mut list)),
            ")" | "]" => list = close(list, open.pop().unwrap_or_default()),
            "," if !open.is_empty() => {
                list = List { operators: 0, deepest_item: list.deepest_item.max(list.operators) }
            }
            _ => list.operators += usize::from(token.len() == 1 && "+-*/%&|^<>=!~.".contains(token)),
        }
    }
    open.into_iter().rev().fold(list, close).operators
}

/// It recurses as deep as naga does.
pub fn check_copies(tokens: &[&str]) -> Result<()> {
    let names_type = |pair: &&[&str]| matches!(pair[0], "struct" | "alias");
    let builders = tokens.windows(2).filter(names_type).map(|pair| pair[1]).chain(["array"]).collect();
    let mut constants = Constants { builders, unmeasured: FxHashMap::default(), sizes: FxHashMap::default() };
    let mut braces = 0;
    let mut in_functions = Vec::new();
    for statement in tokens.split(|&token| token == ";") {
        braces += statement.iter().map(|&token| isize::from(token == "{") - isize::from(token == "}")).sum::<isize>();
        match statement.iter().rposition(|&token| token == "const").map(|start| &statement[start..]) {
            Some([_, name, value @ ..]) if braces == 0 => _ = constants.unmeasured.insert(name, value),
            Some([_, name, value @ ..]) => in_functions.push((*name, value)),
            _ => {}
        }
    }
    in_functions.into_iter().for_each(|(name, value)| constants.measure(name, value));
    if tokens.iter().map(|token| constants.size(token)).fold(0, usize::saturating_add) > MAX_COPIED_TOKENS {
        let problem = "the shader's constants, written out at each use, pass the limit";
        return Err(Error::Limit(format!("{problem} of {MAX_COPIED_TOKENS} tokens")));
    }
    Ok(())
}

struct Constants<'t> {
    /// The words that may start an array or a struct.
    builders: FxHashSet<&'t str>,
    /// Those of the module, which may come in any order.
    unmeasured: FxHashMap<&'t str, &'t [&'t str]>,
    /// The largest of each name.
    sizes: FxHashMap<&'t str, usize>,
}

impl<'t> Constants<'t> {
    fn size(&mut self, name: &'t str) -> usize {
        if let Some(value) = self.unmeasured.remove(name) {
            self.measure(name, value);
        }
        self.sizes.get(name).copied().unwrap_or(0)
    }

    fn measure(&mut self, name: &'t str, value: &[&'t str]) {
        let builds = value.iter().any(|token| self.builders.contains(token));
        let parts = value.iter().map(|token| self.size(token));
        let size = if builds { parts.fold(value.len(), usize::saturating_add) } else { parts.fold(0, usize::max) };
        let largest = self.size(name).max(size);
        self.sizes.insert(name, largest);
    }
}
