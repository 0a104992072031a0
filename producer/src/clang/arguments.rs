//! The command line of `clang -cc1`, the compiler proper.
//!
//! clang's driver is left out. It needs the temporary folder for a long command line, reads an option's value as a file
//! of options if it starts with `@`, and adds what a distribution has configured for the host's C.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use vulclan_ir::target::Capabilities;

use super::features::extension_macros;
use super::files::Files;
use super::{Clang, ClangOptions, Language, extensions, language_features};

/// These add to the folders that are searched for headers, each as its option does.
pub const SEARCH_VARIABLES: [(&str, &str); 2] = [("CPATH", "-I"), ("C_INCLUDE_PATH", "-isystem")];
/// Linux allows one argument 128 KiB, and with a small stack not much more for all.
const MAX_COMMAND_LINE_BYTES: usize = 32 << 10;

const ALWAYS: [&str; 8] = [
    "-emit-llvm",
    "-disable-free",
    "-disable-llvm-verifier",
    "-ferror-limit",
    "19",
    "-fgnuc-version=4.2.1",
    "-ffp-contract=on",
    // Otherwise a program binary would hold the name of the working folder.
    "-fdebug-compilation-dir=.",
];

const FOR_OPENCL: [&str; 9] = [
    // OpenCL only reserves `long double`, but a constant that ends in L has that type.
    "-mlong-double-64",
    "-finclude-default-header",
    "-cl-kernel-arg-info",
    // The user's own `-cl-std` comes later, and wins.
    "-cl-std=CL1.2",
    "-D__OPENCL_VERSION__=300",
    // With these, clang's header announces extensions of its own choice.
    "-U__SPIR__",
    "-U__SPIRV__",
    // A program's variables are never destroyed, and its log says so.
    "-Wexit-time-destructors",
    "-Wno-error=exit-time-destructors",
];

/// Compute capability 6.1 has atomics on doubles and `__dp4a`, and promises no independent progress to a warp's lanes.
const FOR_CUDA: [&str; 2] = ["-D__CUDACC__=1", "-D__CUDA_ARCH__=610"];

const FOR_HIP: [&str; 11] = [
    "-fcuda-is-device",
    "-fcuda-allow-variadic-functions",
    "-std=c++17",
    "-fdeclspec",
    "-ffreestanding",
    "-fno-builtin",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-nostdsysteminc",
    // The types of a kernel's parameters are known only from this.
    "-debug-info-kind=limited",
    "-D__HIPCC__=1",
];

/// Newer clangs make these errors, and working programs trip them.
const ONLY_WARNINGS: [&str; 3] = ["implicit-int", "incompatible-pointer-types", "int-conversion"];

/// The code is not optimised. But at `-O0` clang would leave out the body of an `inline` function.
/// Without `-funroll-loops`, it would mark every loop as one not to unroll.
const FOR_OUR_PRODUCER: [&str; 5] =
    ["-O1", "-funroll-loops", "-disable-llvm-passes", "-disable-lifetime-markers", "-relaxed-aliasing"];
const FOR_THE_TRANSLATOR: [&str; 2] = ["-O0", "-fgnu89-inline"];

/// clang 14 does not know these functions.
const ROTATIONS: [&str; 2] = [
    "-Dsub_group_rotate(value,delta)=sub_group_clustered_rotate(value,delta,get_max_sub_group_size())",
    "-Dsub_group_clustered_rotate(value,delta,size)=sub_group_shuffle(value,\
        bitselect(get_sub_group_local_id(),get_sub_group_local_id()+(delta),(uint)(size)-1))",
];

/// The other `-cl-` switches change nothing that is read from clang's output, and some are only the driver's.
const SWITCHES_FOR_CLANG: [&str; 7] = [
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-single-precision-constant",
    "-cl-std=",
    "-cl-unsafe-math-optimizations",
];

impl Clang {
    /// A command that reads `language` and writes to its standard output.
    pub(super) fn command(&self, triple: &str, language: &str) -> Command {
        let mut command = Command::new(&self.path);
        command.args(["-cc1", "-triple", triple, "-x", language, "-o", "-"]);
        // With opaque pointers these two have no way to tell an image from a buffer.
        command.args(matches!(self.version, 15 | 16).then_some("-no-opaque-pointers"));
        command
    }

