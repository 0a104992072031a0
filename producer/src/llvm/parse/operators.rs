//! The operations that only compute, and so are both instructions and constant expressions.

use super::{Parser, Token};
use crate::Result;
use crate::llvm::{Binary, Cast, FloatPredicate, IntPredicate, Operation, Predicate, Type, TypeId, Types, Value};

pub fn is_operator(word: &str) -> bool {
    matches!(word, "getelementptr" | "icmp" | "fcmp" | "select" | "fneg" | "freeze")
        || matches!(word, "extractelement" | "insertelement" | "shufflevector" | "extractvalue" | "insertvalue")
        || Binary::named(word).is_some()
        || Cast::named(word).is_some()
}

/// The flags that let an optimiser assume more. Dropping them leaves a result defined that was poison.
fn is_flag(word: &str) -> bool {
    matches!(word, "nuw" | "nsw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds" | "nusw" | "inrange")
        || matches!(word, "fast" | "nnan" | "ninf" | "nsz" | "arcp" | "contract" | "afn" | "reassoc")
}

/// A value with its type.
pub type Typed = (Value, TypeId);

/// Whether `cast` leads from one type to the other.
fn is_cast(types: &Types, cast: Cast, from: TypeId, to: TypeId) -> bool {
    let has_same_lanes = types.lanes(from) == types.lanes(to);
    match (cast, types.get(types.lane(from)), types.get(types.lane(to))) {
        // The writer refuses these, in the functions that have them.
        (_, Type::Foreign(_) | Type::Image(_) | Type::Sampler | Type::Event, _) => true,
        (_, _, Type::Foreign(_) | Type::Image(_) | Type::Sampler | Type::Event) => true,
        (Cast::Bits, Type::Int(_) | Type::Float(_), Type::Int(_) | Type::Float(_)) => {
            types.total_bits(from) == types.total_bits(to)
        }
        (Cast::Bits, Type::Pointer(_), Type::Pointer(_)) => from == to,
        (Cast::Truncate, Type::Int(from), Type::Int(to)) => has_same_lanes && from > to,
        (Cast::ZeroExtend | Cast::SignExtend, Type::Int(from), Type::Int(to)) => has_same_lanes && from < to,
        (Cast::Float, Type::Float(from), Type::Float(to)) => has_same_lanes && from != to,
        (Cast::FloatToSigned | Cast::FloatToUnsigned, Type::Float(_), Type::Int(_))
        | (Cast::SignedToFloat | Cast::UnsignedToFloat, Type::Int(_), Type::Float(_))
        | (Cast::PointerToInt, Type::Pointer(_), Type::Int(_))
        | (Cast::IntToPointer, Type::Int(_), Type::Pointer(_))
        | (Cast::AddressSpace, Type::Pointer(_), Type::Pointer(_)) => has_same_lanes,
        _ => false,
    }
}

impl<'a> Parser<'a> {
    /// Reads an operation from its keyword on, and gives it with the type of its result. A constant expression has
    /// its operands in parentheses, each with its type.
    pub(super) fn operator(&mut self, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let opcode = self.word;
        self.advance();
        self.skip_flags()?;
        let predicate = match opcode {
            "icmp" => Some(Predicate::Int(self.keyword("a comparison", IntPredicate::named)?)),
            "fcmp" => Some(Predicate::Float(self.keyword("a comparison", FloatPredicate::named)?)),
            _ => None,
        };
        if is_constant {
            self.expect(Token::OpenParen)?;
        }
        let result = match opcode {
            _ if let Some(predicate) = predicate => self.comparison(predicate, is_constant)?,
            _ if let Some(binary) = Binary::named(opcode) => self.binary(binary, is_constant)?,
            _ if let Some(cast) = Cast::named(opcode) => self.cast(cast, is_constant)?,
            "getelementptr" => self.element_address(is_constant)?,
            "select" => self.select(is_constant)?,
            "fneg" => {
                let (value, ty) = self.operand(is_constant)?;
                self.require(ty, Types::is_float, "a float")?;
                (Operation::Negate(value), ty)
            }
            "freeze" => self.operand(is_constant).map(|(value, ty)| (Operation::Freeze(value), ty))?,
            "extractvalue" | "insertvalue" => self.aggregate_operator(opcode == "insertvalue", is_constant)?,
            "shufflevector" => self.shuffle(is_constant)?,
            _ => self.element_operator(opcode == "insertelement", is_constant)?,
        };
        if is_constant {
            self.expect(Token::CloseParen)?;
        }
        Ok(result)
    }

