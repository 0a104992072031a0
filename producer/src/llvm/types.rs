//! LLVM's types, interned. A pointer has an address space and no pointee, whichever way the assembly wrote it.

use std::cell::RefCell;
use std::rc::Rc;

use rspirv::spirv::{AccessQualifier, Dim};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    /// `half`, `float` or `double`, by its width.
    Float(u32),
    /// With its address space.
    Pointer(u32),
    Vector {
        lanes: u32,
        element: TypeId,
    },
    Array {
        length: u64,
        element: TypeId,
    },
    Struct {
        members: Rc<[TypeId]>,
        packed: bool,
    },
    /// A named struct with no body, or none yet.
    Opaque,
    /// It only ever stands in front of a callee, whose own declaration says the rest.
    Function {
        result: TypeId,
    },
    Metadata,
    Image(Image),
    Sampler,
    Event,
    /// A type that can be named but not used, such as `fp128` or a pipe.
    Foreign(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image {
    pub dim: Dim,
    pub is_depth: bool,
    pub is_array: bool,
    pub is_multisampled: bool,
    pub access: AccessQualifier,
}

impl Type {
    /// The type that clang calls `name` in mangled names and in older assembly, such as `image2d_array_ro`.
    pub fn of_opencl(name: &str) -> Type {
        let has = |word: &str| name.split('_').any(|part| part == word);
        let dim = match name.split('_').next() {
            _ if name == "sampler" => return Type::Sampler,
            _ if name == "event" => return Type::Event,
            Some("image1d") if has("buffer") => Dim::DimBuffer,
            Some("image1d") => Dim::Dim1D,
            Some("image2d") => Dim::Dim2D,
            Some("image3d") => Dim::Dim3D,
            Some("pipe") => return Type::Foreign("pipe".into()),
            _ => return Type::Foreign(format!("{name}_t").into()),
        };
        let access = match name.rsplit('_').next() {
            Some("wo") => AccessQualifier::WriteOnly,
            Some("rw") => AccessQualifier::ReadWrite,
            _ => AccessQualifier::ReadOnly,
        };
        Type::Image(Image { dim, is_depth: has("depth"), is_array: has("array"), is_multisampled: has("msaa"), access })
    }
}

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const BOOL: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(2);
    pub const I16: TypeId = TypeId(3);
    pub const I32: TypeId = TypeId(4);
    pub const I64: TypeId = TypeId(5);
    pub const HALF: TypeId = TypeId(6);
    pub const FLOAT: TypeId = TypeId(7);
    pub const DOUBLE: TypeId = TypeId(8);
    /// In the private address space.
    pub const POINTER: TypeId = TypeId(9);
}

/// In the order of the constants of [`TypeId`].
const COMMON: [Type; 10] = [
    Type::Void,
    Type::Int(1),
    Type::Int(8),
    Type::Int(16),
    Type::Int(32),
    Type::Int(64),
    Type::Float(16),
    Type::Float(32),
    Type::Float(64),
    Type::Pointer(0),
];

/// The writer adds types while it reads the module, so this changes behind a shared reference.
pub struct Types {
    all: RefCell<Vec<Type>>,
    ids: RefCell<FxHashMap<Type, TypeId>>,
}

impl Default for Types {
    fn default() -> Types {
        let ids = COMMON.into_iter().zip((0..).map(TypeId)).collect();
        Types { all: RefCell::new(COMMON.into()), ids: RefCell::new(ids) }
    }
}

impl Types {
    pub fn get(&self, id: TypeId) -> Type {
        self.all.borrow()[id.0 as usize].clone()
    }

    pub fn intern(&self, ty: Type) -> TypeId {
        *self.ids.borrow_mut().entry(ty).or_insert_with_key(|ty| self.add_distinct(ty.clone()))
    }

    /// A type that equals no other, as a named struct does.
    pub fn add_distinct(&self, ty: Type) -> TypeId {
        let mut all = self.all.borrow_mut();
        all.push(ty);
        TypeId(all.len() as u32 - 1)
    }

    pub fn define(&self, named: TypeId, body: Type) {
        self.all.borrow_mut()[named.0 as usize] = body;
    }

