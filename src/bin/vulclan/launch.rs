//! The flags that describe one launch, which `run` and `inspect` share.

use anyhow::{Context, Result, bail, ensure};
use vulclan_runtime::{Arg, Device, Kernel, ParameterKind, Program, WorkSize};
use vulclan_testkit::memory::Memory;
use vulclan_testkit::notation::Slot;
pub use vulclan_testkit::notation::argument::ARGUMENT_HELP;
use vulclan_testkit::notation::argument::{self, Array, Value};

use crate::options::SourceArgs;
use crate::output::note;

#[derive(clap::Args)]
pub struct LaunchArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// The kernel, if the file has several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of work-items
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes, required_unless_present = "groups")]
    global: Option<Sizes>,
    /// The number of work-groups, in place of --global
    #[arg(long, visible_alias = "grid", value_name = "X[,Y[,Z]]", value_parser = sizes, conflicts_with = "global")]
    groups: Option<Sizes>,
    /// The size of a work-group [default: chosen to fit]
    #[arg(long, visible_alias = "block", value_name = "X[,Y[,Z]]", value_parser = sizes)]
    local: Option<Sizes>,
    /// The first global ID
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = sizes)]
    offset: Option<Sizes>,
    /// One for each of the kernel's parameters, in order
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    arg: Vec<String>,
    /// An argument by a shader's SET:BINDING, by its name, or `push` for the push constants
    #[arg(long, value_name = "WHERE=ARG")]
    bind: Vec<String>,
}

#[derive(Clone)]
struct Sizes(Vec<u64>);

fn sizes(text: &str) -> Result<Sizes> {
    let size = |size: &str| size.trim().parse().ok().with_context(|| format!("`{size}` is not a size"));
    text.split([',', 'x']).map(size).collect::<Result<_>>().map(Sizes)
}

pub struct Launch {
    pub kernel: Kernel,
    pub size: WorkSize,
    pub arguments: Vec<Arg>,
    /// Each buffer and image, with the index of its argument and what it was given.
    pub buffers: Vec<(usize, Memory, Array)>,
}

impl LaunchArgs {
    /// `implied` are build options that other flags call for.
    pub fn prepare(&self, device: &Device, implied: &str) -> Result<Launch> {
        self.bind(&self.source.build(device.target(), implied)?, device)
    }

    pub fn bind(&self, program: &Program, device: &Device) -> Result<Launch> {
        let kernel = match (&self.kernel, &program.kernel_names()[..]) {
            (Some(name), _) => program.kernel(name, device)?,
            (None, [only]) => program.kernel(only, device)?,
            (None, []) => bail!("{} has no kernel", self.source.file.display()),
            (None, names) => bail!("choose a kernel with --kernel: {}", names.join(", ")),
        };

        let mut arguments = Vec::new();
        let mut buffers = Vec::new();
        for (index, value) in read_arguments(&kernel, &self.arg, &self.bind)?.into_iter().enumerate() {
            let (memory, array) = match value {
                Value::Plain(arg) => {
                    arguments.push(arg);
                    continue;
                }
                Value::Buffer(array) => (device.buffer_from(&array.bytes).map(Memory::Buffer), array),
                Value::Image(shape, array) => (shape.create(device, Some(&array.bytes)).map(Memory::Image), array),
            };
            let memory = memory.with_context(|| format!("argument {index} (`{}`)", kernel.parameters()[index].name))?;
            arguments.push(memory.arg());
            buffers.push((index, memory, array));
        }

        Ok(Launch { kernel, size: self.size_with(self.local()), arguments, buffers })
    }

    pub fn local(&self) -> Option<&[u64]> {
        self.local.as_ref().map(|local| &local.0[..])
    }

    /// Absent if the launch is counted in work-groups.
    pub fn global(&self) -> Option<&[u64]> {
        self.global.as_ref().map(|global| &global.0[..])
    }

    pub fn size_with(&self, local: Option<&[u64]>) -> WorkSize {
        let groups = self.groups.as_ref().map(|groups| WorkSize::groups(&groups.0));
        let size = groups.or(self.global().map(WorkSize::new)).expect("clap requires one");
        let size = local.into_iter().fold(size, WorkSize::local);
        self.offset.iter().fold(size, |size, offset| size.offset(&offset.0))
    }
}

impl Launch {
    /// The buffers and images that the kernel may write, each with its parameter's name.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Memory, &Array)> {
        let parameters = self.kernel.parameters();
        let written = self.buffers.iter().filter(|(index, ..)| !parameters[*index].is_read_only);
        written.map(|(index, memory, array)| (&*parameters[*index].name, memory, array))
    }

    /// Gives those their first content again.
    pub fn restore(&self) -> Result<()> {
        Ok(self.outputs().try_for_each(|(_, memory, array)| memory.write(&array.bytes))?)
    }
}

/// What `--bind` gives each parameter.
fn bound_texts<'t>(kernel: &Kernel, bindings: &'t [String]) -> Result<Vec<Option<&'t str>>> {
    let mut texts = vec![None; kernel.parameters().len()];
    for binding in bindings {
        let (slot, text) =
            binding.split_once('=').with_context(|| format!("--bind takes WHERE=ARG, not `{binding}`"))?;
        let slot = Slot::parse(slot);
        match slot.find(kernel.parameters()) {
            Some(index) => ensure!(texts[index].replace(text).is_none(), "{slot} is bound twice"),
            None if slot.may_be_unused() => {
                note(format_args!("warning: kernel `{}` does not use {slot}", kernel.name()))
            }
            None => bail!("kernel `{}` has no argument {slot}", kernel.name()),
        }
    }
    Ok(texts)
}

/// `in_order` are for the parameters that `bindings` leave out.
fn read_arguments(kernel: &Kernel, in_order: &[String], bindings: &[String]) -> Result<Vec<Value>> {
    let parameters = kernel.parameters();
    let bound = bound_texts(kernel, bindings)?;
    let declaration = |parameter: &vulclan_runtime::Parameter| {
        let (space, star) = match parameter.kind {
            ParameterKind::Buffer => ("", "*"),
            ParameterKind::Local => ("local ", "*"),
            ParameterKind::Image(_) => ("image ", ""),
            ParameterKind::Sampler => ("sampler ", ""),
            _ => ("", ""),
        };
        format!(
            "{}{space}{}{star}{}",
            parameter.binding.map_or(String::new(), |binding| format!("{} ", Slot::Binding(binding))),
            parameter.element_type.as_ref().map_or(String::new(), |ty| format!("{ty} ")),
            parameter.name
        )
    };
    let unbound: Vec<_> =
        parameters.iter().zip(&bound).filter(|pair| pair.1.is_none()).map(|pair| declaration(pair.0)).collect();
    ensure!(
        in_order.len() == unbound.len(),
        "kernel `{}` takes {} {}argument(s) ({}), but {} --arg were given",
        kernel.name(),
        unbound.len(),
        if bindings.is_empty() { "" } else { "more " },
        unbound.join(", "),
        in_order.len()
    );
    let mut in_order = in_order.iter().map(String::as_str);
    let texts = bound.into_iter().filter_map(|text| text.or_else(|| in_order.next()));
    let read = |(index, (parameter, text)): (usize, (_, &str))| {
        argument::read(parameter, index, text)
            .with_context(|| format!("argument {index} (`{}`)", declaration(parameter)))
    };
    parameters.iter().zip(texts).enumerate().map(read).collect()
}
