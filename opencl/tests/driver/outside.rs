//! Other people's programs, from where Debian installs them.

use std::path::Path;

use crate::support::*;

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

/// The programs that contradict OpenCL 3.0, each with what every one of its complaints says.
const CONTRADICTIONS: [(&str, &str); 4] = [
    // It is an error for a queue on the host.
    ("cl-api-get-command-queue-info", "Get size of CL_QUEUE_SIZE"),
    // It wants the versions to be those that piglit knows.
    ("cl-api-get-device-info", "should contains 'OpenCL"),
    // The loader puts its default platform in place of a null one, before any driver is asked.
    ("cl-api-get-extension-function-address-for-platform", "return NULL if platform is not a valid platform"),
    // Its sub-buffer starts at byte 100, and OpenCL has an alignment of at least 128.
    ("cl-custom-use-sub-buffer-in-kernel", "clCreateSubBuffer() failed"),
];

fn verdict(printed: &str) -> Option<&str> {
    printed.rsplit_once("\"result\": \"")?.1.split('"').next()
}

#[test]
fn clinfo_prints_no_error() {
    let printed = both_streams(&command("clinfo").output().unwrap());
    let complains = |line: &&str| line.contains("error") || line.contains("<print") || line.starts_with("vulclan:");
    assert!(printed.contains("OpenCL 3.0 vulclan") && printed.contains("multiple (kernel)"), "{printed}");
    assert_eq!(printed.lines().filter(complains).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn piglits_programs_pass() {
    let names = std::fs::read_dir(Path::new(PIGLIT).join("bin"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let is_test = |name: &String| {
        ["cl-api-", "cl-custom-", "cl-program-"].iter().any(|start| name.starts_with(start))
            && name != "cl-program-tester"
    };
    let (names, mut wrong) = (names.filter(is_test).collect::<Vec<_>>(), String::new());
    assert_eq!(names.len(), 51);
    for name in names {
        let printed = both_streams(&command(Path::new(PIGLIT).join("bin").join(&name)).output().unwrap());
        let mut complaints =
            printed.lines().filter(|line| line.contains("Failed") || line.contains("failed")).peekable();
        let is_right = match CONTRADICTIONS.iter().find(|known| known.0 == name) {
            Some((_, known)) => complaints.peek().is_some() && complaints.all(|line| line.contains(known)),
            None => verdict(&printed) == Some("pass"),
        };
        if !is_right {
            wrong += &format!("{name}:\n{printed}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}
