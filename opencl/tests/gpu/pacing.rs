//! A launch that may be long is split over several submits, so that no watchdog ends it. One that is known to be quick
//! is not.

use crate::commands::*;
use crate::layer::*;
use crate::support::*;

/// Enough to fill a GPU of one compute unit 32 times over.
const ITEMS: usize = 32 * 2048;
/// How long a launch takes depends on the machine's load, so one may look slow by chance.
const TRIES: usize = 30;

/// `steps` decides how long it runs, and `added` does not.
const SOURCE: &str = "kernel void k(global uint *sum, uint steps, uint added) {
    size_t i = get_global_id(0);
    uint value = sum[i];
    for (uint step = 0; step < steps; step++) value = value * 3 + added;
    sum[i] = value;
}";

struct Launcher {
    layer: Layer,
    cl: Cl,
    kernel: Object,
    sum: Object,
    expected: Vec<u32>,
}

impl Launcher {
    fn new(layer: Layer) -> Launcher {
        let cl = Cl::new();
        let expected = words(1, ITEMS);
        Launcher { layer, cl, kernel: cl.kernel(SOURCE, ""), sum: cl.buffer(&expected), expected }
    }

    /// Gives the number of submits, after checking that each work-item ran once.
    #[track_caller]
    fn launch(&mut self, items: usize, steps: u32, added: u32) -> u64 {
        set(self.kernel, 1, &steps);
        set(self.kernel, 2, &added);
        let traffic = Traffic::of(self.layer, || {
            self.cl.start(self.kernel, &[self.sum], items);
            self.cl.finish();
        });
        (0..steps).for_each(|_| mix(&mut self.expected, &vec![added; items]));
        assert!(self.cl.read::<u32>(self.sum) == self.expected);
        traffic[Count::Submits]
    }
}

#[test]
fn a_heavy_launch_after_a_cheap_one_is_still_split() {
    on_devices(&["GPU=discrete COMPUTE_UNITS=nvidia:1"], |layer| {
        let mut launcher = Launcher::new(layer);
        assert!(launcher.launch(ITEMS, 1, 0) > 1, "the time of a new kernel is not known");
        assert!((0..TRIES).any(|_| launcher.launch(ITEMS, 1, 0) == 1), "a quick launch that is repeated goes whole");
        assert!((1..TRIES as u32).any(|added| launcher.launch(ITEMS, 1, added) == 1), "this steers no branch");
        assert!(launcher.launch(ITEMS, 50, 0) > 1, "the time is not known for these steps");
    });
}

#[test]
fn a_launch_that_does_not_fill_the_gpu_is_never_split() {
    on_devices(&["GPU=discrete COMPUTE_UNITS=nvidia:64"], |layer| {
        let mut launcher = Launcher::new(layer);
        assert_eq!([1, 50].map(|steps| launcher.launch(ITEMS, steps, 1)), [1, 1]);
    });
}
