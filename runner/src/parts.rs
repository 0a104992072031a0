//! Divides a launch into boxes of work-groups that have one shape, and so one pipeline.

use smallvec::SmallVec;
use vulclan_ir::launch::NdRange;

#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// The launch, with the local size in which the box is measured.
    pub range: NdRange,
    pub origin: [u64; 3],
    pub counts: [u64; 3],
}

impl Part {
    pub fn all_of(range: &NdRange) -> impl Iterator<Item = Part> {
        range.regions().map(|(origin, counts)| Part { range: *range, origin, counts })
    }

    pub fn shape(&self) -> [u32; 3] {
        self.range.shape_of(self.origin)
    }

    /// The same work-items in groups of a few standard shapes, for a kernel that cannot observe its group's shape.
    pub fn in_standard_shapes(self) -> SmallVec<[Part; 1]> {
        let along = |parts: SmallVec<[Part; 1]>, dim| parts.into_iter().flat_map(|part| part.quartered(dim)).collect();
        (0..3).fold([self].into(), along)
    }

    /// Fills a partial group with groups of a quarter of the full size, what is left with a quarter of that, and so on.
    fn quartered(self, dim: usize) -> SmallVec<[Part; 1]> {
        let mut size = self.range.local[dim];
        let mut left = self.shape()[dim];
        if left == size || !size.is_power_of_two() {
            return [self].into();
        }
        let mut parts = SmallVec::new();
        while left > 0 {
            size = (size / 4).max(1);
            let mut part = self;
            part.range.local[dim] = size;
            part.origin[dim] = (self.range.global[dim] - u64::from(left)) / u64::from(size);
            part.counts[dim] = (left / size).into();
            parts.extend((left >= size).then_some(part));
            left %= size;
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn standard_parts(global: [u64; 3], local: [u32; 3]) -> Vec<Part> {
        let range = NdRange { dimensions: 3, global, local, offset: [0; 3] };
        Part::all_of(&range).flat_map(Part::in_standard_shapes).collect()
    }

    #[test]
    fn every_work_item_is_in_one_part() {
        for local in [[32, 4, 1], [8, 2, 4], [6, 4, 3]] {
            for global in [[63, 7, 5], [1, 1, 1], [64, 9, 3], [37, 4, 8]] {
                let mut items = Vec::new();
                for part in standard_parts(global, local) {
                    let along = |dim: usize| {
                        let first = part.origin[dim] * u64::from(part.range.local[dim]);
                        first..first + part.counts[dim] * u64::from(part.shape()[dim])
                    };
                    along(0).for_each(|x| along(1).for_each(|y| items.extend(along(2).map(|z| [x, y, z]))));
                }
                assert!(items.iter().all(|item| (0..3).all(|dim| item[dim] < global[dim])));
                assert_eq!(items.len() as u64, global.iter().product::<u64>());
                assert_eq!(BTreeSet::from_iter(&items).len(), items.len());
            }
        }
    }

    #[test]
    fn all_global_sizes_together_take_five_shapes() {
        let parts = (1..1000).flat_map(|global| standard_parts([global, 1, 1], [128, 1, 1]));
        assert_eq!(parts.map(|part| part.shape()[0]).collect::<BTreeSet<_>>(), [1, 2, 8, 32, 128].into());
    }
}
