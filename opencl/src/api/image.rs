//! Creating images, and their queries.

use vulclan_ir::image::ImageLayout;
use vulclan_runtime::{ChannelOrder, ErrorKind, Image, ImageFormat, ImageKind, Pitches, Place};

use super::image_transfer::host_box;
use super::memory::{inherit_flags, kind_of, read_properties, require_host_pointer, require_valid_flags};
use super::prelude::*;
use crate::core::{Content, Context, Memory};

/// The order and the type of the channels.
type Format = [u32; 2];

fn codes(format: &ImageFormat) -> Format {
    [format.order as u32, format.channel_type as u32]
}

fn read_format(context: &Context, format: In<Format>) -> Result<ImageFormat> {
    let [order, channel_type] = format.get().ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?;
    let is_defined =
        (CL_R..=CL_ABGR).contains(&order) && (CL_SNORM_INT8..=CL_UNORM_INT_101010_2).contains(&channel_type);
    let offered = context.runtime.image_formats().iter().find(|format| codes(format) == [order, channel_type]);
    offered.copied().ok_or(if is_defined { CL_IMAGE_FORMAT_NOT_SUPPORTED } else { CL_INVALID_IMAGE_FORMAT_DESCRIPTOR })
}

pub fn create(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    description: In<cl_image_desc>,
    host: HostPointer,
) -> Created {
    create_with_properties(context, In::NULL, flags, format, description, host)
}

pub fn create_with_properties(
    context: Handle<Context>,
    properties: In<u64>,
    flags: u64,
    format: In<Format>,
    description: In<cl_image_desc>,
    host: HostPointer,
) -> Created {
    new(context.get()?, read_properties(properties)?, flags, format, description.get(), host)
}

pub fn create_2d(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    width: usize,
    height: usize,
    row: usize,
    host: HostPointer,
) -> Created {
    create_as_in_1_1(context, flags, format, CL_MEM_OBJECT_IMAGE2D, [width, height, 1], Pitches { row, slice: 0 }, host)
}

pub fn create_3d(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: HostPointer,
) -> Created {
    create_as_in_1_1(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE3D,
        [width, height, depth],
        Pitches { row, slice },
        host,
    )
}

fn create_as_in_1_1(
    context: Handle<Context>,
    flags: u64,
    format: In<Format>,
    image_type: u32,
    [image_width, image_height, image_depth]: [usize; 3],
    pitches: Pitches,
    host: HostPointer,
) -> Created {
    let description = cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch: pitches.row,
        image_slice_pitch: pitches.slice,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: std::ptr::null_mut(),
    };
    let renamed = |code| if code == CL_INVALID_IMAGE_DESCRIPTOR { CL_INVALID_IMAGE_SIZE } else { code };
    new(context.get()?, Vec::new(), flags, format, Some(description), host).map_err(renamed)
}

fn new(
    context: Ref<Context>,
    properties: Vec<u64>,
    flags: u64,
    format: In<Format>,
    description: Option<cl_image_desc>,
    host: HostPointer,
) -> Created {
    require(context.device.has_images(), CL_INVALID_OPERATION).and(require_valid_flags(flags))?;
    let format = read_format(&context, format)?;
    let description = description.filter(|given| given.num_mip_levels == 0 && given.num_samples == 0);
    let (given, kind) =
        description.and_then(|given| Some((given, kind_of(given.image_type)?))).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
    let dimensions = [given.image_width, given.image_height, given.image_depth].into_iter().take(kind.dimensions());
    let size = dimensions
        .chain(kind.is_array().then_some(given.image_array_size))
        .map(|size| u32::try_from(size).unwrap_or(u32::MAX));
    let size = size.collect::<Vec<u32>>();
    let device = &context.runtime;
    let refused = |error: vulclan_runtime::Error| match error.kind() {
        ErrorKind::InvalidArgument => CL_INVALID_IMAGE_DESCRIPTOR,
        _ => CL_INVALID_IMAGE_SIZE,
    };
    require(is_offered(format, kind), CL_IMAGE_FORMAT_NOT_SUPPORTED)?;
    let layout = device.image_layout(kind, &size, format).map_err(refused)?;
    require_host_pointer(flags, host)?;
    let pitches = Pitches { row: given.image_row_pitch, slice: given.image_slice_pitch };
    let has_slices = kind.is_array() || kind == ImageKind::Image3d;
    let pitches = Pitches { slice: if has_slices { pitches.slice } else { 0 }, ..pitches };
    let parent = Handle::<Memory>::of(Address(given.buffer.addr()));
    let is_allowed = !host.is_null() || pitches == Pitches::default() || !parent.is_null();
    let (from, pitches) =
        host_box(kind, format, layout.size, pitches).filter(|_| is_allowed).ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;

    if kind == ImageKind::Image1dBuffer || !parent.is_null() {
        let parent = parent.get().ok().filter(|parent| parent.context.address() == context.address());
        let parent = parent.ok_or(CL_INVALID_IMAGE_DESCRIPTOR)?;
        let flags = inherit_flags(flags, &parent)?;
        let content = over(&parent, layout, pitches)?;
        let host = parent.host;
        return Ok(Memory::create(context, flags, properties, content, Some((parent, 0)), host).retain());
    }
    let image = device.image(kind, &size, format).and_then(|image| {
        if !host.is_null() {
            let to = Place::Image(image.clone(), layout.whole());
            device.run(Command::Copy { from: Place::Host(host.memory(from.end()), from), to })?;
        }
        Ok(image)
    });
    let content = Content::Image(image.map_err(|error| context.allocation_failure(&error))?, pitches);
    Ok(Memory::create(context, flags, properties, content, None, host).retain())
}

