//! The objects that a launch can address, and the bounds check.

use rustc_hash::FxHashMap;
use vulclan_ir::little_endian;

use crate::FaultKind;
use crate::notes::{Note, Notes};

/// How long an object lives, and who shares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Launch,
    ReadOnly,
    Group,
    /// Every work-item has its own copy, at the same address.
    Item,
}

pub struct Object {
    /// For messages.
    pub name: String,
    pub address: u64,
    pub size: u64,
    pub sharing: Sharing,
    pub bytes: Vec<u8>,
    pub notes: Notes,
}

/// Bytes that passed the bounds check.
#[derive(Clone, Copy)]
pub struct Span {
    pub object: usize,
    pub start: usize,
    pub size: usize,
}

/// An access that failed the bounds check.
pub struct Refusal {
    address: u64,
    /// There may be no such object.
    object: usize,
    size: u64,
    writes: bool,
}

/// Which object a pointer was derived from: its index plus one, or 0 if that is not known.
pub type Provenance = u64;

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    /// Addresses and indices, sorted.
    by_address: Vec<(u64, usize)>,
    /// Stored pointers that were outside their object, whose address would lead to the wrong one.
    strays: FxHashMap<u64, Provenance>,
}

impl Memory {
    /// Adds a zeroed object.
    pub fn add(&mut self, name: String, address: u64, size: u64, sharing: Sharing, copies: usize) -> Provenance {
        let bytes = vec![0; size.next_multiple_of(4) as usize * copies];
        let notes = Notes::new(bytes.len());
        let place = self.by_address.partition_point(|&(other, _)| other <= address);
        self.by_address.insert(place, (address, self.objects.len()));
        self.objects.push(Object { name, address, size, sharing, bytes, notes });
        self.objects.len() as Provenance
    }

    /// The object that holds `address` or ends at it.
    pub fn locate(&self, address: u64) -> Provenance {
        let below = self.by_address[..self.by_address.partition_point(|&(start, _)| start <= address)].last();
        let holder = below.filter(|&&(start, index)| address - start <= self.objects[index].size);
        holder.map_or(0, |&(_, index)| index as Provenance + 1)
    }

    pub fn note_stored_pointer(&mut self, address: u64, provenance: Provenance) {
        let located = self.locate(address);
        if provenance != 0 && provenance != located {
            self.strays.insert(address, if located == 0 { provenance } else { 0 });
        }
    }

    pub fn provenance_of_loaded(&self, address: u64) -> Provenance {
        self.strays.get(&address).copied().unwrap_or_else(|| self.locate(address))
    }

    /// Checks an access by the work-item in column `lane`. `provenance` is absent for lowered code, which may touch
    /// the whole of an object's last word.
    #[inline]
    pub fn check(
        &self,
        address: u64,
        provenance: Option<Provenance>,
        size: u64,
        lane: usize,
        writes: bool,
    ) -> Result<Span, Refusal> {
        let known = provenance.filter(|&known| known != 0).unwrap_or_else(|| self.locate(address));
        let index = (known as usize).wrapping_sub(1);
        if let Some(object) = self.objects.get(index) {
            let offset = address.wrapping_sub(object.address);
            let stride = object.size.next_multiple_of(4);
            let limit = if provenance.is_some() { object.size } else { stride };
            if offset <= limit && size <= limit - offset && !(writes && object.sharing == Sharing::ReadOnly) {
                let copy = if object.sharing == Sharing::Item { lane as u64 * stride } else { 0 };
                return Ok(Span { object: index, start: (copy + offset) as usize, size: size as usize });
            }
        }
        Err(Refusal { address, object: index, size, writes })
    }

    pub fn kind_of(&self, refusal: &Refusal) -> FaultKind {
        let is_constant = self.objects.get(refusal.object).is_some_and(|object| object.sharing == Sharing::ReadOnly);
        if refusal.writes && is_constant { FaultKind::WrongAccess } else { FaultKind::OutOfBounds }
    }

    pub fn describe(&self, &Refusal { address, object: index, size, writes }: &Refusal) -> String {
        let access =
            format!("{} {size} byte{}", if writes { "writes" } else { "reads" }, if size == 1 { "" } else { "s" });
        match self.objects.get(index) {
            None if address < 4096 => format!("{access} through a null pointer"),
            None => format!("{access} out of bounds, at address {address:#x}, which is in no buffer"),
            Some(object) if writes && object.sharing == Sharing::ReadOnly => {
                format!("{access} to {}, which is constant", object.name)
            }
            Some(Object { name, address: start, size, .. }) => {
                let offset = address.wrapping_sub(*start) as i64;
                format!("{access} out of bounds, at offset {offset} of {name}, which has {size} bytes")
            }
        }
    }

    /// Clears local and private memory for a new work-group.
    pub fn start_group(&mut self, take_notes: bool) {
        for object in self.objects.iter_mut().filter(|object| matches!(object.sharing, Sharing::Group | Sharing::Item))
        {
            object.bytes.fill(0);
            if take_notes {
                object.notes.set(0, object.bytes.len(), Note::UNINITIALIZED);
            }
        }
    }
}

impl Object {
    #[inline]
    pub fn read(&self, start: usize, size: usize) -> u64 {
        match self.bytes[start..start + size] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => little_endian(bytes),
        }
    }

    #[inline]
    pub fn write(&mut self, start: usize, size: usize, bits: u64) {
        match size {
            4 => self.bytes[start..start + 4].copy_from_slice(&(bits as u32).to_le_bytes()),
            _ => self.bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]),
        }
    }
}
