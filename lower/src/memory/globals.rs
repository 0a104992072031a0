//! Gives the module's variables their addresses: local ones in the local memory array, and constant ones in the module
//! data, which the host puts in a buffer.

use vulclan_ir::interface::{Input, KernelInterface, ModuleData};
use vulclan_ir::{Def, FuncId, Global, Module, SecondaryMap, Space, little_endian};

use crate::util::edit::{replace_at_entry, used_values};
use crate::{Error, Result};

const MAX_BYTES: u64 = 1 << 28;

pub fn place_globals(module: &mut Module, kernel: FuncId, interface: &mut KernelInterface) -> Result<()> {
    let used = module.globals_used_by(&module.functions[kernel]);
    let mut offsets = SecondaryMap::<Global, u64>::new();
    let (mut local_size, mut data_size) = (0u64, 0u64);
    for &global in &used {
        let data = &module.globals[global];
        let size = if data.space == Space::Local { &mut local_size } else { &mut data_size };
        offsets[global] = size.next_multiple_of(data.align.max(4));
        *size = offsets[global] + data.ty.size().max(1);
        if *size > MAX_BYTES {
            return Err(Error::Limit(format!("{} variables take more than {MAX_BYTES} bytes", data.space.name())));
        }
    }
    interface.local_memory_size = local_size as u32;

    let mut bytes = vec![0; data_size.next_multiple_of(4) as usize];
    let mut relocations = Vec::new();
    for &global in &used {
        let Some(initializer) = &module.globals[global].initializer else { continue };
        let mut put = |offset: u64, content: &[u8]| {
            bytes[(offsets[global] + offset) as usize..][..content.len()].copy_from_slice(content)
        };
        put(0, &initializer.bytes);
        for pointer in &initializer.relocations {
            if module.globals[pointer.target].space == Space::Local {
                return Err(Error::Invalid("a constant holds the address of local memory".into()));
            }
            put(pointer.offset, &offsets[pointer.target].wrapping_add(pointer.addend).to_le_bytes());
            relocations.push(offsets[global] + pointer.offset);
        }
    }
    let words = bytes.chunks(4).map(|word| little_endian(word) as u32).collect();
    interface.data = (data_size > 0).then_some(ModuleData { words, relocations });

    let func = &mut module.functions[kernel];
    let addresses = used_values(func, |value| matches!(func.def(value), Def::Global(_)));
    replace_at_entry(func, &addresses, |b, address| {
        let (ty, def) = (b.ty(address), b.func().def(address));
        let Def::Global(global) = def else { unreachable!("only the addresses of globals were collected") };
        match ty.space() {
            Some(Space::Local) => b.constant(ty, Space::LOCAL_BASE + offsets[global]),
            _ => b.offset(b.int_to_ptr(ty, b.load_input(Input::Data.index())), offsets[global]),
        }
    });
    module.globals.clear();
    Ok(())
}
