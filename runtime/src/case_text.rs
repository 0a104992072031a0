//! Writes a launch in the format of case files.

use std::ops::Range;

use vulclan_interp::Restriction;
use vulclan_ir::image::ImageLayout;
use vulclan_ir::interface::{ArgumentKind, Input};
use vulclan_ir::launch::{Binding, Launch};
use vulclan_ir::usage::Access;
use vulclan_ir::{ElementType, Type, little_endian};

use crate::engine::Snapshot;
use crate::{Filter, Sampler};

const BYTE: ElementType = ElementType { ty: Type::I8, signed: false };
const VALUES_A_LINE: usize = 16;
/// Data is unlikely to look like an address above this.
const LEAST_UNMISTAKABLE_ADDRESS: u64 = 1 << 40;

/// One launch, which displays as a `[test]` section.
pub struct TestSection<'a> {
    pub launch: Launch<'a>,
    pub memory: &'a [Snapshot],
    pub restrictions: &'a [(Range<u64>, Restriction)],
    /// If this is set, the case also expects the results in `memory`, within this tolerance.
    pub tolerated_ulp: Option<u64>,
}

/// Memory that the case has, under the index of an argument or a name that starts with `@`.
struct Stated<'a> {
    slot: String,
    snapshot: &'a Snapshot,
    /// The index of the first argument that points into the memory.
    argument: Option<usize>,
}

impl std::fmt::Display for TestSection<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let stated = self.stated_memory();
        let mut lines = self.sizes();
        for index in 0..self.launch.interface.arguments.len() {
            lines.extend(self.argument(index, &stated));
        }
        for memory in &stated {
            lines.extend(self.content(memory));
            lines.extend(self.restrictions_on(memory));
        }
        let pointed_to = stated.iter().filter(|memory| self.is_pointed_to(memory.snapshot, &stated));
        lines.extend(pointed_to.map(|memory| format!("address: {} {:#x}", memory.slot, memory.snapshot.address)));
        writeln!(f, "{}", lines.join("\n"))
    }
}

