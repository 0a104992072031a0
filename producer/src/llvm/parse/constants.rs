//! Constants: literals, aggregates, addresses and expressions.

use smallvec::smallvec;
use vulclan_ir::little_endian;

use super::operators::is_operator;
use super::{Parser, Token, ascii, excerpt, numbers, unquoted};
use crate::Result;
use crate::llvm::{Constant, ConstantId, ConstantKind, MAX_INTEGER_BITS, Type, TypeId};

/// The constants that are the address of code.
const CODE_ADDRESSES: [&str; 4] = ["blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth"];

impl<'a> Parser<'a> {
    pub(super) fn is_at_constant_word(&self) -> bool {
        matches!(self.word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer" | "splat")
            || is_operator(self.word)
            || CODE_ADDRESSES.contains(&self.word)
    }

    pub(super) fn typed_constant(&mut self) -> Result<ConstantId> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    pub(super) fn constant(&mut self, ty: TypeId) -> Result<ConstantId> {
        let kind = self.constant_kind(ty)?;
        Ok(self.add_constant(ty, kind))
    }

    fn add_constant(&mut self, ty: TypeId, kind: ConstantKind<'a>) -> ConstantId {
        self.module.constants.push(Constant { ty, kind });
        ConstantId(self.module.constants.len() as u32 - 1)
    }

    /// A callee, whose type is not written.
    pub(super) fn untyped_constant(&mut self) -> Result<ConstantId> {
        if !is_operator(self.word) {
            return self.constant(TypeId::POINTER);
        }
        let (operation, ty) = self.nested("constants", |parser| parser.operator(true))?;
        Ok(self.add_constant(ty, ConstantKind::Expression(Box::new(operation))))
    }

    fn constant_kind(&mut self, ty: TypeId) -> Result<ConstantKind<'a>> {
        let shape = self.module.types.get(ty);
        let kind = match (self.token, &shape) {
            (Token::Word, _) => return self.constant_by_keyword(ty),
            (Token::Integer, &Type::Int(bits)) if bits <= MAX_INTEGER_BITS => {
                numbers::integer(ascii(self.text), bits).map(ConstantKind::Number)
            }
            (Token::Float, &Type::Float(bits)) => {
                numbers::float(ascii(self.text), bits).map(|bits| ConstantKind::Number(smallvec![bits]))
            }
            (Token::Integer, Type::Int(_)) | (Token::Float, Type::Foreign(_)) => {
                Some(ConstantKind::Unsupported(format!("the type `{}`", self.module.types.describe(ty))))
            }
            (Token::Bytes, &Type::Array { length, element: TypeId::I8 }) => {
                let bytes = unquoted(&self.text[1..]);
                (bytes.len() as u64 == length).then(|| ConstantKind::Data(bytes.into_owned()))
            }
            (Token::Global, Type::Pointer(_)) => return self.symbol().map(|entry| ConstantKind::Address(entry.id)),
            (Token::OpenBracket, &Type::Array { length, element }) => {
                return self.nested("constants", |parser| parser.array(length, element));
            }
            (Token::OpenAngle, Type::Vector { .. }) => return self.parts(ty, Token::OpenAngle, Token::CloseAngle),
            (Token::OpenBrace, Type::Struct { packed: false, .. }) => {
                return self.parts(ty, Token::OpenBrace, Token::CloseBrace);
            }
            (Token::OpenAngle, Type::Struct { packed: true, .. }) => {
                self.advance();
                let parts = self.parts(ty, Token::OpenBrace, Token::CloseBrace)?;
                return self.expect(Token::CloseAngle).map(|_| parts);
            }
            _ => None,
        };
        let Some(kind) = kind else { return self.no_value(ty) };
        self.advance();
        Ok(kind)
    }

    fn no_value<T>(&mut self, ty: TypeId) -> Result<T> {
        self.expected(&format!("a value ({})", self.module.types.describe(ty)))
    }

