//! Every kind of image, format and sampler agrees between the device and the interpreter. `tests/cases` has stated
//! values for both.

use serde_json::json;
use vulclan_ir::float::Format;
use vulclan_ir::image::srgb;
use vulclan_runtime::{
    Addressing, Arg, BuildOptions, ChannelOrder, ChannelType, Device, ErrorKind, Filter, Image, ImageFormat, ImageKind,
    Kernel, Sampler, WorkSize,
};

use crate::runtime_support::{checked_device, device};
use crate::support::{Folder, edited};

const RGBA_FLOAT: ImageFormat = ImageFormat { order: ChannelOrder::Rgba, channel_type: ChannelType::Float };
const READS: usize = 256;

fn size_of_kind(kind: ImageKind) -> Vec<u32> {
    [5, 3, 4][..kind.coordinates()].to_vec()
}

fn kernel(device: &Device, kind: ImageKind, source: &str) -> Kernel {
    let options = BuildOptions::new()
        .define(format!("IMAGE=image{}_t", kind.name()))
        .define(format!("LANES={}", ["x", "xy", "xyzw"][kind.coordinates() - 1]));
    let source = format!("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n{source}");
    device.build(&source, &options).unwrap().kernel("k", device).unwrap()
}

fn random_image(device: &Device, kind: ImageKind, format: ImageFormat, rng: &mut fastrand::Rng) -> Image {
    let image = device.image(kind, &size_of_kind(kind), format).unwrap();
    let (lane, size) = (format.element().lane(), image.to_vec::<u8>().unwrap().len());
    let mut channel = |_| {
        let bits = match rng.u8(..8) {
            _ if lane.ty.is_float() => Format(lane.ty.bits()).encode(rng.f64() * 8.0 - 4.0),
            0 => lane.ty.sign_bit(),
            1 => lane.ty.mask(),
            _ => rng.u64(..),
        };
        bits.to_le_bytes().into_iter().take(lane.lane_bytes())
    };
    image.write(&(0..size / lane.lane_bytes()).flat_map(&mut channel).collect::<Vec<u8>>()).unwrap();
    image
}

fn samplers() -> impl Iterator<Item = Sampler> {
    let with = |addressing| [false, true].map(|normalized| (addressing, normalized));
    let modes = Addressing::ALL.into_iter().flat_map(with);
    let defined =
        modes.filter(|&(addressing, normalized)| normalized || (addressing as u32) < Addressing::Repeat as u32);
    defined.flat_map(|(addressing, normalized)| {
        [Filter::Nearest, Filter::Linear].map(|filter| Sampler { normalized, addressing, filter })
    })
}

/// The kernel chooses by the format, so that it has descriptors of both sorts.
const CHOOSE: &str = "
    #define BY_FORMAT(image, f, i, ui) do { int type = get_image_channel_data_type(image); \
        if (type < CLK_SIGNED_INT8 || type > CLK_UNSIGNED_INT32) f; else if (type < CLK_UNSIGNED_INT8) i; else ui; } while (0)\n";

#[track_caller]
fn agrees(kernel: &Kernel, items: usize, args: &[Arg], what: &str) {
    let report = kernel.launch(&WorkSize::new(&[items as u64]), args).unwrap_or_else(|error| panic!("{what}: {error}"));
    let comparison = report.comparison.unwrap();
    assert!(comparison.is_conclusive(), "{what}: {comparison}");
}

#[test]
fn the_formats_that_opencl_requires_are_offered_with_one_two_and_four_channels() {
    let offered = device().image_formats().to_vec();
    let missing: Vec<_> = ImageFormat::all().filter(|format| !offered.contains(format)).collect();
    assert_eq!((offered.len(), missing), (68, vec![]));
}

