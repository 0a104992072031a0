//! A stream for an engine that runs one command at a time, on the thread that advances it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use vulclan_runner::CommandOptions;

use super::{Engine, Stream};
use crate::{Command, LaunchReport, Result};

pub struct Serial {
    engine: Arc<dyn Engine>,
    commands: VecDeque<(Command, CommandOptions)>,
    outcomes: VecDeque<Result<LaunchReport>>,
}

impl Serial {
    pub fn boxed(engine: Arc<dyn Engine>) -> Box<dyn Stream> {
        Box::new(Serial { engine, commands: VecDeque::new(), outcomes: VecDeque::new() })
    }
}

impl Stream for Serial {
    fn push(&mut self, command: Command, options: CommandOptions) {
        self.commands.push_back((command, options));
    }

    fn backlog(&self) -> usize {
        self.commands.len()
    }

    fn advance(&mut self, _: Duration) {
        let Some((command, options)) = self.commands.pop_front() else { return };
        if let Err(error) =
            self.outcomes.push_back_mut(self.engine.run(command, options)).as_ref().map_err(Clone::clone)
        {
            self.outcomes.extend(self.commands.drain(..).map(|_| Err(error.clone())));
        }
    }

    fn pop(&mut self) -> Option<Result<LaunchReport>> {
        self.outcomes.pop_front()
    }
}
