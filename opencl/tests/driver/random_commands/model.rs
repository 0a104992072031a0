//! Runs a program's steps one at a time on plain bytes. It knows nothing of queues, events or threads.

use std::collections::HashMap;

use super::kernels::{Kernel, SLOW_PASSES, TABLE_ENTRIES, table_entry};
use super::program::{Action, Area, Command, Format, Launch, Program, StepId};

/// The bytes that each check must find, with no gaps between the rows.
pub fn expectations(program: &Program) -> HashMap<StepId, Vec<u8>> {
    let mut model = Model { program, roots: vec![Vec::new(); program.memories.len()] };
    let mut expected = HashMap::new();
    for (id, step) in program.steps.iter().enumerate() {
        match &step.action {
            &Action::Create(memory) if program.memories[memory].root == memory => {
                model.roots[memory] = program.initial_bytes(memory);
            }
            &Action::Overwrite(area) => model.write(area, &program.bytes_written_by(id, area)),
            &Action::Check(area) => _ = expected.insert(id, model.read(area)),
            Action::Enqueue(enqueue) => model.run(&enqueue.command),
            _ => {}
        }
    }
    expected
}

struct Model<'p> {
    program: &'p Program,
    /// The bytes of each memory that owns any.
    roots: Vec<Vec<u8>>,
}

impl Model<'_> {
    fn read(&self, area: Area) -> Vec<u8> {
        let area = self.program.in_root(area);
        area.rows().map(|row| &self.roots[area.memory][row]).collect::<Vec<_>>().concat()
    }

    fn write(&mut self, area: Area, bytes: &[u8]) {
        assert_eq!(bytes.len(), area.bytes());
        let area = self.program.in_root(area);
        for (row, bytes) in area.rows().zip(bytes.chunks(area.size[0])) {
            self.roots[area.memory][row].copy_from_slice(bytes);
        }
    }

    fn read_words(&self, area: Area) -> Vec<u32> {
        bytemuck::pod_collect_to_vec(&self.read(area))
    }

    fn write_words(&mut self, area: Area, words: impl Iterator<Item = u32>) {
        self.write(area, bytemuck::cast_slice(&words.collect::<Vec<_>>()));
    }

    /// Gives each word of `area` a new value, from its index and its old one.
    fn update(&mut self, area: Area, new: impl Fn(usize, u32) -> u32) {
        self.write_words(area, self.read_words(area).into_iter().enumerate().map(|(i, old)| new(i, old)));
    }

    fn format(&self, area: Area) -> Format {
        self.program.image(area.memory).unwrap().format
    }

    fn run(&mut self, command: &Command) {
        match command {
            &Command::Transfer { from, to, .. } => self.write(to, &self.read(from)),
            Command::Fill { area, pattern } => self.write(*area, &pattern.repeat(area.bytes() / pattern.len())),
            Command::Launch(launch) => self.launch(launch),
            Command::Map(_) | Command::Unmap(_) | Command::FreeSvm(_) | Command::Marker | Command::Barrier => {}
        }
    }

    /// An area that is written is the same as another, or apart from it. So work-items do not affect each other.
    fn launch(&mut self, &Launch { kernel, ref areas, salt, .. }: &Launch) {
        let x = areas[0];
        match kernel {
            Kernel::Generate => self.update(x, |i, _| (i as u32 * 7).wrapping_add(salt)),
            Kernel::Combine => {
                let a = self.read_words(areas[1]);
                let b = self.read_words(areas[2]);
                self.update(x, |i, _| a[i].wrapping_mul(3).wrapping_add(b[i]).wrapping_add(salt));
            }
            Kernel::AddBytes => {
                let pairs = self.read(x).into_iter().zip(self.read(areas[1]));
                self.write(x, &pairs.map(|(x, a)| x.wrapping_add(a).wrapping_add(salt as u8)).collect::<Vec<_>>());
            }
            Kernel::CastConstAway => self.update(x, |_, x| x.wrapping_mul(5).wrapping_add(salt)),
            Kernel::ThroughInteger => self.update(x, |_, x| x.wrapping_add(salt)),
            Kernel::Choose => {
                let a = self.read_words(areas[2]);
                for (area, parity) in [(areas[0], 1), (areas[1], 0)] {
                    self.update(
                        area,
                        |i, x| if a[i] % 2 == parity { x.wrapping_add(a[i]).wrapping_add(salt) } else { x },
                    );
                }
            }
            Kernel::Sum => {
                let a = self.read_words(areas[1]);
                self.update(x, |_, total| a.iter().fold(total, |total, a| total.wrapping_add(a ^ salt)));
            }
            Kernel::Slow => {
                self.update(x, |_, x| (0..SLOW_PASSES).fold(x, |x, pass| x.wrapping_mul(3).wrapping_add(pass ^ salt)));
            }
            Kernel::LargePrivate => self.update(x, |_, x| x.wrapping_mul(3).wrapping_add(x % 8)),
            Kernel::LargeStruct => self.update(x, |_, x| x.wrapping_add(table_entry(salt, x as usize % TABLE_ENTRIES))),
            Kernel::Follow => {
                let a = self.read_words(areas[1]);
                self.update(x, |i, x| x.wrapping_add(a[i] ^ salt));
            }
            Kernel::Load(_) => {
                let format = self.format(areas[1]);
                let weigh = |pixel| {
                    let terms = format.decode(pixel).into_iter().zip([1, 3, 5, 7]);
                    terms.fold(salt, |sum, (channel, weight)| sum.wrapping_add(channel.wrapping_mul(weight)))
                };
                let pixels = self.read(areas[1]);
                self.write_words(x, pixels.chunks(format.pixel_bytes()).map(weigh));
            }
            Kernel::Store(_) => {
                let format = self.format(x);
                let mut pixels = Vec::new();
                for a in self.read_words(areas[1]) {
                    for channel in 0..format.channels as u32 {
                        pixels
                            .extend(&a.wrapping_add(salt.wrapping_mul(channel)).to_le_bytes()[..format.channel_bytes]);
                    }
                }
                self.write(x, &pixels);
            }
        }
    }
}
