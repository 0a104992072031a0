//! What a program does around its kernels, timed by the host's clock. Every sample has new data and checks its
//! result, outside the time that it gives.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fastrand::Rng;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
use serde::{Deserialize, Serialize};

use super::session::{Session, Sizes, set_buffers};

/// The words of a small transfer, and the work-items of every launch.
const SMALL: usize = 4;
const ONE_GROUP: Sizes = [[SMALL, 1]; 2];
/// The words of 64 KiB and of 64 MiB.
const MEDIUM: usize = 1 << 14;
const LARGE: usize = 1 << 24;
const ROWS: usize = 1_000_000;
/// How often a sample repeats something short that waits each time, and something that waits once at the end.
const WAITED: usize = 200;
const QUEUED: usize = 1000;

type Small = [u32; SMALL];

const TERM: Small = [1, 20, 300, 4000];
static TERMS: LazyLock<Vec<Small>> = LazyLock::new(|| {
    let mut rng = Rng::with_seed(1);
    (0..QUEUED).map(|_| std::array::from_fn(|_| rng.u32(..))).collect()
});

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    LaunchAndWait,
    LaunchInSeries,
    WriteThenLaunch,
    LaunchThenRead,
    MapToRead,
    MapToWrite,
    Fill,
    CopyRows,
    AllocateMedium,
    AllocateLarge,
    WritePlain,
    WritePinned,
    ReadPlain,
    ReadPinned,
}

pub const SHORT_OPERATIONS: [(&str, Operation); 10] = [
    ("launch and wait", Operation::LaunchAndWait),
    ("launch, 1000 in a row", Operation::LaunchInSeries),
    ("write 16 B, launch", Operation::WriteThenLaunch),
    ("launch, read 16 B", Operation::LaunchThenRead),
    ("map 64 MiB to read", Operation::MapToRead),
    ("map 64 MiB to write", Operation::MapToWrite),
    ("fill 64 MiB", Operation::Fill),
    ("copy 1e6 rows of 4 B", Operation::CopyRows),
    ("allocate 64 KiB", Operation::AllocateMedium),
    ("allocate 64 MiB", Operation::AllocateLarge),
];

pub const LARGE_TRANSFERS: [(&str, Operation); 4] = [
    ("write 64 MiB, plain", Operation::WritePlain),
    ("write 64 MiB, pinned", Operation::WritePinned),
    ("read 64 MiB, plain", Operation::ReadPlain),
    ("read 64 MiB, pinned", Operation::ReadPinned),
];

/// The kernel, on the host.
fn mix_in(state: &mut [u32], term: &Small) {
    for (word, term) in state.iter_mut().zip(term) {
        *word = word.wrapping_mul(3).wrapping_add(*term);
    }
}

/// No two words are alike, and none is what another seed gives at its place.
fn renew(words: &mut [u32], seed: u32) {
    for (index, word) in words.iter_mut().enumerate() {
        *word = (index as u32).wrapping_mul(0x9e37_79b9) ^ seed;
    }
}

fn compare(found: &[u32], expected: &[u32]) -> Result<()> {
    if found != expected {
        let index = found.iter().zip(expected).take_while(|(found, expected)| found == expected).count();
        bail!("word {index} of the result is wrong");
    }
    Ok(())
}

fn timed(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let started = Instant::now();
    work()?;
    Ok(started.elapsed())
}

/// Commands whose effect is also worked out on the host.
struct Commands<'s> {
    session: &'s Session,
    kernel: Kernel,
    term: Buffer<u32>,
}

/// The memory that an operation uses. It is made once, so that no sample but the first pays for page faults.
pub struct Host<'s> {
    commands: Commands<'s>,
    operation: Operation,
    seed: u32,
    buffer: Buffer<u32>,
    /// The source of a copy, or the pinned memory.
    second: Option<Buffer<u32>>,
    /// What `buffer` should hold.
    expected: Vec<u32>,
    found: Vec<u32>,
}

impl Commands<'_> {
    fn launch(&self) -> Result<()> {
        self.session.launch(&self.kernel, &ONE_GROUP)
    }

    /// Has a kernel change the buffer, and waits. A driver may keep a buffer on the host until then.
    fn use_on_device(&self, buffer: &Buffer<u32>, expected: &mut [u32]) -> Result<()> {
        set_buffers(&self.kernel, [buffer, &self.term])?;
        self.launch()?;
        mix_in(expected, &TERM);
        self.session.finish()
    }
}

