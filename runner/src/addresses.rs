//! The addresses that portable kernels see. Each buffer has a number, which is their high word.

use vulclan_ir::launch::Binding;

use crate::Buffer;

/// Numbers are used again, so that they stay far below the tags of the other spaces.
#[derive(Default)]
pub(crate) struct Numbers {
    highest: u32,
    free: Vec<u32>,
}

impl Numbers {
    pub fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.highest += 1;
            self.highest
        })
    }

    pub fn give_back(&mut self, number: u32) {
        self.free.push(number);
    }
}

/// `bindings` with addresses in `buffers` as a portable kernel takes them. They differ only on a device that has its own.
pub(crate) fn portable_bindings(bindings: &[Binding], buffers: &[&Buffer]) -> Vec<Binding> {
    let translate = |address: u64| {
        let in_buffer = |buffer: &&Buffer| {
            let offset = address.checked_sub(buffer.address()).filter(|&offset| offset <= buffer.size())?;
            Some(buffer.portable_address() + offset)
        };
        buffers.iter().find_map(in_buffer).unwrap_or(0)
    };
    let translated = |binding: &Binding| match *binding {
        Binding::Address(address) => Binding::Address(translate(address)),
        Binding::Hidden(input, address) if input.is_address() => Binding::Hidden(input, translate(address)),
        _ => binding.clone(),
    };
    bindings.iter().map(translated).collect()
}