    pub(super) fn skip_flags(&mut self) -> Result<()> {
        while is_flag(self.word) {
            if self.advance() == b"inrange" {
                self.skip_group(Token::OpenParen, Token::CloseParen)?;
            }
        }
        Ok(())
    }

    /// Fails unless `ty` passes `test`. A foreign type might, for all that is known of it.
    pub(super) fn require(&mut self, ty: TypeId, test: impl Fn(&Types, TypeId) -> bool, what: &str) -> Result<()> {
        let types = &self.module.types;
        if test(types, ty) || matches!(types.get(types.lane(ty)), Type::Foreign(_)) {
            return Ok(());
        }
        self.reject(format!("an operand has the wrong type: {} in place of {what}", self.module.types.describe(ty)))
    }

    fn operand(&mut self, is_constant: bool) -> Result<Typed> {
        let ty = self.ty()?;
        let value = if is_constant { Value::Constant(self.constant(ty)?) } else { self.value(ty)? };
        Ok((value, ty))
    }

    fn next_operand(&mut self, is_constant: bool) -> Result<Typed> {
        self.expect(Token::Comma)?;
        self.operand(is_constant)
    }

    fn next_operand_of(&mut self, wanted: TypeId, is_constant: bool) -> Result<Value> {
        let (value, ty) = self.next_operand(is_constant)?;
        self.same_type(ty, wanted).map(|()| value)
    }

    /// The second of two operands, whose type an instruction does not repeat.
    fn second_operand(&mut self, ty: TypeId, is_constant: bool) -> Result<Value> {
        if is_constant {
            return self.next_operand_of(ty, true);
        }
        self.expect(Token::Comma)?;
        self.value(ty)
    }

    /// Takes a comma, unless an instruction's metadata follows it.
    pub(super) fn eat_comma_before_operand(&mut self) -> bool {
        self.token == Token::Comma && self.peek() != Token::MetadataName && self.eat(Token::Comma)
    }

    fn binary(&mut self, binary: Binary, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (left, ty) = self.operand(is_constant)?;
        if binary.takes_floats() {
            self.require(ty, Types::is_float, "a float")?;
        } else {
            self.require(ty, Types::is_int, "an integer")?;
        }
        Ok((Operation::Binary(binary, left, self.second_operand(ty, is_constant)?), ty))
    }

    fn comparison(&mut self, predicate: Predicate, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (left, ty) = self.operand(is_constant)?;
        match predicate {
            Predicate::Float(_) => self.require(ty, Types::is_float, "a float")?,
            Predicate::Int(_) => {
                self.require(ty, |types, ty| types.is_int(ty) || types.is_pointer(ty), "an integer or a pointer")?;
            }
        }
        let right = self.second_operand(ty, is_constant)?;
        Ok((Operation::Compare(predicate, left, right), self.module.types.with_lane(ty, TypeId::BOOL)))
    }

    fn cast(&mut self, cast: Cast, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (value, from) = self.operand(is_constant)?;
        self.expect_word("to")?;
        let to = self.ty()?;
        let types = &self.module.types;
        // clang 14 writes HIP's pointers to virtual tables so, though LLVM does not allow it.
        let changes_space = cast == Cast::Bits && from != to && types.is_pointer(from) && types.is_pointer(to);
        let cast = if changes_space { Cast::AddressSpace } else { cast };
        if !is_cast(types, cast, from, to) {
            return self.reject(format!(
                "this cast does not lead from {} to {}",
                types.describe(from),
                types.describe(to)
            ));
        }
        Ok((Operation::Cast(cast, value), to))
    }

