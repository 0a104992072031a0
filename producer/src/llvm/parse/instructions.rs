//! The instructions for memory, calls and control flow.

use super::operators::{Typed, is_operator};
use super::{Parser, Token, ascii, unquoted};
use crate::Result;
use crate::llvm::{
    Access, Argument, Atomicity, BlockId, Call, Callee, Instruction, Metadata, Operation, Order, Scope, Type, TypeId,
    Types, Update, Value,
};

/// Those for exceptions, variable arguments and jumps to addresses.
const UNSUPPORTED: [&str; 11] = [
    "invoke",
    "callbr",
    "indirectbr",
    "resume",
    "landingpad",
    "catchswitch",
    "catchpad",
    "catchret",
    "cleanuppad",
    "cleanupret",
    "va_arg",
];

fn is_opcode(word: &str) -> bool {
    matches!(word, "alloca" | "load" | "store" | "cmpxchg" | "atomicrmw" | "fence" | "phi")
        || matches!(word, "call" | "tail" | "musttail" | "notail" | "br" | "switch" | "ret" | "unreachable")
        || is_operator(word)
        || UNSUPPORTED.contains(&word)
}

fn is_scalar_pointer(types: &Types, ty: TypeId) -> bool {
    matches!(types.get(ty), Type::Pointer(_))
}

fn is_scalar_int(types: &Types, ty: TypeId) -> bool {
    matches!(types.get(ty), Type::Int(_))
}

