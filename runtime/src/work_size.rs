//! The work-items of a launch: checking the sizes, and choosing a work-group where none is given.

use vulclan_ir::interface::KernelInterface;
use vulclan_ir::launch::NdRange;

use crate::{Device, Error, ErrorKind, Result};

/// Enough to fill the lanes of any device, and small enough for kernels that need many registers.
const PREFERRED_GROUP_SIZE: u64 = 128;
/// The longest row of a work-group with several dimensions.
const PREFERRED_ROW: u64 = 32;
/// Rows of a multiple of this many work-items run much faster, even where they are less than a sub-group.
const ROW_UNIT: u64 = 8;

/// How many work-items run, in one to three dimensions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkSize {
    global: Vec<u64>,
    local: Option<Vec<u64>>,
    offset: Option<Vec<u64>>,
    /// Whether `global` counts work-groups.
    is_in_groups: bool,
}

fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::new(ErrorKind::InvalidWorkSize, problem))
}

fn show(sizes: &[u64]) -> String {
    sizes.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

impl WorkSize {
    /// The work-group is the one that the kernel requires, or else vulclan chooses it.
    pub fn new(global: &[u64]) -> WorkSize {
        WorkSize { global: global.to_vec(), local: None, offset: None, is_in_groups: false }
    }

    /// A number of work-groups, as a shader is dispatched. Each has the size that the kernel requires, or that
    /// [`WorkSize::local`] gives.
    pub fn groups(counts: &[u64]) -> WorkSize {
        WorkSize { is_in_groups: true, ..WorkSize::new(counts) }
    }

    /// The same launch, counted in work-items.
    fn in_items(&self, kernel: &KernelInterface) -> Result<WorkSize> {
        let required = kernel.required_work_group_size.map(|size| {
            let used = size.iter().rposition(|&length| length > 1).map_or(0, |last| last + 1);
            size.into_iter().map(u64::from).take(used.max(self.global.len())).collect()
        });
        let Some(local): Option<Vec<u64>> = self.local.clone().or(required) else {
            return invalid("a number of work-groups needs a local size, since the kernel requires none".into());
        };
        let at = |sizes: &[u64], dim: usize| sizes.get(dim).copied().unwrap_or(1);
        let items =
            (0..local.len().max(self.global.len())).map(|dim| at(&self.global, dim).checked_mul(at(&local, dim)));
        match items.collect() {
            Some(global) => Ok(WorkSize { global, is_in_groups: false, ..self.clone() }),
            None => invalid(format!("the IDs of {} work-groups do not fit in 64 bits", show(&self.global))),
        }
    }

    /// Sets the work-group's size, which before OpenCL C 2.0 must divide the global size.
    pub fn local(self, local: &[u64]) -> WorkSize {
        WorkSize { local: Some(local.to_vec()), ..self }
    }

    /// Sets the first global ID.
    pub fn offset(self, offset: &[u64]) -> WorkSize {
        WorkSize { offset: Some(offset.to_vec()), ..self }
    }

    pub(crate) fn resolve(&self, kernel: &KernelInterface, device: &Device) -> Result<NdRange> {
        if self.is_in_groups && !self.global.is_empty() {
            return self.in_items(kernel)?.resolve(kernel, device);
        }
        let max_group_size = device.properties().limits.group_size_of(kernel).into();
        let dimensions = self.global.len();
        if !(1..=3).contains(&dimensions) {
            return invalid(format!("a launch has 1 to 3 dimensions, not {dimensions}"));
        }
        let padded = |what: &str, sizes: &[u64], unused: u64| match sizes.len() {
            length if length == dimensions => Ok(std::array::from_fn(|dim| sizes.get(dim).copied().unwrap_or(unused))),
            length => invalid(format!("the global size has {dimensions} dimension(s), and the {what} has {length}")),
        };
        let global: [u64; 3] = padded("global size", &self.global, 1)?;
        let offset = self.offset.as_ref().map_or(Ok([0; 3]), |offset| padded("offset", offset, 0))?;
        let required = kernel.required_work_group_size.map(|size| size.map(u64::from));
        let given = self.local.as_ref().map(|local| padded("local size", local, 1)).transpose()?;
        let room = Room {
            group_size: PREFERRED_GROUP_SIZE.min(max_group_size),
            subgroup_size: device.properties().limits.subgroup_size.max(1).into(),
        };
        let local = given.or(required).unwrap_or_else(|| room.choose_local(global, kernel));
        let global_text = show(&self.global);
        let local_text = show(if given.is_some() { &local[..dimensions] } else { &local });
        let product = |sizes: [u64; 3]| sizes.into_iter().try_fold(1u64, u64::checked_mul);

        if global.contains(&0) || local.contains(&0) {
            return invalid("a work size cannot be 0".into());
        }
        if let Some(required) = required.filter(|&required| required != local) {
            return invalid(format!("it requires a work-group of {}, not {local_text}", show(&required)));
        }
        if product(local).is_none_or(|size| size > max_group_size) {
            let problem =
                format!("a work-group of {local_text} is past the device's limit of {max_group_size} work-items");
            return Err(Error::new(ErrorKind::WorkGroupTooLarge, problem));
        }
        if given.or(required).is_some()
            && !kernel.allows_partial_groups
            && (0..3).any(|dim| !global[dim].is_multiple_of(local[dim]))
        {
            return invalid(format!("the global size {global_text} is not a multiple of the local size {local_text}"));
        }
        if product(global).is_none() || (0..3).any(|dim| global[dim].checked_add(offset[dim]).is_none()) {
            return invalid(format!("the IDs of a global size of {global_text} do not fit in 64 bits"));
        }
        Ok(NdRange { dimensions: dimensions as u32, global, local: local.map(|size| size as u32), offset })
    }
}

/// The work-items that a launch of `kernel` would have.
pub fn resolve_work_size(size: &WorkSize, kernel: &KernelInterface, device: &Device) -> Result<NdRange> {
    size.resolve(kernel, device)
}

/// What a work-group that vulclan chooses should fill.
#[derive(Clone, Copy)]
struct Room {
    group_size: u64,
    subgroup_size: u64,
}

impl Room {
    /// A shape that divides the global size, unless none fills the device well and partial groups are possible.
    fn choose_local(self, global: [u64; 3], kernel: &KernelInterface) -> [u64; 3] {
        // Each shape needs a pipeline, so a kernel that cannot observe its group's shape is given only powers of two.
        let is_free = kernel.ignores_groups();
        let dividing =
            self.shape(global, |dim, size| (!is_free || size.is_power_of_two()) && global[dim].is_multiple_of(size));
        let size: u64 = dividing.iter().product();
        let is_good = dividing == global || size * 2 >= self.group_size && size.is_multiple_of(self.subgroup_size);
        if is_good || !(is_free || kernel.allows_partial_groups) {
            return dividing;
        }
        self.shape(global, |dim, size| size.is_power_of_two() && size / 2 < global[dim])
    }

    /// Takes the best of the allowed sizes along each dimension in turn.
    fn shape(self, global: [u64; 3], is_allowed: impl Fn(usize, u64) -> bool) -> [u64; 3] {
        let mut taken = 1;
        std::array::from_fn(|dim| {
            let is_last = global[dim + 1..].iter().all(|&size| size == 1);
            let room = self.group_size / taken;
            let limit = if is_last { room } else { room.min(PREFERRED_ROW) };
            let unit = if is_last { self.subgroup_size } else { ROW_UNIT };
            let worth = |&size: &u64| if (taken * size).is_multiple_of(unit) { size * 2 } else { size };
            let size = (1..=limit).filter(|&size| is_allowed(dim, size)).max_by_key(worth).unwrap_or(1);
            taken *= size;
            size
        })
    }
}

#[cfg(test)]
mod tests {
    use vulclan_ir::usage::Usage;

    use super::*;

    /// For a kernel that needs uniform groups, one that allows partial ones, and one that cannot tell.
    fn choices(global: [u64; 3], subgroup_size: u64) -> [[u64; 3]; 3] {
        let uniform = KernelInterface::default();
        let partial = KernelInterface { allows_partial_groups: true, ..uniform.clone() };
        let usage = Some(Usage { ignores_groups: true, ..Usage::default() });
        let free = KernelInterface { usage, ..uniform.clone() };
        [uniform, partial, free].map(|kernel| Room { group_size: 128, subgroup_size }.choose_local(global, &kernel))
    }

    #[test]
    fn a_group_is_whole_sub_groups_where_it_can_be() {
        let rows = |global, subgroup_size| choices([global, 1, 1], subgroup_size).map(|shape| shape[0]);
        assert_eq!(rows(1 << 20, 64), [128, 128, 128]);
        assert_eq!(rows(96 * 2 * 101, 64), [64, 64, 64]);
        assert_eq!(rows(96 * 131, 32), [96, 96, 128]);
        assert_eq!(rows(1000, 64), [125, 128, 128]);
        assert_eq!(rows(1000003, 8), [1, 128, 128]);
        assert_eq!(rows(10, 64), [10, 10, 16]);
        assert_eq!(choices([1920, 1080, 1], 64), [[32, 4, 1]; 3]);
        assert_eq!(choices([1009, 1013, 1], 64), [[1, 1, 1], [32, 4, 1], [32, 4, 1]]);
        assert_eq!(choices([3, 1013, 1], 64), [[3, 1, 1], [4, 32, 1], [4, 32, 1]]);
    }
}
