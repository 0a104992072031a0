//! Lays out the memory of a launch, and fills the registers that no step writes.

use rustc_hash::FxHashMap;
use vulclan_ir::interface::{ArgumentKind, Input};
use vulclan_ir::launch::{Binding, Dispatch, Launch};
use vulclan_ir::{Global, Module, Space, little_endian};

use crate::code::{Code, Slot};
use crate::machine::Machine;
use crate::memory::{Memory, Provenance, Sharing};
use crate::notes::Notes;
use crate::{Buffer, CHECK_MEMORY_FACTOR, Error, Examination, Options};

/// The most that registers and variables may take. The caller's buffers do not count.
pub const MAX_BYTES: u64 = 4 << 30;

/// Room between objects, so that a pointer just past one is not in the next.
const GAP: u64 = 4096;

/// An address with its object.
type Pointer = [u64; 2];

struct Layout {
    memory: Memory,
    width: usize,
    bytes_used: u64,
    /// How many more bytes a check will take for each of those.
    bookkeeping: u64,
    /// Where the next object goes, counted from the start of its space. Lowered code uses the first 4 GiB.
    next_offset: u64,
}

/// Asks ahead, since an allocation that fails would end the process.
fn check_room(bytes: u64) -> Result<(), Error> {
    const SURE_BYTES: u64 = 1 << 24;
    let mut trial = Vec::<u8>::new();
    let has_room = bytes <= SURE_BYTES || trial.try_reserve_exact(bytes as usize).is_ok();
    // An allocation that nothing uses may be optimised away.
    std::hint::black_box(trial);
    if has_room { Ok(()) } else { Err(Error::OutOfMemory(bytes)) }
}

impl Layout {
    fn reserve(&mut self, bytes: u64) -> Result<(), Error> {
        self.bytes_used = self.bytes_used.saturating_add(bytes);
        if self.bytes_used > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        check_room(bytes + self.bytes_used * self.bookkeeping)
    }

    fn add_at(&mut self, name: String, address: u64, size: u64, sharing: Sharing) -> Result<Pointer, Error> {
        let copies = if sharing == Sharing::Item { self.width } else { 1 };
        self.reserve(size.saturating_mul(copies as u64))?;
        Ok([address, self.memory.add(name, address, size, sharing, copies)])
    }

    fn add(&mut self, name: String, size: u64, align: u64, sharing: Sharing) -> Result<Pointer, Error> {
        let base = match sharing {
            Sharing::Item => Space::PRIVATE_BASE,
            Sharing::Group => Space::LOCAL_BASE,
            // Above any device address, and with the tag of one.
            Sharing::Launch | Sharing::ReadOnly => Space::PRIVATE_BASE / 2,
        };
        let offset = self.next_offset.next_multiple_of(align.max(GAP));
        let pointer = self.add_at(name, base + offset, size, sharing)?;
        self.next_offset = offset + size + GAP;
        Ok(pointer)
    }

