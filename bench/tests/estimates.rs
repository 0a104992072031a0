//! RADV's estimates are exact, so any change to the code that we emit for a GPU shows as a difference in their table.

use std::io::Write;
use std::path::Path;
use std::process::Command;

const SETTING: &str = "VULCLAN_TEST_ESTIMATES";

/// The lines that only one table has, under the headings of their chips.
fn difference(kept: &str, made: &str) -> String {
    let mut text = String::new();
    let chips = |table| str::split(table, "\n\n").chain(std::iter::repeat(""));
    let count = kept.split("\n\n").count().max(made.split("\n\n").count());
    for (old, new) in chips(kept).zip(chips(made)).take(count).filter(|(old, new)| old != new) {
        let only_in = |own: &str, other: &str, mark: char| -> Vec<String> {
            let lines = own.lines().filter(|line| !other.lines().any(|same| same == *line));
            lines.map(|line| format!("{mark}{line}\n")).collect()
        };
        let mut changed = [only_in(old, new, '-'), only_in(new, old, '+')].concat();
        changed.sort_by_key(|line| line[1..].split_whitespace().next().map(String::from));
        text.extend(new.lines().take(2).map(|heading| format!(" {heading}\n")).chain(changed));
    }
    text
}

#[test]
fn the_estimates_are_those_of_the_table() {
    let kept_path = Path::new(env!("CARGO_MANIFEST_DIR")).join("estimates.txt");
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_vulclan-bench"));
    let output = command.args(["estimates", "--table"]).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let made = std::fs::read_to_string(file.path()).unwrap();

    let setting = std::env::var(SETTING).unwrap_or_default();
    if setting == "rewrite" {
        return std::fs::write(kept_path, made).unwrap();
    }
    let kept = std::fs::read_to_string(kept_path).unwrap();
    let [kept_tools, own_tools] = [&kept, &made].map(|table| table.lines().next().unwrap());
    if kept_tools != own_tools && setting != "strict" {
        // The test harness hides what `eprintln!` prints.
        let notice = format!("NOT COMPARED: bench/estimates.txt says `{kept_tools}`, and this run `{own_tools}`");
        return writeln!(std::io::stderr(), "{notice}").unwrap();
    }
    assert!(
        kept == made,
        "the estimates have changed:\n{}\nIf that is meant, run this test with {SETTING}=rewrite, and commit the table.",
        difference(&kept, &made)
    );
}

#[test]
fn a_difference_shows_each_changed_row_beside_its_old_one() {
    let kept = "tools\n\nvega\ncolumns\n a 1\n\nnavi\ncolumns\n a 1\n b 2\n c 3\n";
    let made = "tools\n\nvega\ncolumns\n a 1\n\nnavi\ncolumns\n a 5\n b 2\n c 6\n";
    assert_eq!(difference(kept, made), " navi\n columns\n- a 1\n+ a 5\n- c 3\n+ c 6\n");
}
