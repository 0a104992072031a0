//! The public types wrap or mirror the runtime's. They must lose nothing on the way, nor any trait when it changes.

use std::panic::{RefUnwindSafe, UnwindSafe};

use vulclan::{
    Addressing, Arg, Buffer, BuildOptions, ChannelOrder, ChannelType, Comparison, Device, DeviceInfo, Error, Filter,
    Image, ImageFormat, ImageKind, Kernel, LaunchReport, Parameter, ParameterKind, Program, Sampler, ShaderModule,
    Target, WorkSize,
};

use crate::support::device;

const ONE_FLOAT: ImageFormat = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::Float };

// The compiler infers these traits from private fields, so only a check shows that one is lost.
const _: () = {
    const fn is_shared<T: Send + Sync + Unpin>() {}
    const fn is_plain_data<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}

    is_shared::<(Arg, Buffer, BuildOptions, Device, Image, Kernel, Program)>();
    is_shared::<(vulclan::Queue, vulclan::Pending<Vec<u8>>)>();
    is_plain_data::<(Comparison, DeviceInfo, Error, LaunchReport, Parameter, ShaderModule, Target, WorkSize)>();
};

#[test]
fn an_image_keeps_its_kind_and_each_format_its_numbers() {
    let device = device();
    let inner_formats = crate::runtime_support::device().image_formats().to_vec();
    assert_eq!(device.image_formats().len(), inner_formats.len());
    for (&format, inner) in device.image_formats().iter().zip(inner_formats) {
        assert_eq!(format.order as u32, inner.order as u32);
        assert_eq!(format.channel_type as u32, inner.channel_type as u32);
        let image = device.image(ImageKind::Image1dArray, &[3, 2], format).unwrap();
        assert_eq!((image.kind(), image.size(), image.format()), (ImageKind::Image1dArray, &[3, 2][..], format));
        assert_eq!(image.to_vec::<u8>().unwrap().len(), 6 * format.pixel_bytes());
    }
    assert_eq!(ONE_FLOAT.to_string(), "R FLOAT");
    assert!(device.with_target(&Target::default().without("images").unwrap()).image_formats().is_empty());
}

#[test]
fn every_kind_of_argument_reaches_its_parameter() {
    let source =
        "kernel void k(global float *out, local float *spare, float at, read_only image1d_t line, sampler_t s) {
        *spare = read_imagef(line, s, at).x;
        *out = *spare;
    }";
    let device = device();
    let kernel = device.build(source, &BuildOptions::new()).unwrap().kernel("k", &device).unwrap();
    let kinds: Vec<ParameterKind> = kernel.parameters().iter().map(|parameter| parameter.kind).collect();
    let line_kind = ParameterKind::Image(ImageKind::Image1d);
    assert_eq!(
        kinds,
        [ParameterKind::Buffer, ParameterKind::Local, ParameterKind::Value, line_kind, ParameterKind::Sampler]
    );

    let line = device.image(ImageKind::Image1d, &[2], ONE_FLOAT).unwrap();
    line.write(&[4.0f32, 8.0]).unwrap();
    let out = device.buffer(4).unwrap();
    for (normalized, addressing, filter, at, expected) in [
        (false, Addressing::ClampToEdge, Filter::Linear, 1.0f32, 6.0f32),
        (false, Addressing::Clamp, Filter::Nearest, 2.5, 0.0),
        (true, Addressing::Repeat, Filter::Nearest, 1.25, 4.0),
        (true, Addressing::MirroredRepeat, Filter::Nearest, 1.25, 8.0),
    ] {
        let sampler = Sampler { normalized, addressing, filter };
        let args = [Arg::buffer(&out), Arg::local(4), Arg::value(at), Arg::image(&line), Arg::sampler(sampler)];
        kernel.launch(&WorkSize::new(&[1]), &args).unwrap();
        assert_eq!(out.to_vec::<f32>().unwrap(), [expected], "{sampler:?}");
    }
}
