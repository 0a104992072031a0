//! Headless Chromium, on its own software driver.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::cases::LAUNCHES;
use crate::support::Folder;

/// The cases that wgpu runs and the page cannot, with what it says of them.
const REFUSED: [(&str, &str); 2] = [
    // Work-items reach their barriers by different ways, which a browser refuses.
    ("barrier-after-uneven-passes.cl", "must only be called from uniform control flow"),
    ("language-unreached-printf.cl", "this example does not provide the input printf"),
];

const RUN_ALL: &str = r#"<script type="module">
import { bufferFrom, launch, read } from "./launch.js";
const device = await (await navigator.gpu.requestAdapter()).requestDevice();
for (const test of await (await fetch("launches.json")).json()) {
  const kernel = test.description.kernels[0];
  const args = test.arguments.map((given, index) =>
    given.value ? new Uint8Array(given.value)
    : given.buffer ? bufferFrom(device, new Uint8Array(given.buffer))
    : kernel.arguments[index].kind === "local" ? given.null : null);
  const bytes = async (arg) => (arg instanceof GPUBuffer ? [...new Uint8Array(await read(device, arg))] : []);
  await launch(device, test.code, test.description, kernel.name, test.global, args).then(
    async () => console.log(JSON.stringify(await Promise.all(args.map(bytes)))),
    (error) => console.log(JSON.stringify(error.message)));
}
</script>"#;

fn example() -> Folder {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/webgpu")).unwrap();
    files.map(Result::unwrap).fold(Folder::new(), |folder, file| {
        folder.with(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap())
    })
}

/// The first messages that a page's own script logs.
fn messages(folder: &Folder, page: &str, count: usize) -> Vec<String> {
    let mut command = Command::new("timeout");
    command.args(["300", "chromium", "--headless", "--no-first-run", "--disable-quic", "--disable-sync"]);
    command.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium's sandbox refuses to start for root.
    command.args((folder.path("").metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    command.args(["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader", "--allow-file-access-from-files"]);
    command.arg("--enable-logging=stderr").arg(format!("--user-data-dir={}", folder.path("profile").display()));
    let mut child =
        command.arg(folder.path(page)).env_remove("VK_ICD_FILENAMES").stderr(Stdio::piped()).spawn().unwrap();
    let message = |line: String| {
        Some(line.split_once(":CONSOLE")?.1.split_once(" \"")?.1.rsplit_once("\", source: ")?.0.to_owned())
    };
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
    let messages: Vec<String> = lines.filter_map(message).take(count).collect();
    folder.tool("sh", &format!("-c 'kill {}'", child.id()));
    child.wait().unwrap();
    assert_eq!(messages.len(), count, "{messages:?}");
    messages
}

#[test]
fn the_example_page_draws_the_set_in_the_browser() {
    let folder = example();
    folder.vulclan("compile mandelbrot.cl --local 8,8 -o mandelbrot.wgsl").succeeds();
    let stays = |pixel: &u32| {
        let (c, mut z) = ([f64::from(pixel % 640) / 256.0 - 2.0, f64::from(pixel / 640) / 256.0 - 1.0], [0.0; 2]);
        (1..255).all(|_| {
            z = [z[0] * z[0] - z[1] * z[1] + c[0], 2.0 * z[0] * z[1] + c[1]];
            z[0] * z[0] + z[1] * z[1] <= 4.0
        })
    };
    let area = (0..640 * 512).filter(stays).count() as f64 / 65536.0;
    assert_eq!(messages(&folder, "index.html", 1), [format!("The set has an area of about {area:.2}.")]);
}

#[test]
fn our_cases_give_the_expected_values_in_the_browser() {
    let folder = example().with("all.html", RUN_ALL).with("launches.json", serde_json::to_vec(&*LAUNCHES).unwrap());
    for (launch, message) in LAUNCHES.iter().zip(messages(&folder, "all.html", LAUNCHES.len())) {
        if let Some((_, reason)) = REFUSED.iter().find(|(name, _)| launch.name.starts_with(name)) {
            assert!(message.contains(reason), "{}: {message}", launch.name);
            continue;
        }
        let buffers: Vec<Vec<u8>> =
            serde_json::from_str(&message).unwrap_or_else(|_| panic!("{}: {message}", launch.name));
        launch.check(|index| buffers[index].clone());
    }
}
