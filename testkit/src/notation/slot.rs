//! The ways to name one of a kernel's parameters.

use std::fmt;

use vulclan_runtime::{Parameter, ParameterKind, ShaderBinding};

#[derive(Clone, PartialEq, Eq)]
pub enum Slot {
    Index(usize),
    Binding(ShaderBinding),
    Name(String),
}

/// Stands for a shader's push constants, unless a parameter has this name.
const PUSH: &str = "push";

impl Slot {
    pub fn parse(text: &str) -> Slot {
        let binding = text
            .split_once(':')
            .and_then(|(set, binding)| Some(ShaderBinding { set: set.parse().ok()?, binding: binding.parse().ok()? }));
        text.parse().ok().map(Slot::Index).or(binding.map(Slot::Binding)).unwrap_or_else(|| Slot::Name(text.into()))
    }

    pub fn find(&self, parameters: &[Parameter]) -> Option<usize> {
        let position = |test: &dyn Fn(&Parameter) -> bool| parameters.iter().position(test);
        match self {
            &Slot::Index(index) => (index < parameters.len()).then_some(index),
            &Slot::Binding(binding) => position(&|parameter| parameter.binding == Some(binding)),
            Slot::Name(name) => position(&|parameter| parameter.name == *name).or_else(|| {
                let (last, bound) = parameters.split_last()?;
                let is_pushed = last.kind == ParameterKind::Value && bound.iter().all(|other| other.binding.is_some());
                (name == PUSH && is_pushed).then_some(bound.len())
            }),
        }
    }

    /// Whether a shader may declare it for its other entry points. An optimiser drops those, so there is no telling.
    pub fn may_be_unused(&self) -> bool {
        matches!(self, Slot::Binding(_)) || *self == Slot::Name(PUSH.into())
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Slot::Index(index) => write!(f, "{index}"),
            Slot::Binding(ShaderBinding { set, binding }) => write!(f, "{set}:{binding}"),
            Slot::Name(name) => write!(f, "`{name}`"),
        }
    }
}