    fn constant_by_keyword(&mut self, ty: TypeId) -> Result<ConstantKind<'a>> {
        let kind = match self.word {
            _ if matches!(self.module.types.get(ty), Type::Void | Type::Function { .. } | Type::Metadata) => {
                return self.no_value(ty);
            }
            "true" | "false" if ty == TypeId::BOOL => ConstantKind::Number(smallvec![(self.word == "true").into()]),
            "null" | "none" if self.module.types.total_bits(ty) == 0 || self.module.types.is_pointer(ty) => {
                ConstantKind::Zero
            }
            "zeroinitializer" => ConstantKind::Zero,
            "undef" | "poison" => ConstantKind::Undefined,
            "splat" if self.module.types.lanes(ty).is_some() => {
                self.advance();
                let lane = self.nested("constants", |parser| parser.in_parentheses(Self::typed_constant))?;
                self.same_type(self.module[lane].ty, self.module.types.lane(ty))?;
                return Ok(ConstantKind::Splat(lane));
            }
            word if CODE_ADDRESSES.contains(&word) => {
                self.advance();
                if !self.eat(Token::Global) {
                    self.skip_group(Token::OpenParen, Token::CloseParen)?;
                }
                return Ok(ConstantKind::Unsupported(format!("`{}`", excerpt(word.as_bytes()))));
            }
            word if is_operator(word) => {
                let (operation, found) = self.nested("constants", |parser| parser.operator(true))?;
                self.same_type(found, ty)?;
                return Ok(ConstantKind::Expression(Box::new(operation)));
            }
            _ => return self.no_value(ty),
        };
        self.advance();
        Ok(kind)
    }

    /// The members of a struct, or the lanes of a vector.
    fn parts(&mut self, ty: TypeId, open: Token, close: Token) -> Result<ConstantKind<'a>> {
        self.expect(open)?;
        let parts = self.nested("constants", |parser| parser.list_until(close, Self::typed_constant))?;
        self.same_count(parts.len(), self.module.types.part_count(ty).unwrap_or(0))?;
        for (index, &part) in (0..).zip(&parts) {
            self.same_type(self.module[part].ty, self.module.types.part(ty, index).unwrap_or(ty))?;
        }
        Ok(ConstantKind::Parts(parts))
    }

    /// A table of numbers is kept as its bytes, since it may have millions.
    fn array(&mut self, length: u64, element: TypeId) -> Result<ConstantKind<'a>> {
        let size = match self.module.types.get(element) {
            Type::Int(bits @ (8 | 16 | 32 | 64)) | Type::Float(bits) => Some(bits as usize / 8),
            _ => None,
        };
        let mut bytes = Vec::new();
        let mut parts = Vec::new();
        self.expect(Token::OpenBracket)?;
        self.each_until(Token::CloseBracket, |parser| {
            let ty = parser.ty()?;
            parser.same_type(ty, element)?;
            match (parser.constant_kind(element)?, size) {
                (ConstantKind::Number(limbs), Some(size)) if parts.is_empty() => {
                    bytes.extend_from_slice(&limbs[0].to_le_bytes()[..size]);
                }
                (kind, _) => {
                    for number in std::mem::take(&mut bytes).chunks(size.unwrap_or(1)) {
                        parts
                            .push(parser.add_constant(element, ConstantKind::Number(smallvec![little_endian(number)])));
                    }
                    parts.push(parser.add_constant(element, kind));
                }
            }
            Ok(())
        })?;
        self.same_count(parts.len() + bytes.len() / size.unwrap_or(1), length)?;
        Ok(if bytes.is_empty() { ConstantKind::Parts(parts) } else { ConstantKind::Data(bytes) })
    }

    fn same_count(&mut self, found: usize, wanted: u64) -> Result<()> {
        if found as u64 == wanted {
            return Ok(());
        }
        self.reject(format!("a constant has {found} parts, and its type has {wanted}"))
    }
}
