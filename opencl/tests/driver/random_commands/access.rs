//! Which bytes a step touches, and which pairs of steps OpenCL leaves undefined unless they are ordered.

use super::program::{Action, Area, Command, Kind, MapMode, MemoryId, Program};

#[derive(Clone, Copy)]
pub struct Access {
    /// The memory that the step names.
    pub through: MemoryId,
    /// In the memory that owns the bytes.
    area: Area,
    writes: bool,
    /// It maps, unmaps, or goes through a mapped pointer.
    is_mapped: bool,
}

impl Access {
    pub fn new(program: &Program, area: Area, writes: bool) -> Access {
        let is_mapped = program.mapping(area.memory).is_some();
        Access { through: area.memory, area: program.in_root(area), writes, is_mapped }
    }

    /// What a mapping claims, from its map to its unmap.
    pub fn of_mapping(program: &Program, mapping: MemoryId) -> Access {
        let (_, mode) = program.mapping(mapping).unwrap();
        Access::new(program, program.whole(mapping), mode != MapMode::Read)
    }

    /// Commands conflict only over the same bytes, since programs share out one buffer between queues. A mapping keeps
    /// commands off its whole object and those related to it ("Accessing mapped regions of a memory object").
    pub fn conflicts_with(self, other: Access) -> bool {
        (self.writes || other.writes)
            && self.area.memory == other.area.memory
            && (self.is_mapped != other.is_mapped || self.area.overlaps(other.area))
    }
}

pub fn of_command(program: &Program, command: &Command) -> Vec<Access> {
    let access = |area, writes| Access::new(program, area, writes);
    match command {
        &Command::Transfer { from, to, .. } => vec![access(from, false), access(to, true)],
        &Command::Fill { area, .. } => vec![access(area, true)],
        Command::Launch(launch) => {
            launch.areas.iter().zip(launch.kernel.writes()).map(|(&area, &writes)| access(area, writes)).collect()
        }
        &Command::Map(mapping) | &Command::Unmap(mapping) => vec![Access::of_mapping(program, mapping)],
        &Command::FreeSvm(memory) => vec![access(program.whole(memory), true)],
        Command::Marker | Command::Barrier => Vec::new(),
    }
}

pub fn of_action(program: &Program, action: &Action) -> Vec<Access> {
    match *action {
        Action::Overwrite(area) => vec![Access::new(program, area, true)],
        Action::Check(area) => vec![Access::new(program, area, false)],
        // Unlike a release, `clSVMFree` does not wait for the commands that use the memory.
        Action::Release(memory) if matches!(program.memories[memory].kind, Kind::Svm) => {
            vec![Access::new(program, program.whole(memory), true)]
        }
        Action::Enqueue(ref enqueue) => of_command(program, &enqueue.command),
        _ => Vec::new(),
    }
}
