//! The sizes, alignments and offsets that a module's `target datalayout` gives its types.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{MAX_DEPTH, Type, TypeId, Types};
use crate::{Error, Result, malformed, unsupported};

/// What clang has for `spir64`. It applies to a module that states none.
const SPIR64: &str = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";
/// What LLVM assumes of all that a data layout leaves out.
const DEFAULTS: &str = "i1:8-i8:8-i16:16-i32:32-i64:32-f16:16-f32:32-f64:64-v64:64-v128:128";
const POINTER_BYTES: u64 = 8;

#[derive(Clone)]
pub struct Layout {
    /// With the padding that an array would put after it.
    pub size: u64,
    pub align: u64,
    /// Those of a struct's members.
    pub offsets: Rc<[u64]>,
    depth: usize,
}

/// Alignments are in bytes, by the width in bits.
#[derive(Default)]
pub struct DataLayout {
    integers: BTreeMap<u64, u64>,
    floats: BTreeMap<u64, u64>,
    vectors: BTreeMap<u64, u64>,
    pointers: Option<u64>,
    structs: u64,
    known: RefCell<FxHashMap<TypeId, Result<Layout>>>,
}

impl DataLayout {
    pub fn parse(text: Option<&str>) -> Result<DataLayout> {
        let mut layout = DataLayout::default();
        for entry in DEFAULTS.split('-').chain(text.filter(|text| !text.is_empty()).unwrap_or(SPIR64).split('-')) {
            layout.add(entry)?;
        }
        Ok(layout)
    }

    fn add(&mut self, entry: &str) -> Result<()> {
        let field = |index: usize| {
            let digits = entry.get(1..).and_then(|fields| fields.split(':').nth(index));
            let number = digits.and_then(|digits| digits.parse::<u32>().ok());
            number.map_or_else(|| malformed(format!("the data layout has the entry {entry:?}")), |n| Ok(u64::from(n)))
        };
        let align = |index: usize| match field(index)? {
            bits if bits >= 8 && bits.is_power_of_two() => Ok(bits / 8),
            _ => malformed(format!("the data layout has the alignment {entry:?}")),
        };
        match entry.chars().next() {
            Some('E') => return unsupported("a big-endian data layout"),
            Some('i') => _ = self.integers.insert(field(0)?, align(1)?),
            Some('f') => _ = self.floats.insert(field(0)?, align(1)?),
            Some('v') => _ = self.vectors.insert(field(0)?, align(1)?),
            Some('a') if field(1)? != 0 => self.structs = align(1)?,
            Some('p') if field(1)? != 64 => return unsupported("32-bit LLVM assembly (compile for spir64)"),
            Some('p') => self.pointers = Some(align(2)?),
            _ => {}
        }
        Ok(())
    }

    pub fn of(&self, types: &Types, id: TypeId) -> Result<Layout> {
        self.nested(types, id, 0)
    }

    fn nested(&self, types: &Types, id: TypeId, depth: usize) -> Result<Layout> {
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let too_deep = || Error::Limit(format!("types nest more than {MAX_DEPTH} deep"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let layout = self.compute(types, id, depth + 1);
        let layout = layout.and_then(|layout| if layout.depth > MAX_DEPTH { Err(too_deep()) } else { Ok(layout) });
        // A type that was only reached too far down may be fine by itself.
        if layout.is_ok() || depth == 0 {
            self.known.borrow_mut().insert(id, layout.clone());
        }
        layout
    }

    fn compute(&self, types: &Types, id: TypeId, depth: usize) -> Result<Layout> {
        let bits = types.total_bits(id);
        let leaf = |bytes: u64, align: u64| {
            Ok(Layout { size: bytes.next_multiple_of(align), align, offsets: Rc::default(), depth: 1 })
        };
        let listed = |table: &BTreeMap<u64, u64>| {
            let bytes = bits.div_ceil(8);
            leaf(bytes, table.get(&bits).copied().unwrap_or(bytes.next_power_of_two()))
        };
        match types.get(id) {
            Type::Int(_) => {
                // An integer that is not listed is aligned as the next wider one, or else as the widest.
                let nearest = self.integers.range(bits..).next().or(self.integers.last_key_value());
                leaf(bits.div_ceil(8), nearest.map_or(1, |(_, &align)| align))
            }
            Type::Float(_) => listed(&self.floats),
            Type::Vector { element, .. } => self.nested(types, element, depth).and_then(|_| listed(&self.vectors)),
            Type::Pointer(_) | Type::Image(_) | Type::Sampler | Type::Event => {
                leaf(POINTER_BYTES, self.pointers.unwrap_or(POINTER_BYTES))
            }
            Type::Array { length, element } => {
                let element = self.nested(types, element, depth)?;
                let size = bounded(element.size.checked_mul(length))?;
                Ok(Layout { size, align: element.align, offsets: Rc::default(), depth: element.depth + 1 })
            }
            Type::Struct { members, packed } => self.structure(types, &members, packed, depth),
            Type::Foreign(name) => unsupported(format!("the type `{name}`")),
            Type::Void | Type::Opaque | Type::Function { .. } | Type::Metadata => {
                malformed(format!("{} is used as a type with a size", types.describe(id)))
            }
        }
    }

    fn structure(&self, types: &Types, members: &[TypeId], packed: bool, depth: usize) -> Result<Layout> {
        let mut offsets = Vec::with_capacity(members.len());
        let mut size = 0u64;
        let mut align = 1;
        let mut deepest = 0;
        for &member in members {
            let member = self.nested(types, member, depth)?;
            let member_align = if packed { 1 } else { member.align };
            let offset = size.next_multiple_of(member_align);
            offsets.push(offset);
            size = bounded(offset.checked_add(member.size))?;
            align = align.max(member_align);
            deepest = deepest.max(member.depth);
        }
        if !packed {
            align = align.max(self.structs);
        }
        Ok(Layout { size: size.next_multiple_of(align), align, offsets: offsets.into(), depth: deepest + 1 })
    }
}

/// Leaves room to round a size up.
fn bounded(size: Option<u64>) -> Result<u64> {
    size.filter(|&size| size < 1 << 62).ok_or_else(|| Error::Limit("a type is larger than 2^62 bytes".to_owned()))
}
