//! The launches of the case files in OpenCL C 1.x and of some random kernels, each with its kernel as WGSL.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;
use vulclan_ir::float::Format;

use crate::support::{Folder, cases_folder, is_full_run, quoted};

/// With what the error says.
const INEXPRESSIBLE: [(&str, &str); 1] = [("many-kernel-arguments.cl", "too many buffers")];

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Given {
    Value(Vec<u8>),
    Buffer(Vec<u8>),
    /// A null pointer, or local memory of this size.
    Null(usize),
}

#[derive(Serialize)]
pub struct Launch {
    pub name: String,
    pub code: String,
    pub description: Value,
    pub global: Vec<u64>,
    pub arguments: Vec<Given>,
    #[serde(skip)]
    expected: HashMap<usize, Lanes>,
}

/// The bits of each lane in memory. The fourth of a vector of three has none.
struct Lanes {
    bits: Vec<Option<u64>>,
    size: usize,
    is_float: bool,
    ulp: u64,
}

impl Lanes {
    fn parse(ty: &str, words: &[&str]) -> Lanes {
        let (ty, count) = ty.split_once('[').map_or((ty, "1"), |(ty, count)| (ty, count.trim_end_matches(']')));
        let (name, width) = ty.split_at(ty.find(char::is_numeric).unwrap_or(ty.len()));
        let (width, is_float) = (width.parse().unwrap_or(1usize), matches!(name, "float" | "half"));
        let sizes = [("char", 1), ("short", 2), ("half", 2), ("int", 4), ("float", 4), ("long", 8)];
        let size = sizes.into_iter().find(|known| name.ends_with(known.0)).expect(ty).1;
        let (words, ulp) = match words {
            [values @ .., "tolerance", ulp, "ulp"] => (values, ulp.parse().unwrap()),
            _ => (words, 0),
        };
        let number = |word: &&str| match word.strip_prefix("0x") {
            _ if is_float => {
                Format(size as u32 * 8).encode(word.parse().or(hexf_parse::parse_hexf64(word, false)).expect(word))
            }
            Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
            None => word.parse::<i128>().expect(word) as u64,
        };
        let mut values = words.iter().filter(|word| !matches!(**word, "repeat" | "NULL")).map(number).cycle();
        let lanes = 0..count.parse::<usize>().unwrap() * width.next_power_of_two();
        let bits = lanes.map(|lane| (lane % width.next_power_of_two() < width).then(|| values.next()).flatten());
        Lanes { bits: bits.collect(), size, is_float, ulp }
    }

    fn bytes(&self) -> Vec<u8> {
        self.bits.iter().flat_map(|bits| bits.unwrap_or(0).to_le_bytes().into_iter().take(self.size)).collect()
    }
}

impl Launch {
    /// `buffer` gives an argument's bytes after the launch.
    pub fn check(&self, mut buffer: impl FnMut(usize) -> Vec<u8>) {
        assert!(!self.expected.is_empty());
        for (&index, Lanes { bits, size, is_float, ulp }) in &self.expected {
            let (bytes, format) = (buffer(index), Format(*size as u32 * 8));
            for (lane, expected) in bits.iter().enumerate().filter_map(|(lane, bits)| Some((lane, (*bits)?))) {
                let expected = vulclan_ir::little_endian(&expected.to_le_bytes()[..*size]);
                let found = vulclan_ir::little_endian(&bytes[lane * size..][..*size]);
                let are_nans = *is_float && format.decode(found).is_nan() && format.decode(expected).is_nan();
                let name = &self.name;
                assert!(
                    are_nans || found.abs_diff(expected) <= *ulp,
                    "{name}: {index}[{lane}] is {found:#x}, not {expected:#x}"
                );
            }
        }
    }
}

type Section<'t> = Vec<(&'t str, Vec<&'t str>)>;

fn section(text: &str) -> Section<'_> {
    let entries = text.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
    entries.map(|(key, value)| (key.trim(), value.split_whitespace().collect())).collect()
}

