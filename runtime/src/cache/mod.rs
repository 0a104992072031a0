//! A folder of compiled sources, kernels and pipelines. It only ever saves time: whatever goes wrong with it counts as a miss.

mod includes;
mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use vulclan_frontend::Libclc;
use vulclan_ir::Assumptions;
use vulclan_ir::interface::KernelInterface;
use vulclan_ir::usage::Usage;
use vulclan_producer::{Clang, ClangOptions, SEARCH_VARIABLES};
use vulclan_runner::PipelineStore;

use crate::unit::{StoredUnit, Unit};
use crate::{Result, ShaderModule, Target};
use includes::Includes;
use store::Store;

pub(crate) type Digest = [u8; 32];

/// Each part is hashed with its length, so that two different lists never give the same bytes.
pub(crate) fn digest<Part: AsRef<[u8]>>(parts: impl IntoIterator<Item = Part>) -> Digest {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

fn text_key(unit: &Unit) -> Digest {
    digest([b"text", bytemuck::cast_slice::<u32, u8>(unit.spirv.words())])
}

/// Identifies one build of a program or a library by its path, size and time, without reading it.
fn identity(path: &Path) -> String {
    let metadata = std::fs::metadata(path).ok();
    format!("{:?} {:?}", path.canonicalize().ok(), metadata.map(|metadata| (metadata.len(), metadata.modified().ok())))
}

/// vulclan's part of the XDG cache folder.
pub fn user_cache_folder() -> Option<PathBuf> {
    // The XDG specification says to ignore a relative path.
    let absolute = |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("vulclan"))
}

#[derive(Debug)]
pub struct Cache {
    store: Store,
    compiler: String,
}

#[derive(Serialize, Deserialize)]
struct SourceEntry {
    includes: Includes,
    unit: StoredUnit,
}

#[derive(Serialize, Deserialize)]
struct KernelEntry {
    interface: KernelInterface,
    usage: Option<Usage>,
}

/// The driver's own compiled code for one shader.
pub(crate) struct Pipelines {
    cache: Arc<Cache>,
    shader: Digest,
}

impl Pipelines {
    fn key(&self, variant: &[u8]) -> Digest {
        digest([b"pipeline", &self.shader[..], variant])
    }
}

impl PipelineStore for Pipelines {
    fn load(&self, variant: &[u8]) -> Option<Vec<u8>> {
        self.cache.store.read(&self.key(variant), |(): (), blobs| Some(blobs.first()?.to_vec()))
    }

    fn save(&self, variant: &[u8], data: Vec<u8>) {
        self.cache.store.write(&self.key(variant), &(), &[data]);
    }
}

impl Cache {
    /// `compiler` is the file that this code was loaded from.
    pub fn new(folder: PathBuf, max_bytes: u64, compiler: &Path) -> Cache {
        Cache { store: Store { folder, max_bytes }, compiler: identity(compiler) }
    }

    pub(crate) fn pipelines(self: &Arc<Self>, words: &[u32]) -> Pipelines {
        Pipelines { cache: self.clone(), shader: digest([bytemuck::cast_slice::<u32, u8>(words)]) }
    }

    /// `compile` also gives the files that the source included, if it knows them.
    pub(crate) fn unit(
        &self,
        source: &[u8],
        clang: &Clang,
        options: &ClangOptions,
        target: &Target,
        compile: impl FnOnce() -> Result<(Unit, Option<Vec<PathBuf>>)>,
    ) -> Result<Unit> {
        let tools = [Some(&clang.path), clang.translator.as_ref()].into_iter().flatten().map(|tool| identity(tool));
        let searched = SEARCH_VARIABLES.map(|(name, _)| format!("{:?}", std::env::var_os(name)));
        let settings = tools.chain(searched).chain([target.to_json()]).chain(options.words().iter().cloned());
        let key = digest([&b"source"[..], self.compiler.as_bytes(), &digest(settings), source]);
        let current = self.store.read(&key, |entry: SourceEntry, blobs| {
            entry.includes.are_unchanged().then(|| Unit::restore(entry.unit, blobs.first()?).ok())?
        });
        if let Some(unit) = current {
            return Ok(unit);
        }
        let started = SystemTime::now();
        let (unit, included) = compile()?;
        self.store.write(&text_key(&unit), &(), &[source.to_vec()]);
        if let Some(includes) = included.and_then(|included| Includes::record(source, options, &included, started)) {
            let (stored, bytes) = unit.store();
            self.store.write(&key, &SourceEntry { includes, unit: stored }, &[bytes]);
        }
        Ok(unit)
    }

    /// The text that a unit was compiled from here, for one that has come back as a program binary.
    pub(crate) fn source_of(&self, unit: &Unit) -> Option<Vec<u8>> {
        self.store.read(&text_key(unit), |(): (), blobs| Some(blobs.first()?.to_vec()))
    }

    /// Gets a compiled kernel from the cache, or compiles and stores it. A cached module lacks its list of
    /// requirements, so it is fit to load but not to describe to another program.
    pub(crate) fn kernel(
        &self,
        program: &Digest,
        name: &str,
        target: &Target,
        assumptions: Assumptions,
        compile: impl FnOnce() -> Result<ShaderModule>,
    ) -> Result<ShaderModule> {
        let maths = Libclc::path().map_or(String::new(), |path| identity(&path));
        let settings = ["kernel", &self.compiler, &maths, &target.to_json(), &format!("{assumptions:?}"), name];
        let key = digest([&digest(settings), program]);
        let current = self.store.read(&key, |entry: KernelEntry, blobs| {
            let words = blobs.first()?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let interface = KernelInterface { usage: entry.usage, ..entry.interface };
            Some(ShaderModule { words, kernels: vec![interface], requirements: Vec::new() })
        });
        if let Some(module) = current {
            return Ok(module);
        }
        let module = compile()?;
        let bytes = module.words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let interface = module.kernels[0].clone();
        self.store.write(&key, &KernelEntry { usage: interface.usage.clone(), interface }, &[bytes]);
        Ok(module)
    }
}
