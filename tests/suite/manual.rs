//! The manual shows what the compiler does, and its links lead somewhere.

use std::path::Path;

use crate::support::Folder;

/// The numbers of values, blocks and variables depend on clang's version.
fn without_numbering(text: &str) -> String {
    regex_lite::Regex::new(r"(%|@\.|\bb)\d+").unwrap().replace_all(text, "$1").into_owned()
}

#[test]
fn the_excerpts_of_ir_are_what_the_passes_give() {
    let mut folder = Folder::new();
    let mut excerpts = 0;
    for block in include_str!("../../docs/architecture.md").split("```").skip(1).step_by(2) {
        if let Some(source) = block.strip_prefix("c\n") {
            folder = folder.with("weigh.cl", source);
        }
        let Some(excerpt) = block.strip_prefix("ir\n// after ") else { continue };
        let (pass, lines) = excerpt.split_once('\n').unwrap();
        let finished = folder.vulclan(&format!("compile weigh.cl --without int8 -o weigh.spv --dump-after {pass}"));
        let dump = without_numbering(&(finished.stdout + &finished.stderr));
        for line in without_numbering(lines).lines() {
            assert!(dump.contains(line), "`{line}` is not there after {pass}:\n{dump}");
        }
        excerpts += 1;
    }
    assert_eq!(excerpts, 8);
}

fn anchor_of(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().trim().replace(' ', "-")
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let link = regex_lite::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let mut broken = Vec::new();
    for page in pages.filter(|path| path.extension().unwrap() == "md").chain([root.join("README.md")]) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: &str| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            if !target.exists() || found.get(2).is_some_and(|anchor| !has_heading(anchor.as_str())) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
