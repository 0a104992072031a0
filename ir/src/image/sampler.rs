//! Samplers. In the IR and among a kernel's arguments, one is the bits of an OpenCL C sampler literal.

/// The fields of a sampler literal.
pub mod sampler_bits {
    pub const NORMALIZED: u32 = 1;
    pub const ADDRESSING: u32 = 0xe;
    pub const NEAREST: u32 = 0x10;
    pub const LINEAR: u32 = 0x20;
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Addressing {
    #[default]
    None = 0,
    ClampToEdge = 2,
    Clamp = 4,
    Repeat = 6,
    MirroredRepeat = 8,
}

impl Addressing {
    /// In the order of SPIR-V and of the OpenCL API.
    pub const ALL: [Addressing; 5] = [Self::None, Self::ClampToEdge, Self::Clamp, Self::Repeat, Self::MirroredRepeat];

    /// OpenCL's, with no `CL_ADDRESS_`.
    pub fn name(self) -> &'static str {
        ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"][self as usize / 2]
    }

    /// In any case.
    pub fn named(name: &str) -> Option<Addressing> {
        Self::ALL.into_iter().find(|mode| mode.name().eq_ignore_ascii_case(name))
    }
}

/// What a coordinate between pixels reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// How a kernel reads an image at a coordinate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

impl Sampler {
    pub fn bits(self) -> u32 {
        let filter = if self.filter == Filter::Linear { sampler_bits::LINEAR } else { sampler_bits::NEAREST };
        u32::from(self.normalized) | self.addressing as u32 | filter
    }

    pub fn from_bits(bits: u32) -> Sampler {
        let addressing = Addressing::ALL.into_iter().find(|&mode| mode as u32 == bits & sampler_bits::ADDRESSING);
        Sampler {
            normalized: bits & sampler_bits::NORMALIZED != 0,
            addressing: addressing.unwrap_or_default(),
            filter: if bits & sampler_bits::LINEAR == 0 { Filter::Nearest } else { Filter::Linear },
        }
    }
}
