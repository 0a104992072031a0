//! SPIR-V from the `llvm-spirv` that the user has chosen.
//!
//! That translator takes a function for a built-in by its name alone, even if it is the program's own overload. It
//! has only some of C11's atomics, and aborts at some other valid programs. In these cases our own producer steps in,
//! and the build log says so.

use std::path::Path;
use std::process::Command;

use super::{Clang, Compiled, TRIPLE, tool};
use crate::{Error, Result, Translation, llvm, notes, translate};

/// How a mangled name says that a parameter is `_Atomic`.
const C11_ATOMIC_MARK: &str = "U7_Atomic";

impl Clang {
    pub(super) fn produce_with(&self, translator: &Path, assembly: &[u8]) -> Result<Compiled> {
        let instead = |translation: Translation, reason: &str| {
            let log = format!("note: {} was not used, since {reason}", translator.display());
            Ok(Compiled { translation, log, includes: None })
        };
        let module = llvm::parse(assembly)?;
        if notes::defines_overloads(&module) {
            return instead(translate(assembly)?, "it would mistake the program's overloads for built-in functions");
        }
        if module.globals.iter().any(|global| global.name.contains(C11_ATOMIC_MARK)) {
            return instead(translate(assembly)?, "it has only some of the C11 atomics");
        }
        match self.run_translator(translator, assembly) {
            Ok(words) => {
                let notes = [notes::argument_notes(&module), notes::attribute_notes(&module)].concat();
                let translation = Translation { words, notes, defines_overloads: false };
                Ok(Compiled { translation, log: String::new(), includes: None })
            }
            Err(Error::Compiler(messages)) if let Ok(ours) = translate(assembly) => {
                instead(ours, &format!("it failed: {}", messages.lines().next().unwrap_or_default()))
            }
            Err(error) => Err(error),
        }
    }

    fn run_translator(&self, translator: &Path, assembly: &[u8]) -> Result<Vec<u32>> {
        let mut assemble = self.command(TRIPLE, "ir");
        assemble.args(["-emit-llvm-bc", "-disable-llvm-passes", "-w", "-"]);
        let bitcode = tool::run(assemble, assembly)?.output;
        let mut translate = Command::new(translator);
        // Naming the frames of its own crash would take it seconds.
        translate.args(["-", "-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let spirv = tool::run(translate, &bitcode)?.output;
        Ok(spirv.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect())
    }
}