/// An image whose pixels are a buffer's bytes, or another 2D image's pixels.
fn over(parent: &Memory, layout: ImageLayout, pitches: Pitches) -> Result<Content> {
    let device = &parent.context.runtime;
    let size = &layout.size[..layout.kind.coordinates()];
    let image = match (&parent.content, layout.kind) {
        (Content::Buffer(buffer), ImageKind::Image1dBuffer) => {
            let pixels = buffer.part(0, layout.extent()).or(Err(CL_INVALID_IMAGE_DESCRIPTOR))?;
            device.buffer_image(&pixels, layout.format)
        }
        (Content::Buffer(buffer), ImageKind::Image2d) => {
            require(pitches.row.saturating_mul(size[1] as usize) <= buffer.size(), CL_INVALID_IMAGE_SIZE)?;
            device.buffer_image_2d(buffer, size, layout.format, pitches.row)
        }
        (Content::Image(other, pitches), ImageKind::Image2d) => {
            let is_alike =
                |image: &Image| (image.kind(), image.size(), image.format()) == (layout.kind, size, layout.format);
            let image = other.with_order(layout.format.order).filter(is_alike);
            return Ok(Content::Image(image.ok_or(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)?, *pitches));
        }
        _ => return Err(CL_INVALID_IMAGE_DESCRIPTOR),
    };
    let image = image.inspect_err(|error| parent.context.notify(error)).map_err(|error| match error.kind() {
        ErrorKind::Limit => CL_INVALID_IMAGE_SIZE,
        _ => CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    });
    Ok(Content::Image(image?, pitches))
}

/// OpenCL C has types for depth images of two kinds only.
fn is_offered(format: ImageFormat, kind: ImageKind) -> bool {
    format.order != ChannelOrder::Depth || kind.dimensions() == 2
}

pub fn formats(
    context: Handle<Context>,
    flags: u64,
    image_type: u32,
    room: u32,
    formats: Out<Format>,
    count: Out<u32>,
) -> Result {
    let context = context.get()?;
    require_valid_flags(flags)?;
    let kind = kind_of(image_type).filter(|_| formats.is_null() || room > 0).ok_or(CL_INVALID_VALUE)?;
    let offered = context.runtime.image_formats().iter().filter(|&&format| is_offered(format, kind));
    let offered: Vec<Format> = offered.map(codes).collect();
    formats.set_all(&offered[..offered.len().min(room as usize)]);
    count.set(offered.len() as u32);
    Ok(())
}

pub fn info(memory: Handle<Memory>, name: u32, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
    let memory = memory.get()?;
    let Content::Image(image, pitches) = &memory.content else { return Err(CL_INVALID_MEM_OBJECT) };
    let (dimensions, layers) = image.size().split_at(image.kind().dimensions());
    let size_or_zero = |size: Option<&u32>| Info::size(size.map_or(0, |&size| size as usize));
    let info = match name {
        CL_IMAGE_FORMAT => Info::list(&codes(&image.format())),
        CL_IMAGE_ELEMENT_SIZE => Info::size(image.format().pixel_bytes()),
        CL_IMAGE_ROW_PITCH => Info::size(pitches.row),
        CL_IMAGE_SLICE_PITCH => Info::size(pitches.slice),
        CL_IMAGE_WIDTH..=CL_IMAGE_DEPTH => size_or_zero(dimensions.get((name - CL_IMAGE_WIDTH) as usize)),
        CL_IMAGE_ARRAY_SIZE => size_or_zero(layers.first()),
        CL_IMAGE_BUFFER => memory.parent.as_ref().map_or(Info::size(0), |parent| Info::object(&parent.0)),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Info::uint(0),
        _ => return Err(CL_INVALID_VALUE),
    };
    info.give(room, value, size)
}
