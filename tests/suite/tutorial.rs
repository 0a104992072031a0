//! The tutorial's commands print what it shows.

use std::path::Path;

use crate::support::Folder;

const KERNEL: &str = "transpose.cl";

/// The lines of a change that are there before it, or after it.
fn side_of(change: &str, dropped_sign: char) -> String {
    change.lines().filter(|line| !line.starts_with(dropped_sign)).map(|line| format!("{}\n", &line[1..])).collect()
}

#[test]
fn the_tutorial_is_true() {
    let tools = Path::new(env!("CARGO_BIN_EXE_vulclan")).parent().unwrap();
    let mut folder = Folder::new().env("PATH", &format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
    let mut preamble = "";
    let mut commands = 0;
    for block in include_str!("../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("c", source) => folder = folder.with(KERNEL, source),
            ("sh", variables) => preamble = variables,
            ("diff", change) => {
                let source = String::from_utf8(folder.read(KERNEL)).unwrap();
                assert!(source.contains(&side_of(change, '+')), "{change}");
                folder = folder.with(KERNEL, source.replace(&side_of(change, '+'), &side_of(change, '-')));
            }
            ("console", session) => {
                for (command, shown) in session[2..].split("\n$ ").map(|step| step.split_once('\n').unwrap()) {
                    folder = folder.with("step", format!("exec 2>&1\n{preamble}{command}"));
                    assert_eq!(folder.tool("sh", "step").stdout.trim_end(), shown.trim_end(), "{command}");
                    commands += 1;
                }
            }
            (language, _) => panic!("nothing follows a block of {language}"),
        }
    }
    assert_eq!(commands, 6);
}