    /// All that compiling OpenCL C takes, but the source.
    pub(super) fn arguments(&self, options: &ClangOptions, capabilities: &Capabilities) -> Vec<OsString> {
        let mut words: Vec<String> = ALWAYS.into_iter().chain(FOR_OPENCL).map(String::from).collect();
        let level = if self.translator.is_some() { &FOR_THE_TRANSLATOR[..] } else { &FOR_OUR_PRODUCER };
        words.extend(level.iter().map(|&word| word.to_owned()));
        words.extend(self.debug_information(options).map(|kind| format!("-debug-info-kind={kind}")));
        words.extend(ONLY_WARNINGS.map(|warning| format!("-Wno-error={warning}")));
        words.push(if capabilities.images { "-D__IMAGE_SUPPORT__=1" } else { "-U__IMAGE_SUPPORT__" }.to_owned());
        words.push(format!(
            "-cl-ext=-all,+{}",
            [extensions(capabilities), language_features(capabilities)].concat().join(",+")
        ));
        // Older clangs have no switch for some of the features.
        let version = options.words().iter().rev().find_map(|word| word.strip_prefix("-cl-std="));
        let has_version_2 = version.is_some_and(|version| !version.starts_with("CL1."));
        words.extend(extension_macros(capabilities, has_version_2).iter().map(|name| format!("-D{name}=1")));
        if has_version_2 {
            words.extend(language_features(capabilities).iter().map(|feature| format!("-D{feature}=1")));
        }
        if has_version_2 && self.version < 15 {
            words.extend(ROTATIONS.map(String::from));
        }
        words.extend(options.words().iter().filter(|word| is_for_clang(word)).cloned());
        with_search_folders(words)
    }

    /// Lines are always kept: a program binary that is saved now may be checked later.
    fn debug_information(&self, options: &ClangOptions) -> Option<&'static str> {
        match (&self.translator, options.has("-g")) {
            (None, true) => Some("limited"),
            (None, false) | (Some(_), true) => Some("line-tables-only"),
            // The translator stops at some kernels that have any.
            (Some(_), false) => None,
        }
    }
}

/// All that compiling HIP takes, but the source and our headers.
pub(super) fn for_hip(language: Language, options: &ClangOptions) -> Vec<OsString> {
    let fixed = ALWAYS.into_iter().chain(FOR_OUR_PRODUCER).chain(FOR_HIP);
    let own = options.words().iter().map(String::as_str).filter(|word| !word.starts_with("-cl-") && is_for_clang(word));
    let dialect = FOR_CUDA.into_iter().filter(|_| language == Language::Cuda);
    with_search_folders(fixed.chain(dialect).chain(own).map(String::from).collect())
}

fn with_search_folders(words: Vec<String>) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = words.into_iter().map(OsString::from).collect();
    for (variable, option) in SEARCH_VARIABLES {
        let folders = std::env::var_os(variable).filter(|folders| !folders.is_empty());
        for folder in folders.iter().flat_map(std::env::split_paths) {
            let folder = if folder.as_os_str().is_empty() { OsStr::new(".") } else { folder.as_os_str() };
            arguments.push([OsStr::new(option), folder].into_iter().collect());
        }
    }
    // Other drivers find a header in the working folder however it is included, and programs rely on that.
    arguments.push("-I.".into());
    arguments
}

fn is_for_clang(word: &str) -> bool {
    match word.starts_with("-cl-") {
        true => SWITCHES_FOR_CLANG.iter().any(|switch| word.starts_with(switch)),
        false => word != "-g",
    }
}

/// Adds the arguments, by way of a file if they are too long for a command line.
pub(super) fn add_arguments(command: &mut Command, arguments: &[OsString], files: &mut Files) -> io::Result<()> {
    let length: usize = arguments.iter().map(|argument| argument.len() + 1 + size_of::<usize>()).sum();
    if length <= MAX_COMMAND_LINE_BYTES {
        command.args(arguments);
        return Ok(());
    }
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    command.arg([OsStr::new("@"), files.add(&text)?.as_os_str()].into_iter().collect::<OsString>());
    Ok(())
}