impl TestSection<'_> {
    fn sizes(&self) -> Vec<String> {
        let Launch { interface, range, .. } = self.launch;
        let sizes = |sizes: [u64; 3]| sizes.map(|size| size.to_string()).join(" ");
        let mut lines = vec![
            "[test]".to_owned(),
            format!("kernel_name: {}", interface.name),
            format!("dimensions: {}", range.dimensions),
            format!("global_size: {}", sizes(range.global)),
        ];
        // vulclan may choose partial groups for a kernel that cannot observe them, but would refuse a case that asked
        // for them. The local size is then left out.
        let is_uniform = (0..3).all(|dim| range.global[dim].is_multiple_of(range.local[dim].into()));
        if is_uniform || interface.allows_partial_groups {
            lines.push(format!("local_size: {}", sizes(range.local.map(u64::from))));
        }
        lines.push(format!("global_offset: {}", sizes(range.offset)));
        lines
    }

    /// The memory that a pointer is in, or else the nearest.
    fn holder_of(&self, address: u64) -> Option<&Snapshot> {
        let distance = |snapshot: &&Snapshot| {
            let last = snapshot.address + snapshot.before.len().saturating_sub(1) as u64;
            address.abs_diff(address.clamp(snapshot.address, last))
        };
        self.memory.iter().filter(|_| address != 0).min_by_key(distance)
    }

    fn follows_stored_pointers(&self) -> bool {
        self.launch.interface.access_by_stored_pointers() != Access::NONE
    }

    fn stated_memory(&self) -> Vec<Stated<'_>> {
        let bindings = self.launch.bindings;
        let mut stated = Vec::new();
        for snapshot in self.memory.iter().filter(|snapshot| !snapshot.before.is_empty()) {
            let start = snapshot.address;
            let is_held = |address| self.holder_of(address).is_some_and(|holder| holder.address == start);
            let argument =
                bindings.iter().position(|binding| matches!(*binding, Binding::Address(address) if is_held(address)));
            let is_image_or_output = |binding: &Binding| match *binding {
                Binding::Image(address, _) | Binding::Hidden(Input::Printf, address) => is_held(address),
                _ => false,
            };
            let slot = match bindings.iter().position(|binding| *binding == Binding::Address(start)) {
                Some(owner) => owner.to_string(),
                None if bindings.contains(&Binding::Hidden(Input::Variables, start)) => "@variables".to_owned(),
                None if argument.is_some()
                    || self.follows_stored_pointers() && !bindings.iter().any(is_image_or_output) =>
                {
                    format!("@{}", stated.len())
                }
                None => continue,
            };
            stated.push(Stated { slot, snapshot, argument });
        }
        stated
    }

    fn declared_type(&self, argument: usize) -> Option<ElementType> {
        self.launch.interface.arguments[argument].element_type.as_deref().and_then(ElementType::named)
    }

    /// The lines of an argument that has no buffer of its own.
    fn argument(&self, index: usize, stated: &[Stated]) -> Vec<String> {
        let input = match &self.launch.bindings[index] {
            Binding::Bytes(bytes) if self.launch.interface.arguments[index].kind == ArgumentKind::Sampler => {
                sampler(little_endian(bytes) as u32)
            }
            Binding::Bytes(bytes) => value(self.declared_type(index), bytes),
            Binding::Local(size) => format!("buffer uchar[{size}] NULL"),
            &Binding::Image(address, layout) => return self.image(index, address, layout),
            &Binding::Address(address) | &Binding::Hidden(_, address) => {
                let start = self.holder_of(address).map(|holder| holder.address);
                match stated.iter().find(|memory| Some(memory.snapshot.address) == start) {
                    Some(memory) if memory.slot == index.to_string() => return Vec::new(),
                    Some(memory) => {
                        format!("within {} {}", memory.slot, address.wrapping_sub(memory.snapshot.address) as i64)
                    }
                    None => "buffer uchar[1] NULL".into(),
                }
            }
        };
        vec![format!("arg_in: {index} {input}")]
    }

    /// The line of an input, and that of its result if one is expected. `show` is given the bytes and any tolerance.
    fn in_and_out(
        &self,
        slot: &str,
        snapshot: &Snapshot,
        element: ElementType,
        show: impl Fn(&[u8], &str) -> String,
    ) -> Vec<String> {
        let output = self.tolerated_ulp.map(|ulp| {
            let tolerance = if element.ty.is_float() { format!(" tolerance {ulp} ulp") } else { String::new() };
            format!("arg_out: {slot} {}", show(&snapshot.expected, &tolerance))
        });
        [format!("arg_in: {slot} {}", show(&snapshot.before, ""))].into_iter().chain(output).collect()
    }

    fn image(&self, index: usize, address: u64, layout: ImageLayout) -> Vec<String> {
        let Some(snapshot) = self.holder_of(address) else { return Vec::new() };
        let element = layout.format.element();
        self.in_and_out(&index.to_string(), snapshot, element, |bytes, tolerance| {
            let pixels = without_gaps(layout, &bytes[(address - snapshot.address) as usize..][..layout.extent()]);
            format!(
                "image {element} {}{tolerance} \\\n    {}",
                values(element.lane(), &pixels),
                image_properties(layout)
            )
        })
    }

    fn content(&self, Stated { slot, snapshot, argument }: &Stated) -> Vec<String> {
        let size = snapshot.before.len();
        let declared = argument.and_then(|argument| self.declared_type(argument)).map(ElementType::lane);
        let declared = declared.filter(|lane| size.is_multiple_of(lane.lane_bytes()));
        let element = declared.unwrap_or(BYTE);
        let mut lines = self.in_and_out(slot, snapshot, element, |bytes, tolerance| {
            format!("buffer {element}[{}] {}{tolerance}", size / element.lane_bytes(), values(element, bytes))
        });
        // Memory of unknown type is written as bytes, which cannot carry the tolerance that any floats in it would
        // need.
        let is_inexact = declared.is_none() && self.tolerated_ulp > Some(0);
        let is_constant =
            argument.is_some_and(|index| self.launch.interface.arguments[index].kind == ArgumentKind::Constant);
        lines.truncate(if is_inexact || is_constant { 1 } else { 2 });
        lines
    }

    fn restrictions_on(&self, Stated { slot, snapshot, .. }: &Stated) -> Vec<String> {
        let own = snapshot.address..snapshot.address + snapshot.before.len() as u64;
        let restriction = |(range, restriction): &(Range<u64>, Restriction)| {
            format!("restrict: {slot} {} {} {}", restriction.name(), range.start - own.start, range.end - range.start)
        };
        let unwritten = snapshot
            .unwritten
            .iter()
            .map(|range| format!("restrict: {slot} unwritten {} {}", range.start, range.len()));
        self.restrictions
            .iter()
            .filter(|(range, _)| own.contains(&range.start))
            .map(restriction)
            .chain(unwritten)
            .collect()
    }

    /// Whether memory or a struct holds an address in `target`, which will lie elsewhere when the case runs.
    fn is_pointed_to(&self, target: &Snapshot, stated: &[Stated]) -> bool {
        let addresses = target.address..=target.address + target.before.len() as u64;
        let holds_one =
            |bytes: &Vec<u8>| bytes.as_chunks().0.iter().any(|&word| addresses.contains(&u64::from_le_bytes(word)));
        let is_known_to_follow = self.launch.interface.usage.is_some() && self.follows_stored_pointers();
        (is_known_to_follow || target.address >= LEAST_UNMISTAKABLE_ADDRESS)
            && (stated.iter().any(|memory| holds_one(&memory.snapshot.before) || holds_one(&memory.snapshot.expected))
                || self
                    .launch
                    .bindings
                    .iter()
                    .any(|binding| matches!(binding, Binding::Bytes(bytes) if holds_one(bytes))))
    }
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
