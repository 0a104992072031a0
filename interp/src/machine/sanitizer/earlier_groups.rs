//! What the work-groups that have ended did to each word of a buffer.
//!
//! Nothing within such a group matters any more, so eight bytes say enough of an access. A word keeps two. The system
//! gives memory to a table's pages as they are written, and most words never need their second access.

use crate::sites::Site;

const LANE_BITS: u32 = 11;
const SITE_BITS: u32 = 14;

#[derive(Clone, Copy)]
pub struct EarlierAccess {
    /// Its place among all groups.
    pub group: u32,
    pub lane: u16,
    pub site: Site,
    /// A bit for each. With none, there was no access.
    pub bytes: u8,
    pub wrote: bool,
    pub changed: bool,
    /// Its group went on to an atomic.
    pub is_signalled: bool,
}

impl EarlierAccess {
    fn pack(self) -> u64 {
        let site = if self.site.0 >> SITE_BITS == 0 { self.site.0 } else { 0 };
        let lane = u32::from(self.lane) % (1 << LANE_BITS);
        let flags = u32::from(self.wrote) | u32::from(self.changed) << 1 | u32::from(self.is_signalled) << 2;
        u64::from(self.group) << 32 | u64::from(((site << LANE_BITS | lane) << 3 | flags) << 4 | u32::from(self.bytes))
    }

    fn unpack(packed: u64) -> EarlierAccess {
        EarlierAccess {
            group: (packed >> 32) as u32,
            site: Site(packed as u32 >> (7 + LANE_BITS)),
            lane: (packed >> 7) as u16 % (1 << LANE_BITS),
            is_signalled: packed >> 6 & 1 == 1,
            changed: packed >> 5 & 1 == 1,
            wrote: packed >> 4 & 1 == 1,
            bytes: packed as u8 & 15,
        }
    }
}

pub struct EarlierGroups {
    words: usize,
    /// Each is empty until it is needed.
    tables: [Vec<u64>; 2],
}

impl EarlierGroups {
    pub fn new(words: usize) -> EarlierGroups {
        EarlierGroups { words, tables: Default::default() }
    }

    #[inline]
    pub fn at(&self, word: usize) -> impl Iterator<Item = EarlierAccess> {
        let packed = self.tables.iter().filter_map(move |table| table.get(word).copied());
        packed.map(EarlierAccess::unpack).filter(|access| access.bytes != 0)
    }

    pub fn forget_changes(&mut self, word: usize, bytes: u8) {
        for packed in self.tables.iter_mut().filter_map(|table| table.get_mut(word)) {
            if EarlierAccess::unpack(*packed).changed {
                *packed &= !u64::from(bytes);
            }
        }
    }

    /// Keeps the accesses that a later one is most likely to race with: changes before reads, and for each byte only one.
    /// Fails with the bytes that it could not have.
    pub fn add(&mut self, word: usize, new: &[EarlierAccess]) -> Result<(), u64> {
        let mut kept = [0; 2];
        let mut count = 0;
        let mut covered = 0;
        for changed in [true, false] {
            for access in new.iter().copied().chain(self.at(word)).filter(|access| access.changed == changed) {
                if access.bytes & !covered != 0 && count < kept.len() {
                    covered |= access.bytes;
                    kept[count] = access.pack();
                    count += 1;
                }
            }
        }
        for (table, packed) in self.tables.iter_mut().zip(kept) {
            if table.get(word).copied().unwrap_or(0) != packed {
                if table.is_empty() {
                    *table = bytemuck::try_zeroed_vec(self.words).or(Err(self.words as u64 * 8))?;
                }
                table[word] = packed;
            }
        }
        Ok(())
    }
}
