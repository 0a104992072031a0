//! SPIR-V types with their OpenCL C layout, and their flattening into SSA values.
//!
//! The IR has no arrays or structs as values. One of those is the list of its scalar and vector *leaves*, in order,
//! wherever it appears: as a parameter, a result, a phi or an operand. So none needs a temporary variable.

use std::rc::Rc;

use vulclan_ir::{MemType, Space, Type};

use super::limbs::limbs_for;
use super::{Id, malformed};
use crate::{Error, Result};

/// The most leaves that a value may have. Variables are not limited by this.
const MAX_LEAVES: u64 = 1 << 14;

pub enum Shape {
    Value(Type),
    /// The pointee is looked up when it is needed, since a struct may point to itself. An untyped pointer has none.
    Pointer {
        space: Space,
        pointee: Option<Id>,
    },
    Array {
        element: Rc<TypeInfo>,
        length: u64,
    },
    /// `void` is one with no members, and a sampled image one with two.
    Struct(Vec<Rc<TypeInfo>>),
}

pub struct TypeInfo {
    pub shape: Shape,
    pub memory: MemType,
    pub leaf_count: u64,
    /// The width of an integer, or of a vector's, that the IR lacks. The shape is then that of its limbs.
    pub odd_bits: Option<u32>,
    pub depth: usize,
}

/// A member or an element.
pub struct Part<'t> {
    pub ty: &'t Rc<TypeInfo>,
    pub offset: u64,
    pub first_leaf: u64,
}

impl TypeInfo {
    pub fn value(ty: Type) -> TypeInfo {
        TypeInfo { shape: Shape::Value(ty), memory: MemType::Value(ty), leaf_count: 1, odd_bits: None, depth: 1 }
    }

    pub fn integer(bits: u32) -> TypeInfo {
        let (width, count) = limbs_for(bits);
        let limb = || TypeInfo::value(Type::int(width));
        let carrier =
            if count == 1 { limb() } else { TypeInfo::structure((0..count).map(|_| Rc::new(limb())).collect(), false) };
        TypeInfo { odd_bits: (bits != width).then_some(bits), ..carrier }
    }

    pub fn array(element: Rc<TypeInfo>, length: u64) -> TypeInfo {
        TypeInfo {
            memory: MemType::array(element.memory.clone(), length),
            leaf_count: element.leaf_count.saturating_mul(length),
            odd_bits: None,
            depth: element.depth + 1,
            shape: Shape::Array { element, length },
        }
    }

    pub fn structure(members: Vec<Rc<TypeInfo>>, packed: bool) -> TypeInfo {
        TypeInfo {
            memory: MemType::structure(members.iter().map(|member| member.memory.clone()), packed),
            leaf_count: members.iter().map(|member| member.leaf_count).sum(),
            odd_bits: None,
            depth: 1 + members.iter().map(|member| member.depth).max().unwrap_or(0),
            shape: Shape::Struct(members),
        }
    }

    /// The type as one SSA value, if it is a scalar, a vector or a pointer.
    pub fn as_value(&self) -> Option<Type> {
        if let MemType::Value(ty) = self.memory { Some(ty) } else { None }
    }

    pub fn part(&self, index: u64) -> Result<Part<'_>> {
        match (&self.shape, &self.memory) {
            (Shape::Array { element, length }, _) if index < *length => {
                Ok(Part { ty: element, offset: index * element.memory.size(), first_leaf: index * element.leaf_count })
            }
            (Shape::Struct(members), MemType::Struct { fields, .. }) if index < members.len() as u64 => {
                let first_leaf = members[..index as usize].iter().map(|member| member.leaf_count).sum();
                Ok(Part { ty: &members[index as usize], offset: fields[index as usize].offset, first_leaf })
            }
            _ => malformed(format!("a composite has no part {index}")),
        }
    }

    /// The offset and the type of each leaf.
    pub fn leaves(&self) -> Result<Vec<(u64, Type)>> {
        fn collect(ty: &MemType, offset: u64, leaves: &mut Vec<(u64, Type)>) {
            match ty {
                _ if ty.size() == 0 => {}
                MemType::Value(ty) => leaves.push((offset, *ty)),
                MemType::Array { element, length } => {
                    (0..*length).for_each(|index| collect(element, offset + index * element.size(), leaves));
                }
                MemType::Struct { fields, .. } => {
                    fields.iter().for_each(|field| collect(&field.ty, offset + field.offset, leaves))
                }
            }
        }
        if self.leaf_count > MAX_LEAVES {
            return Err(Error::Limit(format!(
                "an array or a struct used as a value has more than {MAX_LEAVES} members"
            )));
        }
        let mut leaves = Vec::new();
        collect(&self.memory, 0, &mut leaves);
        Ok(leaves)
    }

    pub fn leaf_types(&self) -> Result<Vec<Type>> {
        Ok(self.leaves()?.into_iter().map(|(_, ty)| ty).collect())
    }
}
