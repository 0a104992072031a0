//! Finds the text that a kernel's lines refer to.

use std::path::Path;

use vulclan_ir::linked_source_name;

use crate::unit::Unit;
use crate::{Program, host};

pub struct SourceText {
    /// Absent for the main source, if it was given as text.
    pub name: Option<String>,
    /// Absent if the text is not to be had.
    pub bytes: Option<Vec<u8>>,
}

fn read(name: &str) -> Option<Vec<u8>> {
    let path = Some(Path::new(name)).filter(|path| path.is_file())?;
    host::read(path, host::MAX_FILE_BYTES).ok()
}

impl Program {
    /// The file of a kernel's main source, if it had one.
    pub fn main_file(&self, kernel: &str) -> Option<String> {
        let (_, unit) = self.unit_of(kernel).ok().filter(|(_, unit)| unit.source.is_none())?;
        unit.spirv.main_file_name().filter(|name| !name.ends_with('>'))
    }

    /// `file` is as the kernel's locations have it.
    pub fn source_text(&self, kernel: &str, file: Option<&str>) -> SourceText {
        let name = file.map(String::from).or_else(|| self.main_file(kernel));
        let bytes = match &name {
            Some(name) => match self.all_units().enumerate().find(|&(place, _)| linked_source_name(place) == *name) {
                Some((_, unit)) => self.text_of(unit),
                None => read(name),
            },
            None => self.unit_of(kernel).ok().and_then(|(_, unit)| self.text_of(unit)),
        };
        SourceText { name, bytes }
    }

    /// A program binary holds no source, but the cache may know what it was built from.
    fn text_of(&self, unit: &Unit) -> Option<Vec<u8>> {
        unit.source.clone().or_else(|| self.cache()?.source_of(unit))
    }
}