impl<'s> Host<'s> {
    pub fn new(session: &'s Session, kernel: Kernel, operation: Operation) -> Result<Host<'s>> {
        use Operation::*;
        let words = match operation {
            LaunchAndWait | LaunchInSeries | WriteThenLaunch | LaunchThenRead | AllocateMedium | AllocateLarge => SMALL,
            MapToRead | MapToWrite | Fill | WritePlain | WritePinned | ReadPlain | ReadPinned => LARGE,
            CopyRows => ROWS * 3,
        };
        let second = match operation {
            WritePinned | ReadPinned => Some(session.pinned_buffer(words)?),
            CopyRows => Some(session.buffer(words)?),
            _ => None,
        };
        Ok(Host {
            commands: Commands { session, kernel, term: session.buffer(SMALL)? },
            operation,
            seed: 0,
            buffer: session.buffer(words)?,
            second,
            expected: vec![0; words],
            found: vec![0; words],
        })
    }

    /// The time of one operation.
    pub fn sample(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        session.write(&self.commands.term, &TERM)?;
        self.renew_expected();
        session.write(&self.buffer, &self.expected)?;
        self.commands.use_on_device(&self.buffer, &mut self.expected)?;

        let time = match self.operation {
            Operation::LaunchAndWait => self.launch_and_wait(),
            Operation::LaunchInSeries => self.launch_in_series(),
            Operation::WriteThenLaunch => self.write_then_launch(),
            Operation::LaunchThenRead => self.launch_then_read(),
            Operation::MapToRead => self.map_to_read(),
            Operation::MapToWrite => self.map_to_write(),
            Operation::Fill => self.fill(),
            Operation::CopyRows => self.copy_rows(),
            Operation::AllocateMedium => self.allocate(MEDIUM, 50),
            Operation::AllocateLarge => self.allocate(LARGE, 5),
            Operation::WritePlain | Operation::WritePinned => self.write(),
            Operation::ReadPlain | Operation::ReadPinned => self.read(),
        }?;

        session.read(&self.buffer, &mut self.found)?;
        compare(&self.found, &self.expected)?;
        Ok(time)
    }

    fn renew_expected(&mut self) {
        self.seed += 1;
        renew(&mut self.expected, self.seed);
    }

    fn launch_and_wait(&mut self) -> Result<Duration> {
        let commands = &self.commands;
        let time = timed(|| (0..WAITED).try_for_each(|_| commands.launch().and_then(|()| commands.session.finish())))?;
        (0..WAITED).for_each(|_| mix_in(&mut self.expected, &TERM));
        Ok(time / WAITED as u32)
    }

    fn launch_in_series(&mut self) -> Result<Duration> {
        let time = timed(|| {
            (0..QUEUED).try_for_each(|_| self.commands.launch())?;
            self.commands.session.finish()
        })?;
        (0..QUEUED).for_each(|_| mix_in(&mut self.expected, &TERM));
        Ok(time / QUEUED as u32)
    }

    fn write_then_launch(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        let terms: &'static [Small] = &TERMS;
        let time = timed(|| {
            for term in terms {
                session.write_without_waiting(&self.commands.term, term)?;
                self.commands.launch()?;
            }
            session.finish()
        })?;
        terms.iter().for_each(|term| mix_in(&mut self.expected, term));
        Ok(time / QUEUED as u32)
    }

    fn launch_then_read(&mut self) -> Result<Duration> {
        let mut states = [[0; SMALL]; WAITED];
        let time = timed(|| {
            for state in &mut states {
                self.commands.launch()?;
                self.commands.session.read(&self.buffer, state)?;
            }
            Ok(())
        })?;
        for state in &states {
            mix_in(&mut self.expected, &TERM);
            compare(state, &self.expected)?;
        }
        Ok(time / WAITED as u32)
    }

    /// Gives the time of mapping and unmapping, without that of `visit`.
    fn map(&mut self, flags: u64, visit: impl FnOnce(&mut [u32], &[u32]) -> Result<()>) -> Result<Duration> {
        let session = self.commands.session;
        let started = Instant::now();
        let mut mapping = session.map(&self.buffer, flags, LARGE)?;
        let mapping_time = started.elapsed();
        visit(mapping.words(), &self.expected)?;
        let unmapping_time = timed(|| {
            drop(mapping);
            session.finish()
        })?;
        Ok(mapping_time + unmapping_time)
    }

    fn map_to_read(&mut self) -> Result<Duration> {
        self.map(CL_MAP_READ, |mapped, expected| compare(mapped, expected))
    }

    fn map_to_write(&mut self) -> Result<Duration> {
        self.renew_expected();
        self.map(CL_MAP_WRITE_INVALIDATE_REGION, |mapped, expected| {
            mapped.copy_from_slice(expected);
            Ok(())
        })
    }

    fn fill(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        // Its bytes differ, so that it is not a memset.
        let value = 0x1234_5600 + self.seed;
        self.expected.fill(value);
        timed(|| session.fill(&mut self.buffer, value, LARGE).and_then(|()| session.finish()))
    }

    /// Every second word of the source goes to every third of the target, so that no two rows can be joined.
    fn copy_rows(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        let source = self.second.as_ref().expect("a copy has a source");
        let source_words = &mut self.found;
        renew(source_words, !self.seed);
        session.write(source, source_words)?;
        self.commands.use_on_device(source, source_words)?;
        (0..ROWS).for_each(|row| self.expected[row * 3] = source_words[row * 2]);
        timed(|| session.copy_column(source, &mut self.buffer, ROWS, [2, 3]).and_then(|()| session.finish()))
    }

    /// A buffer is made, gets 16 bytes and a launch, is read from, and is released.
    fn allocate(&mut self, words: usize, count: usize) -> Result<Duration> {
        let session = self.commands.session;
        let starts: &'static [Small] = &TERMS[self.seed as usize % (QUEUED - count)..][..count];
        let mut states = vec![[0; SMALL]; count];
        let time = timed(|| {
            for (start, state) in starts.iter().zip(&mut states) {
                let buffer = session.buffer(words)?;
                session.write_without_waiting(&buffer, start)?;
                set_buffers(&self.commands.kernel, [&buffer])?;
                self.commands.launch()?;
                session.read(&buffer, state)?;
            }
            session.finish()
        })?;
        for (mut expected, state) in starts.iter().copied().zip(&states) {
            mix_in(&mut expected, &TERM);
            compare(state, &expected)?;
        }
        Ok(time / count as u32)
    }

    /// Gives `transfer` the pinned memory if there is any, and otherwise plain memory.
    fn with_host_memory(
        &mut self,
        transfer: impl FnOnce(&Buffer<u32>, &mut [u32], &[u32]) -> Result<Duration>,
    ) -> Result<Duration> {
        let session = self.commands.session;
        let Some(pinned) = &self.second else {
            return transfer(&self.buffer, &mut self.found, &self.expected);
        };
        let mut mapping = session.map(pinned, CL_MAP_READ | CL_MAP_WRITE, LARGE)?;
        transfer(&self.buffer, mapping.words(), &self.expected)
    }

    fn write(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        self.renew_expected();
        let time = self.with_host_memory(|buffer, memory, expected| {
            memory.copy_from_slice(expected);
            // A blocking write may return before the device has the data.
            timed(|| session.write(buffer, memory).and_then(|()| session.finish()))
        })?;
        // The check reads into the plain memory, which must not hold the expected words already.
        self.commands.use_on_device(&self.buffer, &mut self.expected)?;
        Ok(time)
    }

    fn read(&mut self) -> Result<Duration> {
        let session = self.commands.session;
        self.with_host_memory(|buffer, memory, expected| {
            let time = timed(|| session.read(buffer, memory))?;
            compare(memory, expected)?;
            Ok(time)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_and_misplaced_words_are_noticed() {
        let mut old = [0; 64];
        let mut new = [0; 64];
        renew(&mut old, 1);
        renew(&mut new, 2);
        assert!(compare(&new, &new).is_ok());
        assert!(compare(&new[1..], &new[..63]).is_err());
        let mut found = new;
        found[40] = old[40];
        assert_eq!(compare(&found, &new).unwrap_err().to_string(), "word 40 of the result is wrong");
    }

    #[test]
    fn writes_that_overtake_launches_change_the_result() {
        let result = |order: [usize; 3]| {
            let mut state = TERM;
            order.iter().for_each(|&index| mix_in(&mut state, &TERMS[index]));
            state
        };
        assert_ne!(result([0, 1, 2]), result([1, 0, 2]));
        assert_ne!(result([0, 1, 2]), result([1, 1, 2]));
    }
}
