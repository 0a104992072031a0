//! Attributes, and the other words that stand around types and signatures.
//!
//! Each release of LLVM adds some, and few bear on what a program means. So any word is taken for one unless it starts
//! what must come next.

use super::types::is_type_word;
use super::{Parser, Token};
use crate::Result;
use crate::llvm::{Attributes, Linkage};

/// What the words in front of a definition's or a call's type say.
pub struct Prefix {
    pub linkage: Linkage,
    /// Whether a variable has no initializer.
    pub is_declaration: bool,
    pub is_kernel: bool,
    pub has_unnamed_address: bool,
    pub address_space: u32,
}

/// The calling convention `spir_kernel`, by its number.
const SPIR_KERNEL: u32 = 76;

impl Parser<'_> {
    /// Reads up to a type, or up to the keyword that says what kind of global follows.
    pub(super) fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix {
            linkage: Linkage::External,
            is_declaration: false,
            is_kernel: false,
            has_unnamed_address: false,
            address_space: 0,
        };
        loop {
            match self.word {
                "" if self.token != Token::String => return Ok(prefix),
                "global" | "constant" | "alias" | "ifunc" => return Ok(prefix),
                word if is_type_word(word) => return Ok(prefix),
                "addrspace" => {
                    prefix.address_space = self.address_space()?;
                    continue;
                }
                "cc" => {
                    self.advance();
                    prefix.is_kernel = self.integer::<u32>()? == SPIR_KERNEL;
                    continue;
                }
                "private" | "internal" => prefix.linkage = Linkage::Internal,
                "weak" | "weak_odr" | "linkonce" | "linkonce_odr" | "common" | "available_externally" => {
                    prefix.linkage = Linkage::Weak;
                }
                "external" | "extern_weak" => prefix.is_declaration = true,
                "spir_kernel" => prefix.is_kernel = true,
                "unnamed_addr" => prefix.has_unnamed_address = true,
                "thread_local" => {
                    return crate::unsupported(format!("line {} of the LLVM assembly: `thread_local`", self.line()));
                }
                _ => {}
            }
            self.skip_attribute()?;
        }
    }

    /// Those between a parameter's type and its name, or an argument's type and its value.
    pub(super) fn parameter_attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        while self.token == Token::String || self.token == Token::Word && !self.is_at_constant_word() {
            if self.eat_word("byval") {
                attributes.by_value = Some(self.in_parentheses(Self::ty)?);
            } else if self.eat_word("align") {
                attributes.align = Some(self.alignment()?);
            } else {
                attributes.is_restrict |= self.word == "noalias";
                self.skip_attribute()?;
            }
        }
        Ok(attributes)
    }

    /// Passes over those after a list of parameters or of arguments, up to a word for which `ends` holds.
    pub(super) fn skip_function_attributes(&mut self, ends: fn(&str) -> bool) -> Result<()> {
        loop {
            match self.token {
                Token::AttributeGroup => _ = self.advance(),
                Token::Word if matches!(self.word, "prefix" | "prologue" | "personality") => {
                    self.advance();
                    self.typed_constant()?;
                }
                Token::Word if ends(self.word) => return Ok(()),
                Token::Word | Token::String => self.skip_attribute()?,
                _ => return Ok(()),
            }
        }
    }

    /// Passes over `word`, `word(...)`, `align 4`, `"key"` or `"key"="value"`.
    pub(super) fn skip_attribute(&mut self) -> Result<()> {
        if self.eat(Token::String) {
            if self.eat(Token::Equals) {
                self.expect(Token::String)?;
            }
        } else if self.eat_word("align") {
            self.alignment()?;
        } else {
            self.expect(Token::Word)?;
            self.skip_group(Token::OpenParen, Token::CloseParen)?;
        }
        Ok(())
    }

    /// What follows `align`.
    pub(super) fn alignment(&mut self) -> Result<u64> {
        let align: u64 =
            if self.token == Token::OpenParen { self.in_parentheses(Self::integer)? } else { self.integer()? };
        if align.is_power_of_two() {
            Ok(align)
        } else {
            self.reject(format!("the alignment {align} is no power of two"))
        }
    }
}
