//! Samplers.

use vulclan_runtime::{Addressing, Filter};

use super::prelude::*;
use crate::core::{Context, Sampler};

fn new(context: Ref<Context>, [normalized, addressing, filter]: [u64; 3], properties: Vec<u64>) -> Created {
    require(context.device.has_images(), CL_INVALID_OPERATION)?;
    let position = |value: u64, first: u32| value.wrapping_sub(first.into()) as usize;
    let inner = vulclan_runtime::Sampler {
        normalized: *[false, true].get(position(normalized, CL_FALSE)).ok_or(CL_INVALID_VALUE)?,
        addressing: *Addressing::ALL.get(position(addressing, CL_ADDRESS_NONE)).ok_or(CL_INVALID_VALUE)?,
        filter: *[Filter::Nearest, Filter::Linear].get(position(filter, CL_FILTER_NEAREST)).ok_or(CL_INVALID_VALUE)?,
    };
    Ok(Object::new(Sampler { context, inner, properties }).retain())
}

pub fn create(context: Handle<Context>, normalized: bool, addressing: u32, filter: u32) -> Created {
    new(context.get()?, [normalized.into(), addressing.into(), filter.into()], Vec::new())
}

pub fn create_with_properties(context: Handle<Context>, properties: In<u64>) -> Created {
    let context = context.get()?;
    let properties = properties.properties();
    let mut given = [None; 3];
    for &[name, value] in properties.as_chunks().0 {
        let place = given.get_mut(name.wrapping_sub(CL_SAMPLER_NORMALIZED_COORDS.into()) as usize);
        require(place.is_some_and(|place| place.replace(value).is_none()), CL_INVALID_VALUE)?;
    }
    let defaults = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
    new(context, std::array::from_fn(|index| given[index].unwrap_or(defaults[index].into())), properties)
}

pub fn info(sampler: Handle<Sampler>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let sampler = sampler.get()?;
    let addressing = Addressing::ALL.iter().position(|&mode| mode == sampler.inner.addressing).unwrap_or(0);
    let info = match name {
        CL_SAMPLER_REFERENCE_COUNT => Info::uint(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => Info::object(&sampler.context),
        CL_SAMPLER_NORMALIZED_COORDS => Info::bool(sampler.inner.normalized),
        CL_SAMPLER_ADDRESSING_MODE => Info::uint(CL_ADDRESS_NONE + addressing as u32),
        CL_SAMPLER_FILTER_MODE => Info::uint(CL_FILTER_NEAREST + sampler.inner.filter as u32),
        CL_SAMPLER_PROPERTIES => Info::list(&sampler.properties),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}