#[test]
fn every_sampler_reads_every_kind_and_format_alike() {
    let (device, mut rng) = (checked_device(), fastrand::Rng::with_seed(1));
    let source = "kernel void k(read_only IMAGE image, sampler_t s, global float4 *at, global float4 *out) {
        int i = get_global_id(0);
        BY_FORMAT(image, out[i] = read_imagef(image, s, at[i].LANES), ((global int4 *)out)[i] = read_imagei(image, s, at[i].LANES),
            ((global uint4 *)out)[i] = read_imageui(image, s, at[i].LANES));
    }";
    for kind in ImageKind::ALL.into_iter().filter(|&kind| kind != ImageKind::Image1dBuffer) {
        let kernel = kernel(&device, kind, &format!("{CHOOSE}{source}"));
        for &format in device.image_formats() {
            let image = random_image(&device, kind, format, &mut rng);
            for sampler in
                samplers().filter(|sampler| sampler.filter == Filter::Nearest || format.channel_type.is_float())
            {
                let coordinate = |index: usize| {
                    let size = image.size().get(index % 4).copied().unwrap_or(1) as f32;
                    // Half of them are on the edges and the centres of pixels.
                    let unit =
                        if index % 8 < 4 { rng.f32() } else { rng.u32(..=2 * size as u32) as f32 / (2.0 * size) };
                    let unit =
                        if sampler.addressing == Addressing::None { unit } else { unit + rng.i32(-2..=2) as f32 };
                    if sampler.normalized && index % 4 < kind.dimensions() { unit } else { unit * size }
                };
                let at = device.buffer_from(&(0..READS * 4).map(coordinate).collect::<Vec<f32>>()).unwrap();
                let out = device.buffer(READS * 16).unwrap();
                let args = [Arg::image(&image), Arg::sampler(sampler), Arg::buffer(&at), Arg::buffer(&out)];
                agrees(&kernel, READS, &args, &format!("{kind:?} of {format} with {sampler:?}"));
            }
        }
    }
}

#[test]
fn every_kind_and_format_is_copied_whole_and_written_alike() {
    let (device, mut rng) = (checked_device(), fastrand::Rng::with_seed(2));
    let source = "kernel void k(read_only IMAGE from, write_only IMAGE copy, write_only IMAGE to, global uint4 *colors) {
        int i = get_global_id(0);
        int4 at = (int4)(i % 5, i / 5 % 3, i / 15, 0);
        BY_FORMAT(from, write_imagef(copy, at.LANES, read_imagef(from, at.LANES)), write_imagei(copy, at.LANES, read_imagei(from, at.LANES)),
            write_imageui(copy, at.LANES, read_imageui(from, at.LANES)));
        BY_FORMAT(to, write_imagef(to, at.LANES, as_float4(colors[i])), write_imagei(to, at.LANES, as_int4(colors[i])),
            write_imageui(to, at.LANES, colors[i]));
    }";
    for kind in ImageKind::ALL {
        let kernel = kernel(&device, kind, &format!("{CHOOSE}{source}"));
        let pixels = size_of_kind(kind).iter().product::<u32>() as usize;
        for &format in device.image_formats() {
            let [from, copy, to] = [(); 3].map(|()| random_image(&device, kind, format, &mut rng));
            let color = |index: usize| match (format.channel_type.scale(), rng.u8(..8)) {
                (Some(_), special @ 0..4) => {
                    [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0][special as usize].to_bits()
                }
                (Some(scale), _) if format.is_curved(index % 4) => {
                    (srgb::to_linear(f64::from(rng.u8(..)) / f64::from(scale)) as f32).to_bits()
                }
                // Away from the ties, where OpenCL lets a device go either way.
                (Some(scale), _) => {
                    (((rng.f32() * 3.0 - 1.5) * scale).round() / scale + (rng.f32() - 0.5) * 0.7 / scale).to_bits()
                }
                _ if format.channel_type.is_float() => (rng.f32() * 200.0 - 100.0).to_bits(),
                _ => (rng.i32(..) >> rng.u32(..32)) as u32,
            };
            let colors = device.buffer_from(&(0..pixels * 4).map(color).collect::<Vec<u32>>()).unwrap();
            let args = [Arg::image(&from), Arg::image(&copy), Arg::image(&to), Arg::buffer(&colors)];
            agrees(&kernel, pixels, &args, &format!("{kind:?} of {format}"));
            // The lowest signed normalized value reads as the next one does.
            if format.channel_type.encoding() != vulclan_ir::image::Encoding::Snorm {
                assert_eq!(copy.to_vec::<u8>().unwrap(), from.to_vec::<u8>().unwrap(), "{kind:?} of {format}");
            }
        }
    }
}

