//! Damaged input is read, or refused as bad. None panics, and none is blamed on vulclan.

use std::path::Path;

use vulclan_testkit::readers::{self, Reader};

fn survives_damage(reader: &Reader, usual_rounds: u64) {
    let all_rounds = crate::support::seeds(0..usual_rounds);
    let rounds = all_rounds.end - all_rounds.start;
    let seeds = (reader.seeds)(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    let mut accepted = 0;
    for round in all_rounds {
        let mut rng = fastrand::Rng::with_seed(round);
        let seed = rng.choice(&seeds).unwrap().clone();
        let mutant = (0..rng.u8(1..3)).fold(seed, |input, _| (reader.mutate)(&input, &mut rng));
        let outcome = std::panic::catch_unwind(|| (reader.read)(&mutant));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("in round {round}")));
    }
    // Otherwise the damage is too slight or too heavy to tell anything.
    assert!((rounds / 50..rounds).contains(&accepted), "{accepted} of {rounds} were accepted");
}

#[test]
fn spirv() {
    survives_damage(&readers::SPIRV, 1500);
}

#[test]
fn llvm_assembly() {
    survives_damage(&readers::LLVM, 1500);
}

#[test]
fn text_ir() {
    survives_damage(&readers::IR, 1500);
}

#[test]
fn case_files() {
    survives_damage(&readers::CASE, 3000);
}

#[test]
fn program_binaries() {
    survives_damage(&readers::BINARY, 500);
}

#[test]
fn build_options() {
    survives_damage(&readers::OPTIONS, 3000);
}
