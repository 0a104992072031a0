//! Types, with typed pointers, opaque pointers and the types of OpenCL's own objects.

use rspirv::spirv::{AccessQualifier, Dim};

use super::{Entry, Name, Parser, Token, ascii};
use crate::Result;
use crate::llvm::{Image, Type, TypeId};

/// LLVM's own limit.
const MAX_WIDTH: u32 = 1 << 23;
const FOREIGN: [&str; 8] = ["bfloat", "fp128", "x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "label", "token"];

fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok().filter(|bits| (1..=MAX_WIDTH).contains(bits))
}

pub fn is_type_word(word: &str) -> bool {
    matches!(word, "void" | "ptr" | "half" | "float" | "double" | "metadata" | "target")
        || integer_width(word).is_some()
        || FOREIGN.contains(&word)
}

/// What a typed pointer to the struct `name` stands for, if that is one such as `opencl.sampler_t`.
fn opencl_type(name: &Name) -> Option<Type> {
    let Name::Text(name) = name else { return None };
    let name = ascii(name.strip_prefix(b"opencl.")?).split('.').next()?;
    Some(Type::of_opencl(name.strip_suffix("_t")?))
}

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Result<TypeId> {
        let mut object = if self.token == Token::Local { opencl_type(&Name::new(&self.text[1..])) } else { None };
        let mut ty = self.base_type()?;
        loop {
            let outer = match self.token {
                Token::OpenParen => {
                    self.nested("types", Self::parameter_types).map(|()| Type::Function { result: ty })?
                }
                _ if self.token == Token::Star || self.word == "addrspace" => {
                    let space = self.address_space()?;
                    self.expect(Token::Star)?;
                    object.take().unwrap_or(Type::Pointer(space))
                }
                _ => return Ok(ty),
            };
            ty = self.module.types.intern(outer);
        }
    }

    /// An optional `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if self.eat_word("addrspace") { self.in_parentheses(Self::integer) } else { Ok(0) }
    }

    fn parameter_types(&mut self) -> Result<()> {
        self.expect(Token::OpenParen)?;
        self.each_until(
            Token::CloseParen,
            |parser| {
                if parser.eat(Token::Ellipsis) { Ok(()) } else { parser.ty().map(drop) }
            },
        )
    }

    fn base_type(&mut self) -> Result<TypeId> {
        let ty = match self.token {
            Token::Word => return self.type_by_keyword(),
            Token::Local => return self.named_type().map(|entry| entry.id),
            Token::OpenBrace => self.nested("types", Self::struct_body)?,
            Token::OpenAngle if self.peek() == Token::OpenBrace => self.nested("types", Self::struct_body)?,
            Token::OpenAngle => self.nested("types", Self::vector_type)?,
            Token::OpenBracket => self.nested("types", Self::array_type)?,
            _ => return self.expected("a type"),
        };
        Ok(self.module.types.intern(ty))
    }

    fn type_by_keyword(&mut self) -> Result<TypeId> {
        let ty = match self.word {
            word if let Some(bits) = integer_width(word) => self.module.types.int(bits),
            "void" => TypeId::VOID,
            "half" => TypeId::HALF,
            "float" => TypeId::FLOAT,
            "double" => TypeId::DOUBLE,
            "ptr" => {
                self.advance();
                return Ok(match self.address_space()? {
                    0 => TypeId::POINTER,
                    space => self.module.types.intern(Type::Pointer(space)),
                });
            }
            "target" => {
                self.advance();
                let ty = self.nested("types", |parser| parser.in_parentheses(Self::target_type))?;
                return Ok(self.module.types.intern(ty));
            }
            "metadata" => self.module.types.intern(Type::Metadata),
            word if FOREIGN.contains(&word) => self.module.types.intern(Type::Foreign(word.into())),
            _ => return self.expected("a type"),
        };
        self.advance();
        Ok(ty)
    }

    /// What is between the parentheses of `target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)`.
    fn target_type(&mut self) -> Result<Type> {
        let name = self.string()?;
        let mut numbers = Vec::<u32>::new();
        while self.eat(Token::Comma) {
            match self.token {
                Token::Integer => numbers.push(self.integer()?),
                _ => _ = self.ty()?,
            }
        }
        Ok(match (name.as_str(), &numbers[..]) {
            ("spirv.Image" | "spirv.SignedImage", &[dim, depth, array, multisampled, _, _, access])
                if let Some(dim @ (Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimBuffer)) = Dim::from_u32(dim)
                    && let Some(access) = AccessQualifier::from_u32(access) =>
            {
                let is_multisampled = multisampled != 0;
                Type::Image(Image { dim, is_depth: depth == 1, is_array: array != 0, is_multisampled, access })
            }
            ("spirv.Sampler", _) => Type::Sampler,
            ("spirv.Event", _) => Type::Event,
            ("spirv.Pipe", _) => Type::of_opencl("pipe"),
            ("spirv.Queue", _) => Type::of_opencl("queue"),
            ("spirv.DeviceEvent", _) => Type::of_opencl("clk_event"),
            ("spirv.ReserveId", _) => Type::of_opencl("reserve_id"),
            _ => Type::Foreign(super::excerpt(name.as_bytes()).into()),
        })
    }

    fn named_type(&mut self) -> Result<&mut Entry<TypeId>> {
        let line = self.line();
        let name = self.name(Token::Local)?;
        let new = || Entry { id: self.module.types.add_distinct(Type::Opaque), is_defined: false, line };
        Ok(self.named_types.entry(name).or_insert_with(new))
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Result<()> {
        let name = Name::new(&self.text[1..]);
        let was_named = self.named_types.contains_key(&name);
        let entry = self.named_type()?;
        let id = entry.id;
        if std::mem::replace(&mut entry.is_defined, true) {
            return self.reject(format!("the type {} is defined twice", name.quoted('%')));
        }
        self.expect(Token::Equals)?;
        self.expect_word("type")?;
        if self.token == Token::OpenBrace || self.token == Token::OpenAngle && self.peek() == Token::OpenBrace {
            let body = self.struct_body()?;
            self.module.types.define(id, body);
        } else if !self.eat_word("opaque") {
            // This is only another name for a type, which LLVM takes if nothing has used it yet.
            let id = self.ty()?;
            if was_named {
                return self.reject(format!("the type {} is used before it is defined", name.quoted('%')));
            }
            self.named_types.entry(name).and_modify(|entry| entry.id = id);
        }
        Ok(())
    }

    fn struct_body(&mut self) -> Result<Type> {
        let packed = self.eat(Token::OpenAngle);
        self.expect(Token::OpenBrace)?;
        let members = self.list_until(Token::CloseBrace, Self::ty)?.into();
        if packed {
            self.expect(Token::CloseAngle)?;
        }
        Ok(Type::Struct { members, packed })
    }

    fn array_type(&mut self) -> Result<Type> {
        self.expect(Token::OpenBracket)?;
        let length = self.integer()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(Token::CloseBracket)?;
        Ok(Type::Array { length, element })
    }

    fn vector_type(&mut self) -> Result<Type> {
        self.expect(Token::OpenAngle)?;
        if self.word == "vscale" {
            return crate::unsupported(format!("line {} of the LLVM assembly: a scalable vector", self.line()));
        }
        let lanes = self.integer()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(Token::CloseAngle)?;
        match self.module.types.get(element) {
            _ if lanes == 0 => self.reject("a vector has no lanes"),
            Type::Int(_) | Type::Float(_) | Type::Pointer(_) | Type::Foreign(_) => Ok(Type::Vector { lanes, element }),
            _ => self.reject("the lanes of a vector are neither numbers nor pointers"),
        }
    }
}