    fn select(&mut self, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (condition, condition_type) = self.operand(is_constant)?;
        let (if_true, ty) = self.next_operand(is_constant)?;
        let if_false = self.next_operand_of(ty, is_constant)?;
        if condition_type != TypeId::BOOL {
            self.same_type(condition_type, self.module.types.with_lane(ty, TypeId::BOOL))?;
        }
        Ok((Operation::Select { condition, if_true, if_false }, ty))
    }

    fn element_address(&mut self, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let element = self.ty()?;
        let (base, mut result) = self.next_operand(is_constant)?;
        self.require(result, Types::is_pointer, "a pointer")?;
        let mut indices = Vec::new();
        while self.eat_comma_before_operand() {
            self.eat_word("inrange");
            let (index, ty) = self.operand(is_constant)?;
            self.require(ty, Types::is_int, "an integer")?;
            match (self.module.types.lanes(result), self.module.types.lanes(ty)) {
                (None, Some(lanes)) => result = self.module.types.vector(lanes, result),
                (Some(lanes), Some(other)) if lanes != other => return self.reject("the vectors differ in length"),
                _ => {}
            }
            indices.push(index);
        }
        Ok((Operation::ElementAddress { element, base, indices }, result))
    }

    fn vector_operand(&mut self, is_constant: bool) -> Result<Typed> {
        let (vector, ty) = self.operand(is_constant)?;
        if self.module.types.lanes(ty).is_none() { self.reject("an operand is not a vector") } else { Ok((vector, ty)) }
    }

    fn element_operator(&mut self, inserts: bool, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (vector, ty) = self.vector_operand(is_constant)?;
        let lane = self.module.types.lane(ty);
        let element = inserts.then(|| self.next_operand_of(lane, is_constant)).transpose()?;
        let (index, index_type) = self.next_operand(is_constant)?;
        self.require(index_type, |types, ty| matches!(types.get(ty), Type::Int(_)), "an integer")?;
        Ok(match element {
            Some(element) => (Operation::InsertElement { vector, element, index }, ty),
            None => (Operation::ExtractElement { vector, index }, lane),
        })
    }

    fn shuffle(&mut self, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (first, ty) = self.vector_operand(is_constant)?;
        let second = self.next_operand_of(ty, is_constant)?;
        self.expect(Token::Comma)?;
        let mask = self.typed_constant()?;
        let types = &self.module.types;
        match types.get(self.module[mask].ty) {
            Type::Vector { lanes, element: TypeId::I32 } => {
                Ok((Operation::Shuffle { first, second, mask }, types.vector(lanes, types.lane(ty))))
            }
            _ => self.reject("the mask of a shuffle is not a vector of i32"),
        }
    }

    fn aggregate_operator(&mut self, inserts: bool, is_constant: bool) -> Result<(Operation<'a>, TypeId)> {
        let (aggregate, ty) = self.operand(is_constant)?;
        let inserted = inserts.then(|| self.next_operand(is_constant)).transpose()?;
        let mut path = Vec::new();
        let mut inner = ty;
        while self.eat_comma_before_operand() || path.is_empty() {
            let index: u32 = self.integer()?;
            let types = &self.module.types;
            match types.part(inner, index.into()).filter(|_| types.lanes(inner).is_none()) {
                Some(part) => inner = part,
                None => return self.reject(format!("{} has no part {index}", types.describe(inner))),
            }
            path.push(index);
        }
        let Some((part, part_type)) = inserted else { return Ok((Operation::ExtractValue { aggregate, path }, inner)) };
        self.same_type(part_type, inner)?;
        Ok((Operation::InsertValue { aggregate, part, path }, ty))
    }
}