    pub fn int(&self, bits: u32) -> TypeId {
        match bits {
            8 => TypeId::I8,
            32 => TypeId::I32,
            64 => TypeId::I64,
            _ => self.intern(Type::Int(bits)),
        }
    }

    pub fn vector(&self, lanes: u32, element: TypeId) -> TypeId {
        self.intern(Type::Vector { lanes, element })
    }

    pub fn array(&self, length: u64, element: TypeId) -> TypeId {
        self.intern(Type::Array { length, element })
    }

    pub fn structure(&self, members: &[TypeId], packed: bool) -> TypeId {
        self.intern(Type::Struct { members: members.into(), packed })
    }

    /// The number of lanes, if it is a vector.
    pub fn lanes(&self, id: TypeId) -> Option<u32> {
        if let Type::Vector { lanes, .. } = self.get(id) { Some(lanes) } else { None }
    }

    /// A vector's element, or any other type itself.
    pub fn lane(&self, id: TypeId) -> TypeId {
        if let Type::Vector { element, .. } = self.get(id) { element } else { id }
    }

    /// `lane`, as a vector if `shape` is one.
    pub fn with_lane(&self, shape: TypeId, lane: TypeId) -> TypeId {
        self.lanes(shape).map_or(lane, |lanes| self.vector(lanes, lane))
    }

    /// Integers of the same width and lanes.
    pub fn as_int(&self, id: TypeId) -> TypeId {
        self.with_lane(id, self.int(self.lane_bits(id)))
    }

    /// The width of a number or a pointer, or of a vector's. Any other type has 0.
    pub fn lane_bits(&self, id: TypeId) -> u32 {
        match self.get(self.lane(id)) {
            Type::Int(bits) | Type::Float(bits) => bits,
            Type::Pointer(_) => 64,
            _ => 0,
        }
    }

    pub fn total_bits(&self, id: TypeId) -> u64 {
        u64::from(self.lane_bits(id)) * u64::from(self.lanes(id).unwrap_or(1))
    }

    /// This and the next two also hold for vectors.
    pub fn is_int(&self, id: TypeId) -> bool {
        matches!(self.get(self.lane(id)), Type::Int(_))
    }

    pub fn is_float(&self, id: TypeId) -> bool {
        matches!(self.get(self.lane(id)), Type::Float(_))
    }

    pub fn is_pointer(&self, id: TypeId) -> bool {
        matches!(self.get(self.lane(id)), Type::Pointer(_))
    }

    /// The number of members, elements or lanes, if it has such parts.
    pub fn part_count(&self, id: TypeId) -> Option<u64> {
        match self.get(id) {
            Type::Vector { lanes, .. } => Some(lanes.into()),
            Type::Array { length, .. } => Some(length),
            Type::Struct { members, .. } => Some(members.len() as u64),
            _ => None,
        }
    }

    pub fn part(&self, id: TypeId, index: u64) -> Option<TypeId> {
        match self.get(id) {
            Type::Vector { lanes, element } if index < lanes.into() => Some(element),
            Type::Array { length, element } if index < length => Some(element),
            Type::Struct { members, .. } => members.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    pub fn parts(&self, id: TypeId) -> impl Iterator<Item = TypeId> {
        (0..).map_while(move |index| self.part(id, index))
    }

    /// A short name for messages.
    pub fn describe(&self, id: TypeId) -> String {
        match self.get(id) {
            Type::Void => "void".to_owned(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(16) => "half".to_owned(),
            Type::Float(32) => "float".to_owned(),
            Type::Float(_) => "double".to_owned(),
            Type::Pointer(0) => "ptr".to_owned(),
            Type::Pointer(space) => format!("ptr addrspace({space})"),
            Type::Vector { lanes, element } => format!("<{lanes} x {}>", self.describe(element)),
            Type::Array { length, .. } => format!("an array of {length}"),
            Type::Struct { members, .. } => format!("a struct of {}", members.len()),
            Type::Opaque => "an opaque struct".to_owned(),
            Type::Function { .. } => "a function".to_owned(),
            Type::Metadata => "metadata".to_owned(),
            Type::Image(_) => "an image".to_owned(),
            Type::Sampler => "a sampler".to_owned(),
            Type::Event => "an event".to_owned(),
            Type::Foreign(name) => name.to_string(),
        }
    }
}
