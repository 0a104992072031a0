//! Writes a launch in the format of case files.

use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{Argument, ArgumentKind};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::{ElementType, Type, little_endian};

use crate::engine::Snapshot;
use crate::{Filter, Sampler};

const BYTE: ElementType = ElementType { ty: Type::I8, signed: false };
const VALUES_A_LINE: usize = 16;

/// With `tolerated_ulp`, it expects the results that `memory` has.
pub fn test_section(launch: Launch, memory: &[Snapshot], tolerated_ulp: Option<u64>) -> String {
    let (interface, range) = (launch.interface, launch.range);
    let sizes = |sizes: [u64; 3]| sizes.map(|size| size.to_string()).join(" ");
    let mut lines = vec![
        "[test]".to_owned(),
        format!("kernel_name: {}", interface.name),
        format!("dimensions: {}", range.dimensions),
        format!("global_size: {}", sizes(range.global)),
    ];
    // Partial groups that vulclan chose for a kernel which cannot tell would be refused if the case asked for them.
    let is_uniform = (0..3).all(|dim| range.global[dim].is_multiple_of(range.local[dim].into()));
    if is_uniform || interface.allows_partial_groups {
        lines.push(format!("local_size: {}", sizes(range.local.map(u64::from))));
    }
    lines.push(format!("global_offset: {}", sizes(range.offset)));
    for (index, (argument, binding)) in interface.arguments.iter().zip(launch.bindings).enumerate() {
        let (input, output) = describe(memory, tolerated_ulp, argument, binding);
        lines.push(format!("arg_in: {index} {input}"));
        lines.extend(output.map(|output| format!("arg_out: {index} {output}")));
    }
    lines.join("\n") + "\n"
}

/// The argument as an input, and as an output if it is memory that has a result.
fn describe(
    memory: &[Snapshot],
    tolerated_ulp: Option<u64>,
    argument: &Argument,
    binding: &Binding,
) -> (String, Option<String>) {
    let declared = argument.element_type.as_deref().and_then(ElementType::named);
    let (address, layout) = match binding {
        Binding::Bytes(bytes) if argument.kind == ArgumentKind::Sampler => {
            return (sampler(little_endian(bytes) as u32), None);
        }
        Binding::Bytes(bytes) => return (value(declared, bytes), None),
        Binding::Local(size) => return (format!("buffer uchar[{size}] NULL"), None),
        &Binding::Image(address, layout) => (address, Some(layout)),
        &Binding::Address(address) | &Binding::Hidden(_, address) => (address, None),
    };
    let holds = |snapshot: &&Snapshot| address.wrapping_sub(snapshot.address) < snapshot.before.len() as u64;
    let Some(snapshot) = memory.iter().find(holds) else { return ("buffer uchar[1] NULL".into(), None) };
    let start = (address - snapshot.address) as usize;
    let size = layout.map_or(snapshot.before.len() - start, |layout| layout.extent());
    let text = |bytes: &[u8], is_output: bool| {
        let bytes = &bytes[start..][..size];
        let bytes = layout.map_or(bytes.to_vec(), |layout| without_gaps(layout, bytes));
        let whole = declared.map(ElementType::lane).filter(|lane| size % lane.lane_bytes() == 0);
        let element = layout.map_or(whole.unwrap_or(BYTE), |layout| layout.format.element());
        let mut values = values(element.lane(), &bytes);
        if is_output && element.ty.is_float() {
            values += &format!(" tolerance {} ulp", tolerated_ulp.unwrap_or(0));
        }
        match layout {
            Some(layout) => format!("image {element} {values} \\\n    {}", image_properties(layout)),
            None => format!("buffer {element}[{}] {values}", size / element.lane_bytes()),
        }
    };
    let has_result = tolerated_ulp.is_some() && argument.kind != ArgumentKind::Constant;
    (text(&snapshot.before, false), has_result.then(|| text(&snapshot.expected, true)))
}

fn without_gaps(layout: ImageLayout, bytes: &[u8]) -> Vec<u8> {
    let row_bytes = layout.size[0] as usize * layout.format.pixel_bytes();
    layout.whole().rows().flat_map(|first| &bytes[layout.offset_of(first)..][..row_bytes]).copied().collect()
}

fn listed(lane: ElementType, bytes: &[u8]) -> String {
    let line = |bytes: &[u8]| {
        bytes.chunks(lane.lane_bytes()).map(|bits| lane.show(little_endian(bits))).collect::<Vec<_>>().join(" ")
    };
    bytes.chunks(VALUES_A_LINE * lane.lane_bytes()).map(line).collect::<Vec<_>>().join(" \\\n    ")
}

fn values(lane: ElementType, bytes: &[u8]) -> String {
    let first = &bytes[..lane.lane_bytes()];
    if bytes.chunks(first.len()).all(|other| other == first) {
        format!("repeat {}", listed(lane, first))
    } else {
        listed(lane, bytes)
    }
}

fn value(declared: Option<ElementType>, bytes: &[u8]) -> String {
    match declared.filter(|element| element.stride() == bytes.len()) {
        Some(element) => format!("{element} {}", listed(element.lane(), &bytes[..element.ty.bytes() as usize])),
        None => format!("struct {}", listed(BYTE, bytes)),
    }
}

fn sampler(bits: u32) -> String {
    let Sampler { normalized, addressing, filter } = Sampler::from_bits(bits);
    let filter = if filter == Filter::Linear { "LINEAR" } else { "NEAREST" };
    format!(
        "sampler normalized_coords {} addressing_mode {} filter_mode {filter}",
        u8::from(normalized),
        addressing.name()
    )
}

fn image_properties(ImageLayout { kind, format, size, .. }: ImageLayout) -> String {
    let sizes: Vec<String> = kind.size_names().zip(size).map(|(key, size)| format!("image_{key} {size}")).collect();
    let format = format.to_string().replace(' ', " image_channel_data_type ");
    format!("image_type {} {} image_channel_order {format}", kind.name(), sizes.join(" "))
}
