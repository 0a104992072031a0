//! What the mangled name of a built-in function says that LLVM's types do not: signs, pointees and kinds of image.

use std::fmt;

use vulclan_ir::ops::split_mangled;

/// What clang calls to make a sampler from its literal.
pub const SAMPLER_INITIALIZER: &str = "__translate_sampler_initializer";
/// No built-in comes near this, and a short symbol can stand for gigabytes.
const MAX_TEXT_BYTES: usize = 1024;

pub struct Signature {
    /// As the demangler writes them, such as `unsigned int __vector(4) const AS1*`.
    pub parameters: Vec<String>,
}

struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_TEXT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

fn words(parameter: &str) -> impl Iterator<Item = &str> {
    parameter.split([' ', '*', '(', ')']).filter(|word| !word.is_empty())
}

impl Signature {
    /// That of a function outside any namespace or class.
    pub fn of(symbol: &str) -> Option<Signature> {
        let (name, mangled) = split_mangled(symbol);
        if mangled.is_empty() || symbol.len() > MAX_TEXT_BYTES {
            return None;
        }
        let mut text = BoundedText(String::new());
        cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut text, &Default::default()).ok()?;
        let list = text.0.strip_prefix(name)?.strip_prefix('(')?.strip_suffix(')')?;
        Some(Signature { parameters: list.split_terminator(", ").map(str::to_owned).collect() })
    }

    /// Whether every parameter has one of OpenCL C's own types. Any other function is the program's overload.
    pub fn has_opencl_types(&self) -> bool {
        let is_opencl = |word: &str| {
            matches!(word, "void" | "bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "...")
                || matches!(word, "half" | "_Float16" | "float" | "double" | "__vector" | "const" | "volatile")
                || matches!(word, "_Atomic" | "memory_order" | "memory_scope")
                || word.starts_with("ocl_")
                || word.trim_start_matches("AS").parse::<u32>().is_ok()
        };
        self.parameters.iter().flat_map(|parameter| words(parameter)).all(is_opencl)
    }

    fn first_words(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().take(1).flat_map(|parameter| words(parameter))
    }

    /// Whether a parameter is, or points to, no unsigned integer. OpenCL's `char` is signed.
    pub fn is_signed(&self, index: usize) -> bool {
        self.parameters.get(index).is_none_or(|parameter| !words(parameter).any(|word| word == "unsigned"))
    }

    /// The scalar or the vector that the first parameter is or points to.
    pub fn first_element(&self) -> Option<vulclan_ir::Type> {
        use vulclan_ir::Type;
        let lane = self.first_words().find_map(|word| match word {
            "char" => Some(Type::I8),
            "short" => Some(Type::I16),
            "int" => Some(Type::I32),
            "long" => Some(Type::I64),
            "half" | "_Float16" => Some(Type::F16),
            "float" => Some(Type::F32),
            "double" => Some(Type::F64),
            _ => None,
        })?;
        let lanes = self.first_words().find_map(|word| word.parse::<u8>().ok()).unwrap_or(1);
        Some(Type { lanes, ..lane }).filter(|ty| ty.is_valid())
    }
}
