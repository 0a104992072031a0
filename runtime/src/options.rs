//! How a program is built.

use std::path::Path;
use std::sync::Arc;

use vulclan_frontend::Specialization;
use vulclan_producer::{ClangOptions, Header};

use crate::cache::Cache;
use crate::unit::Unit;
use crate::{Error, ErrorKind, Program, Result};

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub(crate) words: Vec<String>,
    pub(crate) headers: Vec<Header>,
    pub(crate) libraries: Vec<Program>,
    pub(crate) constants: Vec<Specialization>,
    pub(crate) cache: Option<Arc<Cache>>,
}

impl BuildOptions {
    pub fn new() -> BuildOptions {
        BuildOptions::default()
    }

    pub fn parse(text: &str) -> Result<BuildOptions> {
        let unclosed =
            || Error::new(ErrorKind::InvalidInput, format!("the build options have an unclosed quote: {text}"));
        Ok(BuildOptions { words: split(text).ok_or_else(unclosed)?, ..BuildOptions::default() })
    }

    pub fn option(mut self, option: impl Into<String>) -> BuildOptions {
        self.words.push(option.into());
        self
    }

    pub fn define(self, definition: impl Into<String>) -> BuildOptions {
        self.option("-D").option(definition)
    }

    pub fn include(self, folder: impl AsRef<Path>) -> BuildOptions {
        self.option("-I").option(folder.as_ref().to_string_lossy())
    }

    /// A header that is found before any file, by a source that is given as text. The first of a name counts.
    pub fn header(mut self, name: &str, text: &[u8]) -> BuildOptions {
        self.headers.push(Header { name: name.to_owned(), text: text.to_vec() });
        self
    }

    pub fn specialize(self, spec_id: u32, value: &[u8]) -> BuildOptions {
        self.with_constants(&[Specialization { id: spec_id, bytes: value.to_vec(), is_float: None }])
    }

    pub fn with_constants(mut self, constants: &[Specialization]) -> BuildOptions {
        self.constants.extend_from_slice(constants);
        self
    }

    pub fn link(mut self, library: &Program) -> BuildOptions {
        self.libraries.push(library.clone());
        self
    }

    pub fn cached(self, cache: Option<Arc<Cache>>) -> BuildOptions {
        BuildOptions { cache, ..self }
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// Fails if an option is not one of OpenCL's.
    pub fn for_clang(&self) -> Result<ClangOptions> {
        ClangOptions::parse(&self.words).map_err(Error::frontend)
    }
}

impl Program {
    /// A program of these units, with the libraries and the cache that the options name.
    pub(crate) fn of(units: Vec<Arc<Unit>>, options: &BuildOptions) -> Program {
        Program::new(units, None, options.libraries.clone(), options.cache.clone())
    }
}

/// Double quotes group, and are dropped. So do single ones around a whole word or a folder; in a macro's value they
/// make a character. A backslash keeps a quote, a space or another backslash. Nothing else is special, as `#` and `;`
/// would be to a shell.
fn split(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word = None::<String>;
    let mut quote = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let groups =
            character == '"' || character == '\'' && word.as_deref().is_none_or(|word| matches!(word, "-I" | "-D"));
        match quote {
            Some(open) if character == open => quote = None,
            None if character.is_whitespace() => words.extend(word.take()),
            None if groups => {
                quote = Some(character);
                // An empty pair of quotes is still a word.
                word.get_or_insert_default();
            }
            _ => {
                let kept = characters.next_if(|next| character == '\\' && matches!(next, '"' | '\'' | ' ' | '\\'));
                word.get_or_insert_default().push(kept.unwrap_or(character));
            }
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_split_as_programs_mean_them() {
        let text = r#" -I"a path" -I 'b c' -D S(x)=#x -DT=a;b  -DC='x' "-DQ=\"q r\"" -D'U=1 2' -Ia\ b -DN='\n' "#;
        let words = [
            "-Ia path",
            "-I",
            "b c",
            "-D",
            "S(x)=#x",
            "-DT=a;b",
            "-DC='x'",
            "-DQ=\"q r\"",
            "-DU=1 2",
            "-Ia b",
            r"-DN='\n'",
        ];
        assert_eq!(super::split(text).unwrap(), words);
        assert_eq!(super::split("-I\"open"), None);
    }

    #[test]
    fn a_nul_is_the_options_fault() {
        let error = super::BuildOptions::new().define("A=\0").for_clang().unwrap_err();
        assert!(error.kind() == crate::ErrorKind::InvalidInput && error.to_string().contains("has a NUL"), "{error}");
    }
}
