//! Turns OpenCL's image ops into fetches and stores of single texels, through descriptors.
//!
//! Addressing and filtering are computed in the kernel. Vulkan's own samplers cannot serve: they filter with as few as
//! four bits of weight, need not filter 32-bit floats, and take unnormalized coordinates only on plain 1D and 2D images.
//!
//! The format is known only at run time. An integer image is unsigned on the device and its channels are in the order of
//! memory, so the rest of the conversion is done here too.

mod channels;
mod sampling;
mod texels;

use vulclan_ir::image::ImageKind;
use vulclan_ir::interface::{ArgumentKind, Descriptor, ImageParameter, KernelInterface};
use vulclan_ir::ops::ImageProperty;
use vulclan_ir::{Assumptions, Builder, Edge, Function, Instruction, Op, Terminator, Type, Value, Values};

use crate::util::edit::replace_at_entry;
use channels::Order;
use texels::Image;

/// `func` is the kernel, with no calls left. Afterwards no value is an image or a sampler.
///
/// A 2D image that is assumed to lie in a buffer becomes a buffer image.
pub fn lower_images(func: &mut Function, interface: &mut KernelInterface, assumed: &Assumptions) {
    let is_opaque = |ty: Type| ty == Type::IMAGE || ty == Type::SAMPLER;
    if !func.values().any(|value| is_opaque(func.ty(value))) {
        return;
    }
    let plain = |ty: Type| if is_opaque(ty) { Type::I64 } else { ty };
    func.map_types(plain);
    func.signature.params.iter_mut().for_each(|ty| *ty = plain(*ty));

    // An image becomes the index of its argument.
    let params = func.params().to_vec();
    let is_image = |index: usize| interface.arguments[index].kind == ArgumentKind::Image;
    let indices: Vec<usize> = (0..params.len()).filter(|&index| is_image(index)).collect();
    let mut next = indices.iter();
    replace_at_entry(func, &indices.iter().map(|&index| params[index]).collect::<Values>(), |b, _| {
        b.constant(Type::I64, *next.next().expect("there is an index for each value") as u64)
    });

    let declared: Vec<Option<ImageParameter>> = interface.arguments.iter().map(|argument| argument.image).collect();
    let images = interface.arguments.iter_mut().filter_map(|argument| argument.image.as_mut());
    for (position, image) in (0..u64::BITS).zip(images.filter(|image| image.kind == ImageKind::Image2d)) {
        if assumed.images_in_buffers >> position & 1 == 1 {
            image.kind = ImageKind::Image1dBuffer;
        }
    }

    func.rewrite(|b, inst| {
        if !matches!(inst.op, Op::ImageQuery | Op::ImageRead | Op::ImageWrite) {
            return None;
        }
        let fits = |image: ImageParameter| match inst.op {
            Op::ImageRead => inst.image_kind() == Some(image.kind) && image.access().reads,
            Op::ImageWrite => inst.image_kind() == Some(image.kind) && image.access().writes,
            _ => true,
        };
        let known = b.as_constant(inst.args[0]);
        let mut candidates = indices.clone();
        candidates
            .retain(|&index| known.is_none_or(|known| known == index as u64) && declared[index].is_some_and(fits));
        Some(on_any_of(b, inst, &candidates, interface, assumed))
    });
}

/// OpenCL C cannot choose between images, but an optimiser can merge two calls that differ in no other way.
fn on_any_of(
    b: &Builder,
    inst: &Instruction,
    arguments: &[usize],
    interface: &mut KernelInterface,
    assumed: &Assumptions,
) -> Values {
    let types = b.func().types(&inst.results);
    let Some((&last, others)) = arguments.split_last() else {
        return types.iter().map(|&ty| b.constant(ty, 0)).collect();
    };
    if others.is_empty() {
        return on_argument(b, inst, last, interface, assumed).into_iter().collect();
    }
    let join = b.add_block(&types);
    for &argument in arguments {
        let next = (argument != last).then(|| {
            let this = b.add_block(&[]);
            let next = b.add_block(&[]);
            b.terminate(Terminator::branch(b.ieq(inst.args[0], argument as u64), this, next));
            b.switch_to(this);
            next
        });
        let result = on_argument(b, inst, argument, interface, assumed);
        b.terminate(Terminator::jump(Edge::new(join, result.as_slice())));
        b.switch_to(next.unwrap_or(join));
    }
    b.params(join)
}

fn on_argument(
    b: &Builder,
    inst: &Instruction,
    argument: usize,
    interface: &mut KernelInterface,
    assumed: &Assumptions,
) -> Option<Value> {
    let slot = interface.arguments[argument].offset / 8;
    let field = |slot: u32, shift: u32| b.u2u(32, b.ushr(b.load_argument(slot), shift));
    let size = [field(slot, 0), field(slot, 32), field(slot + 1, 0)];
    let order = b.iand(field(slot + 1, 32), 0xffff);
    let channel_type = field(slot + 1, 48);
    if let Some(property) = inst.image_property() {
        return Some(match property {
            ImageProperty::Order => order,
            ImageProperty::Type => channel_type,
            axis => size[axis as usize],
        });
    }

    let is_float = b.ty(inst.results.first().copied().unwrap_or(inst.args[2])).is_float();
    let descriptor = Descriptor { argument: argument as u32, is_float };
    let binding = interface.descriptors.iter().position(|&known| known == descriptor).unwrap_or_else(|| {
        interface.descriptors.push(descriptor);
        interface.descriptors.len() - 1
    });
    let kind = inst.image_kind()?;
    let bound = interface.arguments[argument].image?;
    let image = Image {
        b,
        kind,
        binding: binding as u32,
        is_float,
        size,
        row_pitch: (bound.kind != kind).then_some(size[2]),
        order: Order { b, code: order, may_be_srgb: !assumed.linear_images },
        channel_type,
    };
    if inst.op == Op::ImageWrite {
        image.write(&b.lanes(inst.args[1]), inst.args[2]);
        return None;
    }
    Some(image.convert_read(sampling::sample(&image, b.u2u(32, inst.args[1]), &b.lanes(inst.args[2]))))
}
