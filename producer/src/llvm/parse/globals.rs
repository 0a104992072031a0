//! What a module has at its top level, apart from types, functions and metadata.

use super::{Entry, Name, Parser, Token, excerpt};
use crate::llvm::{Attachments, ConstantId, Definition, Function, Global, GlobalId, Linkage, TypeId, Variable};
use crate::{Result, unsupported};

pub fn starts_top_level(word: &str) -> bool {
    matches!(word, "define" | "declare" | "attributes" | "target" | "source_filename" | "module")
        || word.starts_with("uselistorder")
}

impl<'a> Parser<'a> {
    pub(super) fn top_level(&mut self) -> Result<()> {
        match (self.token, self.word) {
            (Token::Local, _) => self.type_definition(),
            (Token::Global, _) => self.variable_or_alias(),
            (Token::MetadataNumber, _) => self.node_definition(),
            (Token::MetadataName, _) => self.named_nodes(),
            (_, "define" | "declare") => self.function(),
            (_, "target") => self.target(),
            (_, "source_filename") => {
                self.skip_tokens(&[Token::Word, Token::Equals])?;
                self.module.source_filename = Some(self.string()?);
                Ok(())
            }
            (Token::Comdat, _) => self.skip_tokens(&[Token::Comdat, Token::Equals, Token::Word, Token::Word]),
            (_, "attributes") => {
                self.skip_tokens(&[Token::Word, Token::AttributeGroup, Token::Equals])?;
                if self.token != Token::OpenBrace {
                    return self.expected("`{`");
                }
                self.skip_group(Token::OpenBrace, Token::CloseBrace)
            }
            (_, "module") => {
                let line = self.line();
                self.advance();
                self.expect_word("asm")?;
                if self.string()?.trim().is_empty() {
                    return Ok(());
                }
                unsupported(format!("line {line} of the LLVM assembly: assembly code outside a function"))
            }
            (_, "uselistorder" | "uselistorder_bb") => self.skip_use_list_order(),
            (Token::Summary, _) => {
                self.skip_tokens(&[Token::Summary, Token::Equals, Token::Label])?;
                self.eat(Token::Integer);
                self.skip_group(Token::OpenParen, Token::CloseParen)
            }
            _ => self.expected("a definition or a declaration"),
        }
    }

    fn skip_tokens(&mut self, tokens: &[Token]) -> Result<()> {
        tokens.iter().try_for_each(|&token| self.expect(token).map(drop))
    }

    /// It ends in `, { 1, 0 }`.
    pub(super) fn skip_use_list_order(&mut self) -> Result<()> {
        while self.token != Token::OpenBrace || self.peek() != Token::Integer {
            if matches!(self.token, Token::End | Token::Invalid) {
                return self.expected("an order of uses");
            }
            self.advance();
        }
        self.skip_group(Token::OpenBrace, Token::CloseBrace)
    }

    fn target(&mut self) -> Result<()> {
        self.advance();
        let is_layout = self.eat_word("datalayout");
        if !is_layout {
            self.expect_word("triple")?;
        }
        self.expect(Token::Equals)?;
        let text = self.string()?;
        match text.split('-').next().unwrap_or_default() {
            _ if is_layout => self.data_layout = Some(text),
            "" | "spir64" => {}
            machine if machine.starts_with("spirv64") => {}
            // Other machines number their address spaces differently, and have built-ins of their own.
            machine => {
                return unsupported(format!(
                    "LLVM assembly for `{}` (compile for spir64)",
                    excerpt(machine.as_bytes())
                ));
            }
        }
        Ok(())
    }

    pub(super) fn symbol(&mut self) -> Result<&mut Entry<GlobalId>> {
        let line = self.line();
        let name = self.name(Token::Global)?;
        let globals = &mut self.module.globals;
        Ok(self.symbols.entry(name).or_insert_with_key(|name| {
            let name = match name {
                Name::Number(number) => format!("unnamed.{number}"),
                // A first byte of 1 asks that no prefix be added to the symbol.
                Name::Text(text) => String::from_utf8_lossy(text.strip_prefix(&[1]).unwrap_or(text)).into_owned(),
            };
            let attachments = Attachments::default();
            globals.push(Global {
                name,
                linkage: Linkage::External,
                definition: Definition::Missing,
                attachments,
                line,
            });
            Entry { id: GlobalId(globals.len() - 1), is_defined: false, line }
        }))
    }

    /// Reads the name of the global that is being defined or declared.
    pub(super) fn define_symbol(&mut self) -> Result<GlobalId> {
        let line = self.line();
        let text = self.text;
        let entry = self.symbol()?;
        let id = entry.id;
        if std::mem::replace(&mut entry.is_defined, true) {
            return self.reject(format!("`{}` is defined twice", excerpt(text)));
        }
        self.module.globals[id.0].line = line;
        Ok(id)
    }

    /// Newer releases let an intrinsic go undeclared. A call of one says all that is needed of its type.
    pub(super) fn declare_intrinsics(&mut self) {
        for entry in self.symbols.values_mut().filter(|entry| !entry.is_defined) {
            let global = &mut self.module.globals[entry.id.0];
            if global.name.starts_with("llvm.") {
                entry.is_defined = true;
                global.definition = Definition::Function(Function {
                    is_kernel: false,
                    is_variadic: true,
                    result: TypeId::VOID,
                    parameters: Vec::new(),
                    locals: Vec::new(),
                    blocks: Vec::new(),
                });
            }
        }
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let id = self.define_symbol()?;
        self.expect(Token::Equals)?;
        let prefix = self.prefix()?;
        self.is_in_constructor_list = self.module[id].name == "llvm.global_ctors";
        let mut definition = match self.word {
            "alias" => Definition::Alias(self.aliasee()?),
            "ifunc" => return unsupported(format!("line {} of the LLVM assembly: `ifunc`", self.line())),
            "global" | "constant" => {
                let is_constant = self.advance() == b"constant";
                let ty = self.ty()?;
                Definition::Variable(Variable {
                    ty,
                    address_space: prefix.address_space,
                    is_constant,
                    has_unnamed_address: prefix.has_unnamed_address,
                    is_metadata: self.module[id].name.starts_with("llvm."),
                    align: None,
                    initializer: (!prefix.is_declaration).then(|| self.constant(ty)).transpose()?,
                })
            }
            _ => return self.expected("`global`, `constant` or `alias`"),
        };
        self.is_in_constructor_list = false;
        let mut attachments = Attachments::default();
        while self.eat(Token::Comma) {
            match &mut definition {
                _ if self.token == Token::MetadataName => attachments.0.push(self.attachment()?),
                Definition::Variable(variable) if self.eat_word("align") => variable.align = Some(self.alignment()?),
                Definition::Variable(variable) if self.eat_word("section") => {
                    variable.is_metadata |= self.string()? == "llvm.metadata";
                }
                _ => {
                    self.skip_attribute()?;
                    self.eat(Token::String);
                }
            }
        }
        self.skip_function_attributes(|_| true)?;
        let global = &mut self.module.globals[id.0];
        global.linkage = prefix.linkage;
        global.definition = definition;
        global.attachments = attachments;
        Ok(())
    }

    fn aliasee(&mut self) -> Result<ConstantId> {
        self.advance();
        self.ty()?;
        self.expect(Token::Comma)?;
        // An expression has no type in front of it.
        if self.is_at_constant_word() { self.untyped_constant() } else { self.typed_constant() }
    }
}