    fn fill(&mut self, object: Provenance, offset: u64, bytes: &[u8]) {
        self.memory.objects[object as usize - 1].bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Adds the module's variables that `code` uses, and those that they point to.
    fn add_globals(&mut self, module: &Module, code: &Code) -> Result<FxHashMap<Global, Pointer>, Error> {
        let mut placed = FxHashMap::default();
        let mut pending: Vec<Global> = code.globals.iter().map(|&(_, global)| global).collect();
        while let Some(global) = pending.pop() {
            let data = &module.globals[global];
            if placed.contains_key(&global) {
                continue;
            }
            let sharing = if data.space == Space::Local { Sharing::Group } else { Sharing::ReadOnly };
            let name = format!("{} variable `{}`", data.space.name(), data.name);
            placed.insert(global, self.add(name, data.ty.size(), data.align, sharing)?);
            pending.extend(data.initializer.iter().flat_map(|init| &init.relocations).map(|pointer| pointer.target));
        }
        for (&global, &[_, object]) in &placed {
            let Some(initializer) = &module.globals[global].initializer else { continue };
            self.fill(object, 0, &initializer.bytes);
            for relocation in &initializer.relocations {
                let address = placed[&relocation.target][0].wrapping_add(relocation.addend);
                self.fill(object, relocation.offset, &address.to_le_bytes());
            }
        }
        Ok(placed)
    }

    /// Adds the memory that lowered code expects from a host.
    fn add_lowered(&mut self, launch: &Launch, module: &Module) -> Result<Dispatch, Error> {
        let interface = launch.interface;
        let scratch_size = u64::from(interface.scratch_size);
        let mut dispatch = Dispatch::default();
        self.add_at(
            "local memory".into(),
            Space::LOCAL_BASE,
            launch.local_layout().1.next_multiple_of(8),
            Sharing::Group,
        )?;
        self.add_at("scratch".into(), Space::PRIVATE_BASE, scratch_size, Sharing::Item)?;
        if interface.has_input(Input::Scratch) || module.uses_input(Input::Scratch) {
            let size = launch
                .range
                .groups()
                .iter()
                .fold(scratch_size * self.width as u64, |size, &items| size.saturating_mul(items));
            dispatch.scratch = self.add("the scratch buffer".into(), size, 1, Sharing::Launch)?[0];
        }
        if let Some(data) = &interface.data {
            let [address, object] =
                self.add("the module data".into(), data.words.len() as u64 * 4, data.align, Sharing::ReadOnly)?;
            self.fill(object, 0, &data.bytes_at(address));
            dispatch.data = address;
        }
        dispatch.status = self.add("the status word".into(), 4, 1, Sharing::Launch)?[0];
        dispatch.block =
            self.add("the arguments".into(), interface.block_size.next_multiple_of(8).into(), 1, Sharing::ReadOnly)?[0];
        Ok(dispatch)
    }

    /// The registers of one of the kernel function's parameters.
    fn argument(&mut self, launch: &Launch, index: usize, lane_bytes: usize) -> Result<Vec<u64>, Error> {
        let argument = &launch.interface.arguments[index];
        let name = || format!("argument {index} (`{}`)", argument.name);
        Ok(match &launch.bindings[index] {
            Binding::Address(address) | Binding::Hidden(_, address) => vec![*address, self.memory.locate(*address)],
            Binding::Image(..) => vec![index as u64],
            Binding::Local(size) => {
                self.add(format!("the local memory of {}", name()), *size, 1, Sharing::Group)?.into()
            }
            Binding::Bytes(bytes) if argument.kind == ArgumentKind::Struct => {
                let pointer = self.add(name(), bytes.len() as u64, 1, Sharing::ReadOnly)?;
                self.fill(pointer[1], 0, bytes);
                pointer.into()
            }
            Binding::Bytes(bytes) => bytes.chunks(lane_bytes).map(little_endian).collect(),
        })
    }
}

/// The buffers become the first objects, in order. Unless this fails, the machine has taken their bytes.
pub fn machine<'a>(
    module: &Module,
    code: &'a Code,
    launch: Launch<'a>,
    buffers: &mut [Buffer],
    options: Options,
    examination: Option<Examination<'a>>,
) -> Result<Machine<'a>, Error> {
    let subgroup_size = launch.interface.required_subgroup_size.unwrap_or(options.subgroup_size);
    if !subgroup_size.is_power_of_two() || subgroup_size > u128::BITS {
        return Err(Error::Invalid(format!(
            "no sub-group has {subgroup_size} work-items; its size is a power of two, up to 128"
        )));
    }
    let options = Options { subgroup_size, ..options };
    let width = launch.range.group_size() as usize;
    let bookkeeping = 2 * u64::from(options.take_notes) + 2 * u64::from(options.sanitize);
    let mut layout = Layout { memory: Memory::default(), width, bytes_used: 0, bookkeeping, next_offset: 1 << 32 };
    layout.reserve((code.slot_count * width * 8) as u64)?;
    if options.take_notes || options.sanitize {
        // The buffers themselves and the caller's copy of them are the rest.
        check_room(buffers.iter().map(|buffer| buffer.bytes.len() as u64).sum::<u64>() * (CHECK_MEMORY_FACTOR - 2))?;
    }
    for buffer in &*buffers {
        let user = launch.bindings.iter().position(|binding| match *binding {
            Binding::Address(address) | Binding::Image(address, _) => {
                address.wrapping_sub(buffer.address) < buffer.bytes.len().max(1) as u64
            }
            _ => false,
        });
        let is_variables = launch.bindings.contains(&Binding::Hidden(Input::Variables, buffer.address));
        let unnamed = if is_variables { "the program's variables" } else { "shared virtual memory" };
        let name = user.map_or(unnamed.into(), |index| {
            format!("buffer `{}` (argument {index})", launch.interface.arguments[index].name)
        });
        layout.memory.add(name, buffer.address, buffer.bytes.len() as u64, Sharing::Launch, 0);
    }

    let mut presets: Vec<(Slot, u64)> = code.constants.clone();
    let globals = layout.add_globals(module, code)?;
    for (slots, global) in &code.globals {
        presets.extend(slots.iter().copied().zip(globals[global]));
    }
    for (slots, variable) in &code.variables {
        let name = format!("private variable `{}`", variable.name);
        presets.extend(slots.iter().copied().zip(layout.add(
            name,
            variable.ty.size(),
            variable.align,
            Sharing::Item,
        )?));
    }
    for (index, slots) in code.params.iter().enumerate() {
        let lane_bytes = launch.interface.arguments[index].size as usize / slots.len().next_power_of_two();
        presets.extend(slots.iter().copied().zip(layout.argument(&launch, index, lane_bytes)?));
    }
    let dispatch = layout.add_lowered(&launch, module)?;
    for (buffer, object) in buffers.iter_mut().zip(&mut layout.memory.objects) {
        let padded = buffer.bytes.len().next_multiple_of(4);
        object.bytes = std::mem::take(&mut buffer.bytes);
        object.bytes.reserve_exact(padded - object.bytes.len());
        object.bytes.resize(padded, 0);
        object.notes = Notes::new(padded);
    }
    Ok(Machine::new(code, launch, dispatch, layout.memory, &presets, options, examination))
}
