//! Which of a device's memory types suit each purpose.

use ash::vk::{self, MemoryPropertyFlags as Flags};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A program's buffer. On unified memory the host reaches it too.
    Kernel,
    /// A small buffer of a program, in the part of a discrete GPU's memory that the host can write to with no submit.
    Window,
    Image,
    /// The host reads and writes it, and the device copies to and from it.
    Pinned,
    /// The device copies to it and the host reads it, which is very slow unless it is cached.
    Download,
    /// The host writes a little, and every work-item reads it.
    Mailbox,
}

const MAPPED: Flags = Flags::from_raw(Flags::HOST_VISIBLE.as_raw() | Flags::HOST_COHERENT.as_raw());
/// Types with any other flag are slow, or need a feature.
const ORDINARY: Flags = Flags::from_raw(MAPPED.as_raw() | Flags::DEVICE_LOCAL.as_raw() | Flags::HOST_CACHED.as_raw());

pub(crate) struct Types {
    flags: Vec<Flags>,
    is_staged: bool,
}

impl Types {
    pub fn new(types: &[vk::MemoryType], is_staged: bool) -> Types {
        Types { flags: types.iter().map(|ty| ty.property_flags).collect(), is_staged }
    }

    pub fn flags(&self, index: u32) -> Flags {
        self.flags[index as usize]
    }

    pub fn has_window(&self) -> bool {
        self.is_staged && !self.ranked(Purpose::Window, u32::MAX).is_empty()
    }

    /// Whether the best type for this purpose is quick for the host to read.
    pub fn is_cached(&self, purpose: Purpose) -> bool {
        self.ranked(purpose, u32::MAX).first().is_some_and(|&index| self.flags(index).contains(Flags::HOST_CACHED))
    }

    /// The indices of the types that will do, among those whose bits are `allowed`, with the best first.
    pub fn ranked(&self, purpose: Purpose, allowed: u32) -> Vec<u32> {
        let rank = |index: u32| {
            let flags = self.flags(index);
            let local = flags.contains(Flags::DEVICE_LOCAL);
            let visible = flags.contains(Flags::HOST_VISIBLE);
            let cached = flags.contains(Flags::HOST_CACHED);
            let mapped = flags.contains(MAPPED);
            let (is_possible, wishes) = match purpose {
                // System memory would work, and be slower than the vendor's driver by two orders of magnitude.
                Purpose::Kernel | Purpose::Image if self.is_staged => (local, [!visible, true, true]),
                Purpose::Kernel => (mapped, [local, cached, true]),
                Purpose::Window => (self.is_staged && local && mapped && !cached, [true; 3]),
                Purpose::Image => (true, [local, !visible, true]),
                Purpose::Pinned => (mapped, [cached, !local, true]),
                Purpose::Download => (visible, [cached, mapped, !local]),
                Purpose::Mailbox => (mapped, [local, cached, true]),
            };
            (is_possible && ORDINARY.contains(flags) && allowed >> index & 1 != 0).then_some(wishes)
        };
        let mut indices: Vec<u32> = (0..self.flags.len() as u32).filter(|&index| rank(index).is_some()).collect();
        indices.sort_by_key(|&index| std::cmp::Reverse(rank(index)));
        indices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranks(flags: &[Flags], is_staged: bool) -> [Vec<u32>; 4] {
        let types = Types { flags: flags.to_vec(), is_staged };
        [Purpose::Kernel, Purpose::Pinned, Purpose::Download, Purpose::Mailbox]
            .map(|purpose| types.ranked(purpose, u32::MAX))
    }

    #[test]
    fn a_discrete_gpu_never_keeps_buffers_in_system_memory() {
        let local = Flags::DEVICE_LOCAL;
        let flags = [MAPPED, local | MAPPED, local, MAPPED | Flags::HOST_CACHED, local | Flags::DEVICE_COHERENT_AMD];
        assert_eq!(ranks(&flags, true), [vec![2, 1], vec![3, 0, 1], vec![3, 0, 1], vec![1, 3, 0]]);
    }

    #[test]
    fn reading_back_takes_cached_memory_even_if_it_is_not_coherent() {
        let flags = [Flags::DEVICE_LOCAL | MAPPED, Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_CACHED];
        assert_eq!(ranks(&flags, false), [vec![0], vec![0], vec![1, 0], vec![0]]);
    }
}
