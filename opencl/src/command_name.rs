//! What reports call a command.

use std::fmt;

use opencl_sys::*;
use vulclan_diagnostics::text::kernel_name;
use vulclan_runtime::{Command, Place};

pub enum CommandName {
    Launch {
        symbol: String,
        /// 0 unless the program is checked.
        number: u64,
    },
    Transfer(&'static str),
    Marker,
}

impl CommandName {
    pub fn of(command: &Command, command_type: cl_command_type) -> CommandName {
        CommandName::Transfer(match (command, command_type) {
            (Command::Marker, _) => return CommandName::Marker,
            (Command::Launch(job), _) => {
                return CommandName::Launch { symbol: job.kernel_name().into(), number: job.number };
            }
            (_, CL_COMMAND_MAP_BUFFER | CL_COMMAND_MAP_IMAGE | CL_COMMAND_SVM_MAP) => "map",
            (_, CL_COMMAND_UNMAP_MEM_OBJECT | CL_COMMAND_SVM_UNMAP) => "unmap",
            (Command::Fill { .. }, _) => "fill",
            (Command::Copy { from: Place::Host(..), .. }, _) => "write",
            (Command::Copy { to: Place::Host(..), .. }, _) => "read",
            (Command::Copy { .. }, _) => "copy",
            (Command::HostAccess(_, access), _) if access.writes => "write",
            (Command::HostAccess(..), _) => "read",
        })
    }

    /// As suppressions have it.
    pub fn bare(&self) -> String {
        match self {
            CommandName::Launch { symbol, .. } => kernel_name(symbol),
            CommandName::Transfer(name) => (*name).into(),
            CommandName::Marker => "marker".into(),
        }
    }
}

impl fmt::Display for CommandName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            CommandName::Launch { number, .. } => write!(f, "kernel `{}` (launch {number})", self.bare()),
            _ => write!(f, "the {}", self.bare()),
        }
    }
}
