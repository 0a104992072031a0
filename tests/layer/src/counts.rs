//! What the layer counts.

use std::sync::atomic::{AtomicU64, Ordering};

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Commands are counted as they are recorded, and other calls if they succeed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Count {
            $($(#[$doc])* $name,)*
        }

        impl Count {
            pub const ALL: &[Count] = &[$(Count::$name,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Count::$name => stringify!($name),)*
                }
            }
        }
    };
}

counts! {
    Submits,
    /// Those that are alive are the ones that are held now.
    HeldSubmits,
    /// For fences, a queue or the device, whatever their result.
    Waits,
    FenceQueries,
    /// All pipeline barriers but the next kind.
    Barriers,
    /// Those whose destination includes the host.
    HostBarriers,
    Dispatches,
    WorkGroups,
    /// Between buffers and images, in any direction.
    Copies,
    CopyRegions,
    /// Between buffers.
    CopiedBytes,
    /// Copies to a buffer in memory that the host maps, with a cache and without.
    CopiesToCached,
    CopiesToUncached,
    /// Of buffers and images.
    Fills,
    /// Writes whose bytes are in the command buffer.
    Updates,
    Timestamps,
    DescriptorPushes,
    /// These are parts of their pools, and not among the objects.
    DescriptorSets,

    /// All of the kinds from `Devices` to `Others`.
    Objects,
    Devices,
    Memory,
    Buffers,
    Images,
    /// Of buffers and images.
    Views,
    CommandPools,
    CommandBuffers,
    DescriptorPools,
    QueryPools,
    Fences,
    ShaderModules,
    Pipelines,
    PipelineCaches,
    /// Layouts, samplers, semaphores and events.
    Others,

    /// Memory objects that are made of the program's own memory.
    Imports,
    /// Buffers that are bound to device-local memory.
    DeviceLocalBuffers,
    PipelinesWithSubgroupSize,
    /// Devices that enable `VK_KHR_portability_subset`.
    PortabilityDevices,
    /// Pipeline caches that start with the data of an earlier one.
    RestoredCaches,
    /// Pipelines that were in their cache.
    CacheHits,

    /// Calls that can run out of memory, and those that were made to. Polling one fence in one way counts once, so that
    /// the count does not grow with the time that a kernel takes.
    FallibleCalls,
    Failures,
    /// Calls that can report a lost device. Polling counts once here too.
    LosableCalls,
    Losses,
    /// Calls that the pretended device does not allow. Each is also printed.
    Misuses,
}

static TOTALS: [AtomicU64; Count::ALL.len()] = [const { AtomicU64::new(0) }; _];
static ALIVE: [AtomicU64; Count::ALL.len()] = [const { AtomicU64::new(0) }; _];

impl Count {
    pub(crate) fn add(self, amount: u64) {
        TOTALS[self as usize].fetch_add(amount, Ordering::SeqCst);
    }

    pub(crate) fn made(self, amount: u64) {
        for count in self.with_sum() {
            count.add(amount);
            ALIVE[count as usize].fetch_add(amount, Ordering::SeqCst);
        }
    }

    pub(crate) fn gone(self, amount: u64) {
        for count in self.with_sum() {
            ALIVE[count as usize].fetch_sub(amount, Ordering::SeqCst);
        }
    }

    fn with_sum(self) -> impl Iterator<Item = Count> {
        let is_object = (Count::Devices as usize..=Count::Others as usize).contains(&(self as usize));
        std::iter::once(self).chain(is_object.then_some(Count::Objects))
    }

    pub(crate) fn total(self) -> u64 {
        TOTALS[self as usize].load(Ordering::SeqCst)
    }

    pub(crate) fn alive(self) -> u64 {
        ALIVE[self as usize].load(Ordering::SeqCst)
    }
}

pub fn misuse(what: &str) {
    eprintln!("layer: misuse: {what}");
    Count::Misuses.add(1);
}

pub fn reset() {
    TOTALS.iter().for_each(|total| total.store(0, Ordering::SeqCst));
}

pub extern "C" fn print() {
    for &count in Count::ALL {
        match (count.total(), count.alive()) {
            (0, 0) => {}
            (total, 0) => eprintln!("layer: {} {total}", count.name()),
            (total, alive) => eprintln!("layer: {} {total}, alive {alive}", count.name()),
        }
    }
}
