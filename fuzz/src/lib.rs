//! Joins libFuzzer to the readers that the suite's property tests use.

use std::path::Path;

use vulclan_testkit::readers::Reader;

/// Makes a binary the fuzzer of one [`Reader`].
#[macro_export]
macro_rules! target {
    ($reader:ident) => {
        use vulclan_testkit::readers::$reader as READER;

        libfuzzer_sys::fuzz_target!(init: $crate::write_seeds(&READER), |input: &[u8]| {
            (READER.read)(input);
        });
        libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate(&READER, room, size, max_size, seed)
        });
    };
}

/// Fills the folder that `VULCLAN_FUZZ_SEEDS` names, if it is set.
pub fn write_seeds(reader: &Reader) {
    let Some(folder) = std::env::var_os("VULCLAN_FUZZ_SEEDS") else { return };
    for (index, seed) in (reader.seeds)(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests")).iter().enumerate() {
        std::fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).expect("the folder can be written to");
    }
}

/// libFuzzer's own changes seldom get past the first checks of a format, so most are the reader's.
pub fn mutate(reader: &Reader, room: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return libfuzzer_sys::fuzzer_mutate(room, size, max_size);
    }
    let mut mutant = (reader.mutate)(&room[..size], &mut rng);
    mutant.truncate(max_size);
    room[..mutant.len()].copy_from_slice(&mutant);
    mutant.len()
}