/// Gives nothing for a kernel that is refused as listed.
fn launch(path: &Path, keys: &Section) -> Option<Launch> {
    let file = path.file_name().unwrap().to_str().unwrap();
    let value = |key: &str| keys.iter().rev().find(|entry| entry.0 == key).map(|entry| entry.1.clone());
    let dimensions = value("dimensions").map_or(1, |words| words[0].parse().unwrap());
    let sizes = |key| value(key).unwrap_or(vec!["1"; 3])[..dimensions].to_vec();
    let (kernel, local) = (value("kernel_name").unwrap()[0], sizes("local_size").join(","));
    let (path, options) = (
        quoted(&path.with_file_name(value("program_source_file").map_or(file, |words| words[0]))),
        value("build_options").unwrap_or_default().join(" "),
    );
    let folder = Folder::new();
    let compile = |output: &str| {
        folder.vulclan(&format!(
            "compile {path} --options '{options}' --kernel {kernel} --local {local} --local-memory 4096 -o {output}"
        ))
    };
    if let Some((_, message)) =
        INEXPRESSIBLE.iter().find(|listed| listed.0 == file).filter(|_| compile("k.wgsl").code != Some(0))
    {
        compile("k.wgsl").fails_with(2, message);
        return None;
    }
    for output in ["k.metal", "k.hlsl", "k.wgsl"] {
        compile(output).succeeds();
    }

    let description: Value = serde_json::from_slice(&folder.read("k.json")).unwrap();
    let mut arguments = vec![Given::Null(0); description["kernels"][0]["arguments"].as_array().unwrap().len()];
    let mut expected = HashMap::new();
    for (key, words) in keys.iter().filter(|entry| entry.0.starts_with("arg_")) {
        let (index, is_buffer) = (words[0].parse::<usize>().unwrap(), words[1] == "buffer");
        let bytes = format!("uchar[{}]", words.len() - 2);
        let ty = if words[1] == "struct" { &bytes } else { words[1 + usize::from(is_buffer)] };
        let lanes = Lanes::parse(ty, &words[2 + usize::from(is_buffer)..]);
        match *key {
            "arg_in" if words.last() == Some(&"NULL") => arguments[index] = Given::Null(lanes.bytes().len()),
            "arg_in" => arguments[index] = if is_buffer { Given::Buffer } else { Given::Value }(lanes.bytes()),
            _ => {
                if let Given::Null(_) = arguments[index] {
                    arguments[index] = Given::Buffer(vec![0; lanes.bytes().len()]);
                }
                expected.insert(index, lanes);
            }
        }
    }
    let global = sizes("global_size").iter().map(|size| size.parse().unwrap()).collect();
    let code = String::from_utf8(folder.read("k.wgsl")).unwrap();
    Some(Launch { name: format!("{file}, {kernel}"), code, description, global, arguments, expected })
}

pub static LAUNCHES: LazyLock<Vec<Launch>> = LazyLock::new(|| {
    let mut launches = Vec::new();
    let (folder, count) = (Folder::new(), if is_full_run() { 500 } else { 30 });
    folder.vulclan(&format!("fuzz --profile portable --count {count} --generate random")).succeeds();
    let files =
        [cases_folder(), folder.path("random")].into_iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    for path in files.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() != "ir") {
        let text = std::fs::read_to_string(&path).unwrap().replace("\\\n", " ");
        let case = text.split_once("/*!").map_or(&*text, |(_, rest)| rest.split("!*/").next().unwrap());
        let mut sections = case.split("[test]").map(section);
        let config = sections.next().unwrap();
        let needs_more = |(key, words): &(&str, Vec<&str>)| {
            key.starts_with("require_") || key.starts_with("need_") || *key == "clc_version_min" && words[0] > "12"
        };
        if !config.iter().any(needs_more) {
            launches.extend(sections.filter_map(|test| launch(&path, &[config.clone(), test].concat())));
        }
    }
    assert!(launches.len() >= 39 + count, "{}", launches.len());
    launches
});
