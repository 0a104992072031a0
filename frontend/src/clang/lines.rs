//! Carries source lines through the producer of SPIR-V as calls. clang's own back end writes no `OpLine`, and debug
//! information crashes both producers on some kernels, so they are given none.

use rustc_hash::FxHashMap;

use crate::spirv::{HIDDEN_PREFIX, LINE};

/// Turns the line tables in LLVM assembly into a call wherever the line changes.
pub fn mark_lines(text: &str) -> String {
    let location = |line| {
        let (node, fields) = str::split_once(line, " = ")?;
        Some((node, fields.trim_start_matches("distinct ").strip_prefix("!DILocation(line: ")?.split(',').next()?))
    };
    let locations: FxHashMap<&str, &str> = text.lines().filter_map(location).collect();
    let (mut marked, mut start, mut current) = (String::new(), 0, None);
    for line in text.lines() {
        // The cases of a switch are on lines of their own, and its location is after the last.
        if !line.starts_with("    ") && !line.starts_with("  ]") {
            start = marked.len();
        }
        let node = line.rsplit_once(", !dbg ").and_then(|(_, rest)| rest.split(',').next());
        let number = node.and_then(|node| locations.get(node)).filter(|_| !line.contains(" = phi "));
        if !line.starts_with(' ') {
            current = None;
        } else if let Some(number) = number.filter(|_| number != current) {
            marked.insert_str(start, &format!("  call spir_func void @{HIDDEN_PREFIX}{LINE}(i32 {number})\n"));
            current = Some(number);
        }
        // LLVM drops debug information of a version that it does not know.
        marked += &line.replace("!\"Debug Info Version\", i32 3}", "!\"Debug Info Version\", i32 0}");
        marked.push('\n');
    }
    marked + &format!("declare spir_func void @{HIDDEN_PREFIX}{LINE}(i32)\n")
}