impl<'a> Parser<'a> {
    /// `returned` is the type of the function's result.
    pub(super) fn instruction(&mut self, returned: TypeId) -> Result<Instruction<'a>> {
        let line = self.line();
        if self.token == Token::DebugRecord {
            return self.debug_record(line);
        }
        let name = (self.token == Token::Local).then(|| self.name(Token::Local)).transpose()?;
        if name.is_some() {
            self.expect(Token::Equals)?;
        }
        if UNSUPPORTED.contains(&self.word) {
            return Ok(Instruction {
                result: None,
                operation: Operation::Unsupported(self.word),
                location: None,
                loop_hints: None,
                line,
            });
        }
        let (operation, ty) = self.operation(returned)?;
        let result = match ty {
            TypeId::VOID if name.is_some() => return self.reject("an instruction with no result has a name"),
            TypeId::VOID => None,
            _ => Some(self.define_local(name, ty)?),
        };
        let mut location = None;
        let mut loop_hints = None;
        while self.eat(Token::Comma) {
            match self.attachment()? {
                ("dbg", node) => location = Some(node),
                ("llvm.loop", node) => loop_hints = Some(node),
                _ => {}
            }
        }
        Ok(Instruction { result, operation, location, loop_hints, line })
    }

    fn debug_record(&mut self, line: u32) -> Result<Instruction<'a>> {
        let kind = ascii(self.advance()).trim_start_matches("#dbg_").to_owned();
        self.expect(Token::OpenParen)?;
        let mut operands = self.list_until(Token::CloseParen, Self::metadata)?;
        let location = operands.pop().and_then(|last| last.as_node());
        Ok(Instruction {
            result: None,
            operation: Operation::Debug { kind, operands },
            location,
            loop_hints: None,
            line,
        })
    }

    fn operation(&mut self, returned: TypeId) -> Result<(Operation<'a>, TypeId)> {
        type Read<'a> = fn(&mut Parser<'a>) -> Result<(Operation<'a>, TypeId)>;
        let read: Read<'a> = match self.word {
            "load" => Self::load,
            "store" => Self::store,
            "alloca" => Self::alloca,
            "cmpxchg" => Self::compare_exchange,
            "atomicrmw" => Self::update,
            "fence" => |parser| Ok((Operation::Fence(parser.atomicity()?), TypeId::VOID)),
            "phi" => Self::phi,
            "call" => Self::call,
            "tail" | "musttail" | "notail" => |parser| parser.expect_word("call").and_then(|()| parser.call()),
            "br" => Self::branch,
            "switch" => Self::switch,
            "unreachable" => |_| Ok((Operation::Unreachable, TypeId::VOID)),
            "ret" => {
                self.advance();
                let ty = self.ty()?;
                self.same_type(ty, returned)?;
                let value = (ty != TypeId::VOID).then(|| self.value(ty)).transpose()?;
                return Ok((Operation::Return(value), TypeId::VOID));
            }
            word if is_operator(word) => return self.operator(false),
            _ => return self.expected("an instruction"),
        };
        self.advance();
        read(self)
    }

    fn address(&mut self) -> Result<Value> {
        let (address, ty) = self.typed_value()?;
        self.require(ty, is_scalar_pointer, "a pointer").map(|()| address)
    }

    fn next_value(&mut self) -> Result<Typed> {
        self.expect(Token::Comma)?;
        self.typed_value()
    }

    /// An optional `, align N`.
    fn trailing_alignment(&mut self) -> Result<Option<u64>> {
        if !self.eat_comma_before_operand() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn atomicity(&mut self) -> Result<Atomicity> {
        let name = if self.eat_word("syncscope") { self.in_parentheses(Self::string)? } else { String::new() };
        let scope = match name.as_str() {
            "singlethread" => Scope::WorkItem,
            "subgroup" => Scope::SubGroup,
            "workgroup" => Scope::WorkGroup,
            "device" => Scope::Device,
            _ => Scope::System,
        };
        Ok(Atomicity { scope, order: self.keyword("a memory order", Order::named)? })
    }

    fn load(&mut self) -> Result<(Operation<'a>, TypeId)> {
        let is_atomic = self.eat_word("atomic");
        let is_volatile = self.eat_word("volatile");
        let ty = self.ty()?;
        self.expect(Token::Comma)?;
        let address = self.address()?;
        Ok((Operation::Load { address, access: self.access(is_atomic, is_volatile)? }, ty))
    }

    fn store(&mut self) -> Result<(Operation<'a>, TypeId)> {
        let is_atomic = self.eat_word("atomic");
        let is_volatile = self.eat_word("volatile");
        let value = self.typed_value()?.0;
        self.expect(Token::Comma)?;
        let address = self.address()?;
        Ok((Operation::Store { address, value, access: self.access(is_atomic, is_volatile)? }, TypeId::VOID))
    }

    fn access(&mut self, is_atomic: bool, is_volatile: bool) -> Result<Access> {
        let atomicity = is_atomic.then(|| self.atomicity()).transpose()?;
        Ok(Access { align: self.trailing_alignment()?, is_volatile, atomicity })
    }

    fn alloca(&mut self) -> Result<(Operation<'a>, TypeId)> {
        let ty = self.ty()?;
        let mut count = None;
        let mut align = None;
        let mut space = 0;
        while self.eat_comma_before_operand() {
            if self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if self.word == "addrspace" {
                space = self.address_space()?;
            } else {
                let (value, count_type) = self.typed_value()?;
                self.require(count_type, is_scalar_int, "an integer")?;
                count = Some(value);
            }
        }
        Ok((Operation::Alloca { ty, count, align }, self.module.types.intern(Type::Pointer(space))))
    }

    fn compare_exchange(&mut self) -> Result<(Operation<'a>, TypeId)> {
        self.eat_word("weak");
        self.eat_word("volatile");
        let address = self.address()?;
        let (expected, ty) = self.next_value()?;
        self.require(ty, |types, ty| is_scalar_int(types, ty) || is_scalar_pointer(types, ty), "an integer")?;
        let (desired, desired_type) = self.next_value()?;
        self.same_type(desired_type, ty)?;
        let mut atomicity = self.atomicity()?;
        atomicity.order = atomicity.order.joined(self.keyword("a memory order", Order::named)?);
        self.trailing_alignment()?;
        let result = self.module.types.structure(&[ty, TypeId::BOOL], false);
        Ok((Operation::CompareExchange { address, expected, desired, atomicity }, result))
    }

    fn update(&mut self) -> Result<(Operation<'a>, TypeId)> {
        self.eat_word("volatile");
        let update = self.keyword("an atomic operation", Update::named)?;
        let address = self.address()?;
        let (value, ty) = self.next_value()?;
        if update.takes_floats() {
            self.require(ty, Types::is_float, "a float")?;
        } else if update != Update::Exchange {
            self.require(ty, is_scalar_int, "an integer")?;
        }
        let atomicity = self.atomicity()?;
        self.trailing_alignment()?;
        Ok((Operation::Update { update, address, value, atomicity }, ty))
    }

    fn phi(&mut self) -> Result<(Operation<'a>, TypeId)> {
        self.skip_flags()?;
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while self.eat(Token::OpenBracket) {
            let value = self.value(ty)?;
            self.expect(Token::Comma)?;
            incoming.push((value, self.block_name()?));
            self.expect(Token::CloseBracket)?;
            if !self.eat_comma_before_operand() {
                break;
            }
        }
        if ty == TypeId::VOID { self.reject("a phi has no type") } else { Ok((Operation::Phi(incoming), ty)) }
    }

    fn call(&mut self) -> Result<(Operation<'a>, TypeId)> {
        self.prefix()?;
        let written = self.ty()?;
        let ty = if let Type::Function { result } = self.module.types.get(written) { result } else { written };
        let callee = if self.eat_word("asm") { self.assembly()? } else { Callee::Value(self.untyped_value()?) };
        let mut arguments = Vec::new();
        let mut operands: Vec<Metadata> = Vec::new();
        self.expect(Token::OpenParen)?;
        self.each_until(Token::CloseParen, |parser| {
            if parser.eat_word("metadata") {
                operands.push(parser.metadata()?);
            } else if !parser.eat(Token::Ellipsis) {
                let ty = parser.ty()?;
                let attributes = parser.parameter_attributes()?;
                arguments.push(Argument { value: parser.value(ty)?, attributes });
            }
            Ok(())
        })?;
        self.skip_function_attributes(is_opcode)?;
        // Operand bundles only state facts.
        self.skip_group(Token::OpenBracket, Token::CloseBracket)?;

        if let Callee::Value(Value::Constant(callee)) = callee
            && let Some(global) = self.module.named_global(callee)
            && let Some(kind) = self.module[global].name.strip_prefix("llvm.dbg.")
            && ty == TypeId::VOID
        {
            return Ok((Operation::Debug { kind: kind.to_owned(), operands }, ty));
        }
        Ok((Operation::Call(Call { callee, arguments }), ty))
    }

    /// What follows `asm`.
    fn assembly(&mut self) -> Result<Callee<'a>> {
        while self.eat(Token::Word) {}
        let template = unquoted(self.expect(Token::String)?);
        self.expect(Token::Comma)?;
        Ok(Callee::Assembly { template, constraints: self.string()? })
    }

    fn label(&mut self) -> Result<BlockId> {
        self.expect_word("label")?;
        self.block_name()
    }

    fn next_label(&mut self) -> Result<BlockId> {
        self.expect(Token::Comma)?;
        self.label()
    }

    fn branch(&mut self) -> Result<(Operation<'a>, TypeId)> {
        if self.word == "label" {
            return Ok((Operation::Jump(self.label()?), TypeId::VOID));
        }
        let (condition, ty) = self.typed_value()?;
        self.same_type(ty, TypeId::BOOL)?;
        Ok((Operation::Branch { condition, if_true: self.next_label()?, if_false: self.next_label()? }, TypeId::VOID))
    }

    fn switch(&mut self) -> Result<(Operation<'a>, TypeId)> {
        let (selector, ty) = self.typed_value()?;
        self.require(ty, is_scalar_int, "an integer")?;
        let default = self.next_label()?;
        let mut cases = Vec::new();
        self.expect(Token::OpenBracket)?;
        while !self.eat(Token::CloseBracket) {
            let case = self.typed_constant()?;
            self.same_type(self.module[case].ty, ty)?;
            cases.push((case, self.next_label()?));
        }
        Ok((Operation::Switch { selector, default, cases }, TypeId::VOID))
    }
}
