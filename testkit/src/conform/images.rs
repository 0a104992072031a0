//! Reading and writing each kind of image in each format, and each sampler.

use vulclan_ir::float::Format;
use vulclan_ir::{Builder, Type, Value, Values};
use vulclan_runtime::{Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, Sampler};

use super::{Setting, Test, at};
use crate::harness::report::Requirement::{OpenCl, Vulkan};
use crate::notation::Shape;
use crate::trial::{Given, Trial};

const SIZE: [u32; 3] = [5, 3, 4];
const FLOATS: ImageFormat = ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Float };

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    let in_each_kind = ImageKind::ALL.into_iter().filter(|&kind| kind != ImageKind::Image2d).map(|kind| (kind, FLOATS));
    for (kind, format) in ImageFormat::all().map(|format| (ImageKind::Image2d, format)).chain(in_each_kind) {
        let name = format!("images/{}/{}", kind.name(), format.to_string().to_lowercase().replace(' ', "-"));
        // vulclan converts the others in the kernel.
        let requirement = if format.on_device() == format { Vulkan } else { OpenCl };
        tests.push(Test::new(requirement, name, move |setting| copy(kind, format, setting)));
    }
    for kind in [ImageKind::Image1d, ImageKind::Image2dArray, ImageKind::Image3d] {
        for (addressing, filter) in
            Addressing::ALL.into_iter().flat_map(|mode| [(mode, Filter::Nearest), (mode, Filter::Linear)])
        {
            let name = format!("samplers/{}/{}-{filter:?}", kind.name(), addressing.name()).to_lowercase();
            let sampler = Sampler { normalized: addressing != Addressing::Clamp, addressing, filter };
            tests.push(Test::new(OpenCl, name, move |setting| sample(kind, sampler, setting)));
        }
    }
    tests
}

fn random_image(kind: ImageKind, format: ImageFormat, setting: &mut Setting) -> Given {
    let shape = Shape { kind, size: SIZE[..kind.coordinates()].to_vec(), format };
    let lane = format.element().lane();
    let channel = |_| {
        let bits = if lane.ty.is_float() {
            Format(lane.ty.bits()).encode(setting.rng.f64() + 0.5)
        } else {
            setting.rng.u64(..)
        };
        bits.to_le_bytes().into_iter().take(lane.lane_bytes())
    };
    let pixels = (0..shape.pixels() * format.pixel_bytes() / lane.lane_bytes()).flat_map(channel).collect();
    Given::Image(shape, pixels)
}

fn read(b: &Builder, params: &[Value], kind: ImageKind, format: ImageFormat, place: Value) -> Value {
    let color = if format.channel_type.is_float() { Type::F32 } else { Type::I32 }.with_lanes(4);
    let color = b.image_read(color, params[0], params[1], place, kind);
    b.store(at(b, params[2], b.load_global_invocation_id(0), 16), color, 16, 0);
    color
}

fn copy(kind: ImageKind, format: ImageFormat, setting: &mut Setting) -> Trial {
    let pixels = u64::from(SIZE[..kind.coordinates()].iter().product::<u32>());
    let from = random_image(kind, format, setting);
    let to = random_image(kind, format, setting);
    Trial::generate(
        [1, pixels],
        vec![from, Given::Sampler(Sampler::default()), setting.random_words(pixels * 2), to],
        |b, params| {
            let id = b.u2u(32, b.load_global_invocation_id(0));
            let coordinate = |axis: usize| b.umod(b.udiv(id, SIZE[..axis].iter().product::<u32>()), SIZE[axis]);
            let place = b.vec(&(0..kind.coordinates()).map(coordinate).collect::<Values>());
            b.image_write(params[3], place, read(b, params, kind, format, place), kind);
        },
    )
}

fn sample(kind: ImageKind, sampler: Sampler, setting: &mut Setting) -> Trial {
    const READS: u64 = 128;
    let image = random_image(kind, FLOATS, setting);
    let coordinate = |index: u64| {
        let axis = index as usize % 4 % 3;
        let rng = &mut setting.rng;
        let unit = rng.f32() + if sampler.addressing == Addressing::None { 0.0 } else { rng.i32(-2..=2) as f32 };
        (if sampler.normalized && axis < kind.dimensions() { unit } else { unit * SIZE[axis] as f32 }).to_le_bytes()
    };
    let places = Given::Buffer((0..READS * 4).flat_map(coordinate).collect());
    Trial::generate([2, READS / 2], vec![image, Given::Sampler(sampler), places], |b, params| {
        let place = b.load(
            Type::F32.with_lanes(kind.coordinates()),
            at(b, params[2], b.load_global_invocation_id(0), 16),
            16,
            0,
        );
        read(b, params, kind, FLOATS, place);
    })
}
