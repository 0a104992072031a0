//! Functions: their signatures, their blocks, and the names of their values.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::globals::starts_top_level;
use super::operators::Typed;
use super::{Entry, Name, Parser, Token, all_defined};
use crate::Result;
use crate::llvm::{
    Block, BlockId, Definition, Function, Instruction, Local, LocalId, Operation, Parameter, Type, TypeId, Value,
};

#[derive(Default)]
pub struct Names<'a> {
    /// Outside a function there are no locals.
    is_in_function: bool,
    locals: Vec<Local<'a>>,
    blocks: Vec<Block<'a>>,
    local_ids: FxHashMap<Name<'a>, Entry<LocalId>>,
    block_ids: FxHashMap<Name<'a>, Entry<BlockId>>,
    /// What the next value or block without a name is called.
    next_number: u32,
}

impl<'a> Names<'a> {
    fn or_next(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.wrapping_add(1);
        }
        name
    }

    fn local(&mut self, name: Name<'a>, ty: TypeId, line: u32) -> &mut Entry<LocalId> {
        self.local_ids.entry(name).or_insert_with_key(|name| {
            let name = if let Name::Text(text) = name { text.clone() } else { Cow::default() };
            self.locals.push(Local { name, ty });
            Entry { id: LocalId(self.locals.len() as u32 - 1), is_defined: false, line }
        })
    }

    fn block(&mut self, name: Name<'a>, line: u32) -> &mut Entry<BlockId> {
        self.block_ids.entry(name).or_insert_with(|| {
            self.blocks.push(Block::default());
            Entry { id: self.blocks.len() - 1, is_defined: false, line }
        })
    }
}

impl<'a> Parser<'a> {
    pub(super) fn function(&mut self) -> Result<()> {
        let is_definition = self.advance() == b"define";
        let mut attachments = self.attachments()?;
        let prefix = self.prefix()?;
        let result = self.ty()?;
        let id = self.define_symbol()?;
        self.names.is_in_function = true;

        let mut parameters = Vec::new();
        let mut is_variadic = false;
        self.expect(Token::OpenParen)?;
        self.each_until(Token::CloseParen, |parser| {
            if parser.eat(Token::Ellipsis) {
                is_variadic = true;
            } else {
                parameters.push(parser.parameter()?);
            }
            Ok(())
        })?;
        self.skip_function_attributes(starts_top_level)?;
        if is_definition {
            attachments.0.extend(self.attachments()?.0);
            self.body(result)?;
        }
        if prefix.is_kernel && result != TypeId::VOID {
            return self.reject("a kernel returns a value");
        }

        let Names { locals, blocks, .. } = std::mem::take(&mut self.names);
        let function = Function { is_kernel: prefix.is_kernel, is_variadic, result, parameters, locals, blocks };
        let global = &mut self.module.globals[id.0];
        global.linkage = prefix.linkage;
        global.definition = Definition::Function(function);
        global.attachments = attachments;
        Ok(())
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let ty = self.ty()?;
        let attributes = self.parameter_attributes()?;
        if attributes.by_value.is_some() && !matches!(self.module.types.get(ty), Type::Pointer(_)) {
            return self.reject("a `byval` parameter is not a pointer");
        }
        let name = (self.token == Token::Local).then(|| self.name(Token::Local)).transpose()?;
        Ok(Parameter { local: self.define_local(name, ty)?, attributes })
    }

    fn body(&mut self, result: TypeId) -> Result<()> {
        self.expect(Token::OpenBrace)?;
        loop {
            let id = self.define_block()?;
            let mut instructions: Vec<Instruction> = Vec::new();
            while !instructions.last().is_some_and(|last| last.operation.is_terminator()) {
                let instruction = self.instruction(result)?;
                let is_phi = |instruction: &Instruction| matches!(instruction.operation, Operation::Phi(_));
                if let Operation::Unsupported(_) = instruction.operation {
                    return self.give_up_body(instruction);
                } else if is_phi(&instruction) && (id == 0 || !instructions.last().is_none_or(is_phi)) {
                    return self.reject("a phi is not at the start of a block that has predecessors");
                } else if instruction.operation.successors().contains(&0) {
                    return self.reject("a branch leads to the entry block");
                }
                instructions.push(instruction);
            }
            self.names.blocks[id].instructions = instructions;
            while self.word == "uselistorder" {
                self.skip_use_list_order()?;
            }
            if self.eat(Token::CloseBrace) {
                all_defined(&self.names.local_ids, '%')?;
                return all_defined(&self.names.block_ids, '%');
            }
        }
    }

    /// Passes over the rest of a function that has an instruction whose operands cannot be read.
    fn give_up_body(&mut self, mut instruction: Instruction<'a>) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            match self.token {
                Token::End | Token::Invalid => return self.expected("`}`"),
                Token::MetadataName if self.text == b"!dbg" && instruction.location.is_none() => {
                    instruction.location = Some(self.attachment()?.1);
                    continue;
                }
                Token::OpenBrace => depth += 1,
                Token::CloseBrace => depth -= 1,
                _ => {}
            }
            self.advance();
        }
        self.names.blocks = vec![Block { instructions: vec![instruction] }];
        Ok(())
    }

    fn define_block(&mut self) -> Result<BlockId> {
        let line = self.line();
        let label = (self.token == Token::Label).then(|| self.advance());
        let name = self.names.or_next(label.map(|label| Name::new(&label[..label.len() - 1])));
        let entry = self.names.block(name.clone(), line);
        if std::mem::replace(&mut entry.is_defined, true) {
            return self.reject(format!("the block {} is defined twice", name.quoted('%')));
        }
        Ok(entry.id)
    }

    pub(super) fn block_name(&mut self) -> Result<BlockId> {
        let line = self.line();
        let name = self.name(Token::Local)?;
        Ok(self.names.block(name, line).id)
    }

    pub(super) fn define_local(&mut self, name: Option<Name<'a>>, ty: TypeId) -> Result<LocalId> {
        let name = self.names.or_next(name);
        let entry = self.names.local(name.clone(), ty, self.line);
        let id = entry.id;
        if std::mem::replace(&mut entry.is_defined, true) {
            return self.reject(format!("{} is defined twice", name.quoted('%')));
        }
        self.same_type(self.names.locals[id.index()].ty, ty).map(|()| id)
    }

    pub(super) fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.token != Token::Local || !self.names.is_in_function {
            return self.constant(ty).map(Value::Constant);
        }
        let name = self.name(Token::Local)?;
        let id = self.names.local(name, ty, self.line).id;
        self.same_type(self.names.locals[id.index()].ty, ty).map(|()| Value::Local(id))
    }

    /// A callee, whose type is not written.
    pub(super) fn untyped_value(&mut self) -> Result<Value> {
        if self.token != Token::Local {
            return self.untyped_constant().map(Value::Constant);
        }
        let name = self.name(Token::Local)?;
        Ok(Value::Local(self.names.local(name, TypeId::POINTER, self.line).id))
    }

    pub(super) fn typed_value(&mut self) -> Result<Typed> {
        let ty = self.ty()?;
        Ok((self.value(ty)?, ty))
    }
}