#[test]
fn a_buffer_image_shares_its_buffer() {
    for device in [checked_device(), Device::interpreter()] {
        let source = "kernel void k(write_only IMAGE image) { write_imagef(image, 1, (float4)(1, 2, 3, 4)); }";
        let buffer = device.buffer_from(&[9.0f32; 8]).unwrap();
        let image = device.buffer_image(&buffer, RGBA_FLOAT).unwrap();
        let kernel = kernel(&device, ImageKind::Image1dBuffer, source);
        kernel.launch(&WorkSize::new(&[1]), &[Arg::image(&image)]).unwrap();
        assert_eq!(buffer.to_vec::<f32>().unwrap(), [9.0, 9.0, 9.0, 9.0, 1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn a_2d_image_in_a_buffer_is_read_and_written_as_a_texture_is() {
    const PITCH: usize = 7;
    let device = checked_device();
    let mut rng = fastrand::Rng::with_seed(3);
    let source = "kernel void k(read_only IMAGE from, write_only IMAGE to) {
        int2 at = (int2)(get_global_id(0) % 5, get_global_id(0) / 5);
        int2 mirrored = get_image_dim(from) - 1 - at;
        BY_FORMAT(from, write_imagef(to, at, read_imagef(from, mirrored)), write_imagei(to, at, read_imagei(from, mirrored)),
            write_imageui(to, at, read_imageui(from, mirrored)));
    }";
    let kernel = kernel(&device, ImageKind::Image2d, &format!("{CHOOSE}{source}"));
    for &format in device.image_formats() {
        let [from, through, to, direct] = [(); 4].map(|()| random_image(&device, ImageKind::Image2d, format, &mut rng));
        let row_bytes = PITCH * format.pixel_bytes();
        let buffer = device.buffer_from(&vec![0xa5u8; 3 * row_bytes]).unwrap();
        let in_buffer = device.buffer_image_2d(&buffer, &[5, 3], format, row_bytes).unwrap();
        for (from, to) in [(&from, &in_buffer), (&in_buffer, &to), (&from, &through), (&through, &direct)] {
            agrees(&kernel, 15, &[Arg::image(from), Arg::image(to)], &format.to_string());
        }
        assert_eq!(to.to_vec::<u8>().unwrap(), direct.to_vec::<u8>().unwrap(), "{format}");
        let bytes = buffer.to_vec::<u8>().unwrap();
        let (pixels, gaps): (Vec<&[u8]>, Vec<&[u8]>) =
            bytes.chunks(row_bytes).map(|row| row.split_at(5 * format.pixel_bytes())).unzip();
        assert_eq!(pixels.concat(), through.to_vec::<u8>().unwrap(), "{format}");
        assert!(gaps.concat().iter().all(|&byte| byte == 0xa5), "{format}");
    }
}

#[test]
fn a_read_write_image_may_be_two_arguments_and_needs_an_image_barrier() {
    let device = checked_device();
    let format = ImageFormat { order: ChannelOrder::R, channel_type: ChannelType::SignedInt32 };
    let run = |between: &str| {
        let source = format!(
            "kernel void k(read_write image1d_t a, read_write image1d_t b, global int *out) {{
                int own = get_global_id(0);
                write_imagei(a, own, own + 5);
                {between};
                out[own] = read_imagei(b, 1 - own).x;
            }}"
        );
        let kernel = device.build(&source, &BuildOptions::new().option("-cl-std=CL3.0"))?.kernel("k", &device)?;
        let image = device.image(ImageKind::Image1d, &[2], format)?;
        let out = device.buffer(8)?;
        kernel
            .launch(&WorkSize::new(&[2]).local(&[2]), &[Arg::image(&image), Arg::image(&image), Arg::buffer(&out)])?;
        out.to_vec::<i32>()
    };
    assert_eq!(run("barrier(CLK_IMAGE_MEM_FENCE)").unwrap(), [6, 5]);
    let error = run("barrier(CLK_GLOBAL_MEM_FENCE)").unwrap_err();
    assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains("data race"), "{error}");
}

