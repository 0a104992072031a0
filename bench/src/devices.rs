//! Tells whether Vulkan, OpenCL and CUDA speak of the same device.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub name: String,
    pub uuid: Option<[u8; 16]>,
    pub is_gpu: bool,
}

/// Why two devices are taken to be the same GPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Uuid,
    /// AMD's and Intel's drivers do not agree with Mesa's on a UUID, and older drivers have none.
    Name,
}

/// Drivers add notes to a name in brackets, as in "AMD Radeon RX 6800 (RADV NAVI21)" and "Intel(R) Arc(tm) A770".
fn plain_name(name: &str) -> String {
    let mut depth = 0;
    let mut plain = String::new();
    for letter in name.chars() {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth -= 1,
            _ if depth == 0 && letter.is_alphanumeric() => plain.push(letter.to_ascii_lowercase()),
            _ => {}
        }
    }
    plain
}

impl Identity {
    /// The index of this GPU among another driver's devices. A name counts only if no second GPU has it.
    pub fn find_among(&self, others: &[Identity]) -> Option<(usize, Evidence)> {
        let gpus = || others.iter().enumerate().filter(|(_, other)| self.is_gpu && other.is_gpu);
        let uuid = self.uuid.filter(|uuid| *uuid != [0; 16]);
        if let Some((index, _)) = gpus().find(|(_, other)| uuid.is_some() && other.uuid == uuid) {
            return Some((index, Evidence::Uuid));
        }
        let namesakes: Vec<_> = gpus().filter(|(_, other)| plain_name(&other.name) == plain_name(&self.name)).collect();
        match namesakes[..] {
            [(index, _)] => Some((index, Evidence::Name)),
            _ => None,
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn gpu(name: &str, uuid: Option<u8>) -> Identity {
        Identity { name: name.into(), uuid: uuid.map(|byte| [byte; 16]), is_gpu: true }
    }

    pub fn cpu(name: &str) -> Identity {
        Identity { is_gpu: false, ..gpu(name, None) }
    }

    #[test]
    fn a_uuid_tells_like_cards_apart_and_a_name_does_not() {
        let cards = [gpu("NVIDIA H100", Some(1)), gpu("NVIDIA H100", Some(2))];
        assert_eq!(gpu("NVIDIA H100", Some(2)).find_among(&cards), Some((1, Evidence::Uuid)));
        assert_eq!(gpu("NVIDIA H100", None).find_among(&cards), None);
    }

    #[test]
    fn names_match_without_their_notes() {
        let others = [cpu("AMD Ryzen 9"), gpu("AMD Radeon RX 6800", Some(1)), gpu("Intel(R) Arc(TM) A770", None)];
        assert_eq!(gpu("AMD Radeon RX 6800 (RADV NAVI21)", Some(2)).find_among(&others), Some((1, Evidence::Name)));
        assert_eq!(gpu("Intel(R) Arc(tm) A770 (DG2)", None).find_among(&others), Some((2, Evidence::Name)));
        assert_eq!(gpu("AMD Radeon RX 6800 XT (RADV NAVI21)", None).find_among(&others), None);
    }

    #[test]
    fn processors_and_blank_uuids_match_nothing() {
        assert_eq!(cpu("llvmpipe").find_among(&[cpu("llvmpipe"), gpu("llvmpipe", None)]), None);
        assert_eq!(gpu("one", Some(0)).find_among(&[gpu("another", Some(0))]), None);
        assert_eq!(gpu("one", None).find_among(&[gpu("another", None)]), None);
    }
}
