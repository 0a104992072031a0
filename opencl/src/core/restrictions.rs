//! What a launch may not do to memory, by its flags, its sub-buffers and what the host has mapped.

use std::ops::Range;

use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY, cl_mem_flags};
use rangemap::RangeSet;
use vulclan_runtime::Restriction;

use super::{Context, Memory, lock};
use crate::abi::object::Ref;
use crate::check::Restricted;

/// Keeps kernels from some addresses, from the enqueueing of a map to that of its unmap.
pub struct MappedRange {
    context: Ref<Context>,
    restricted: Restricted,
}

impl MappedRange {
    pub fn new(context: &Ref<Context>, addresses: Range<u64>, host_writes: bool) -> MappedRange {
        let restricted =
            (addresses, if host_writes { Restriction::MappedForWriting } else { Restriction::MappedForReading });
        lock(&context.followed.mapped).push(restricted.clone());
        MappedRange { context: context.clone(), restricted }
    }
}

impl Drop for MappedRange {
    fn drop(&mut self) {
        lock(&self.context.followed.mapped).extract_if(.., |other| *other == self.restricted).next();
    }
}

fn restriction_of(flags: cl_mem_flags) -> Option<Restriction> {
    match flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) {
        CL_MEM_READ_ONLY => Some(Restriction::ReadOnly),
        CL_MEM_WRITE_ONLY => Some(Restriction::WriteOnly),
        _ => None,
    }
}

/// For a launch that is enqueued now, with these memory objects among its arguments.
pub fn restrictions_on(context: &Context, arguments: &[Ref<Memory>]) -> Vec<Restricted> {
    let mut given: Vec<_> = arguments
        .iter()
        .filter_map(|memory| Some((memory.buffer().ok()?.addresses(), restriction_of(memory.flags))))
        .collect();
    let svm_flags = lock(&context.allocations).svm_flags();
    given
        .extend(svm_flags.into_iter().filter_map(|(addresses, flags)| Some((addresses, Some(restriction_of(flags)?)))));
    // An address does not tell which of two objects that overlap it was reached through.
    let holds_for_all = |(own, restriction): &Restricted| {
        given.iter().all(|(other, by_other)| {
            other.end <= own.start || own.end <= other.start || *by_other == Some(*restriction)
        })
    };
    let by_flags = given.iter().filter_map(|(addresses, restriction)| Some((addresses.clone(), (*restriction)?)));
    let mut restrictions: Vec<Restricted> = by_flags.filter(holds_for_all).collect();
    restrictions.extend(lock(&context.followed.mapped).iter().cloned());
    restrictions
        .extend(around_sub_buffers(context, arguments).into_iter().map(|addresses| (addresses, Restriction::Outside)));
    restrictions
}

/// The parts of the arguments' parents that no argument covers, and that no stored pointer may reach.
fn around_sub_buffers(context: &Context, arguments: &[Ref<Memory>]) -> RangeSet<u64> {
    let buffers = || arguments.iter().filter_map(|memory| memory.buffer().ok());
    let mut around: RangeSet<u64> = buffers().map(|buffer| buffer.whole().addresses()).collect();
    buffers().for_each(|buffer| around.remove(buffer.addresses()));
    lock(&context.allocations).buffers().for_each(|buffer| around.remove(buffer.whole().addresses()));
    around
}