#[test]
fn the_interpreter_names_a_misuse_and_a_device_drops_a_stray_write() {
    let run = |device: &Device, body: &str| {
        let kernel = kernel(
            device,
            ImageKind::Image2d,
            &format!("kernel void k(read_only IMAGE a, write_only IMAGE b) {{ {body}; }}"),
        );
        let images = [(); 2].map(|()| device.image(ImageKind::Image2d, &[2, 2], RGBA_FLOAT).unwrap());
        kernel.launch(&WorkSize::new(&[1]), &images.each_ref().map(Arg::image))?;
        images[1].to_vec::<f32>()
    };
    let stray = "write_imagef(b, (int2)(2, 0), (float4)1)";
    assert_eq!(run(&device(), stray).unwrap(), [0.0; 16]);
    for (body, message) in [
        (stray, "writes out of bounds, at (2, 0) of image `b` (argument 1), which is 2x2"),
        ("write_imagef(b, (int2)0, read_imagef(a, (int2)(0, -1)))", "reads out of bounds, at (0, -1) of image `a`"),
        ("write_imagei(b, (int2)0, (int4)1)", "a 2d image of RGBA FLOAT, for integers"),
    ] {
        let error = run(&Device::interpreter(), body).unwrap_err();
        assert!(error.kind() == ErrorKind::KernelFault && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let device = device();
    let refusal = |kind, size: &[u32]| device.image(kind, size, RGBA_FLOAT).unwrap_err().kind();
    assert_eq!(refusal(ImageKind::Image2d, &[4]), ErrorKind::InvalidArgument);
    assert_eq!(refusal(ImageKind::Image2d, &[4, 0]), ErrorKind::InvalidArgument);
    assert_eq!(refusal(ImageKind::Image2d, &[4, u32::MAX]), ErrorKind::Limit);
    assert_eq!(refusal(ImageKind::Image3d, &[2048; 3]), ErrorKind::Limit);
    let line = device.image(ImageKind::Image1d, &[4], RGBA_FLOAT).unwrap();
    assert_eq!(line.write(&[0u8; 63]).unwrap_err().to_string(), "the pixels take 64 bytes, not 63");
    let kernel = kernel(&device, ImageKind::Image2d, "kernel void k(read_only IMAGE a) {}");
    let error = kernel.launch(&WorkSize::new(&[1]), &[Arg::image(&line)]).unwrap_err();
    assert!(error.to_string().ends_with("must be a 2d image"), "{error}");

    let folder = Folder::new().with("k.cl", "kernel void k(read_write image2d_t a) {}");
    let target = edited(&vulclan::Target::default(), json!({"capabilities": {"reads_without_format": false}}));
    let folder = folder.with("target.json", target.to_json());
    let refused = folder.vulclan("compile k.cl -cl-std=CL2.0 --target target.json -o k.spv");
    refused.fails_with(2, "it needs reads of read_write images in any format");
    let folder = folder.with("k.cl", "kernel void blur(read_only image2d_t a) {}");
    folder.vulclan("compile k.cl --without images -o k.spv").fails_with(2, "kernel `blur`: it needs images");
}

#[test]
fn the_command_takes_images_and_samplers() {
    let source = "kernel void k(read_only image2d_t from, sampler_t s, write_only image1d_t to) {
        int x = get_global_id(0);
        write_imagef(to, x, read_imagef(from, s, (float2)(x, 1)));
    }";
    let arguments = "--arg image:2x2:r:float:0,4,8,12 --arg sampler:linear,clamp --arg image:3:r:float";
    let output =
        Folder::new().with("k.cl", source).vulclan(&format!("run k.cl --global 3 --check {arguments}")).succeeds();
    assert!(output.starts_with("to: float[3] = 2.0 6.0 4.0\nmatch"), "{output}");
}
