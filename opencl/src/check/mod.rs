//! Tells the user of a launch that the interpreter does not agree with.

mod case;

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use vulclan_ir::link::demangle;
use vulclan_runtime::{ErrorKind, Finding};

use crate::abi::process::fail_at_exit;
use crate::core::lock;
use crate::settings;
use crate::status::warn;

/// Only the first finding for each kernel is shown, since a program may launch it a million times.
pub fn report(finding: &Finding) {
    static REPORTED: Mutex<BTreeSet<(String, bool)>> = Mutex::new(BTreeSet::new());
    let name = &finding.launch.interface.name;
    let is_wrong = matches!(finding.error.kind(), ErrorKind::Mismatch | ErrorKind::KernelFault);
    if !lock(&REPORTED).insert((name.clone(), is_wrong)) {
        return;
    }
    if !is_wrong {
        return warn(format_args!("kernel {} was not checked: {}", demangle(name), finding.error));
    }
    warn(format_args!("check failed: kernel {}: {}", demangle(name), finding.error));
    if let Some(Err(error)) = settings::verdict_file().map(|path| record_failure(&path)) {
        warn(format_args!("cannot record that the check failed ({error}), so this program will end with code 1"));
        fail_at_exit();
    }
    if let Some(folder) = settings::case_folder() {
        match case::save(finding, &folder) {
            Ok(path) => warn(format_args!("the launch is saved as {}", path.display())),
            Err(error) => warn(format_args!("cannot save the launch in {}: {error}", folder.display())),
        }
    }
}

/// A file that is not empty stands for a failure. A length alone takes no room, which a full folder would lack.
fn record_failure(verdict: &Path) -> io::Result<()> {
    File::options().write(true).open(verdict)?.set_len(1)
}
