//! What `test`, `conform` and `fuzz` share: isolation, interrupts, reports and baselines.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use quick_xml::events::Event;
use serde_json::Value;

use crate::support::Folder;

const GOOD: &str = "*p = 1;";
const WRONG: &str = "*p = 2;";
/// Its loops are short enough for any driver, but there are very many.
const ENDLESS: &str = "uint x = get_global_id(0); for (int i = 0; i < 60000; i++) x = x * x + i; if (x == 7) *p = 1;";

fn case(body: &str) -> String {
    let size = if body == ENDLESS { "dimensions: 2\nglobal_size: 65536 4096 0" } else { "" };
    let test = format!("[test]\nkernel_name: k\n{size}\narg_out: 0 buffer int[1] 1\narg_in: 1 buffer int[1] NULL");
    format!("/*!\n[config]\n{test}\n!*/\nkernel void k(global int *p, global int *null) {{ {body} }}")
}

fn report(folder: &Folder) -> Value {
    serde_json::from_slice(&folder.read("r.json")).unwrap()
}

fn verdicts(folder: &Folder) -> Vec<String> {
    let verdict = |result: &Value| result["verdict"].as_str().unwrap().to_owned();
    report(folder)["results"].as_array().unwrap().iter().map(verdict).collect()
}

#[test]
fn a_crash_or_a_hang_costs_one_case() {
    let bodies = [GOOD, "*null = 1;", GOOD, ENDLESS, GOOD, WRONG];
    let folder =
        (0..).zip(bodies).fold(Folder::new(), |folder, (index, body)| folder.with(&format!("{index}.cl"), case(body)));
    for jobs in [1, 2] {
        let finished = folder.vulclan(&format!("test . --timeout 5 --jobs {jobs} --json r.json"));
        assert!(
            finished.code == Some(1) && finished.stdout.ends_with("3 passed, 3 failed, 0 skipped\n"),
            "{finished:?}"
        );
        assert_eq!(verdicts(&folder), ["pass", "crash", "pass", "hang", "pass", "fail"]);
    }
    folder.vulclan("test 1.cl --check --json r.json");
    assert_eq!(verdicts(&folder), ["faulty"]);
}

#[test]
fn an_interrupted_run_writes_what_it_has() {
    for signal in ["-INT", "-TERM"] {
        let folder = Folder::new().with("a.cl", case(GOOD)).with("b.cl", case(ENDLESS));
        let mut command = Command::new(env!("CARGO_BIN_EXE_vulclan"));
        command.args(["test", ".", "--json", "r.json"]).current_dir(folder.path(""));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert_eq!(lines.next().unwrap(), "pass ./a.cl");
        folder.tool("sh", &format!("-c 'kill {signal} {}'", child.id())).succeeds();
        assert_eq!(lines.last().unwrap(), "1 passed, 0 failed, 0 skipped, then interrupted");
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(report(&folder)["interrupted"] == true && verdicts(&folder) == ["pass"]);
    }
}

#[test]
fn with_a_baseline_only_a_change_fails() {
    let folder = Folder::new().with("a.cl", case(GOOD)).with("b.cl", case(WRONG));
    assert_eq!(folder.vulclan("test . --json r.json").code, Some(1));
    folder.vulclan("test . --baseline r.json").succeeds();
    let folder =
        folder.with("a.cl", case(WRONG)).with("b.cl", case(GOOD)).with("c.cl", case(WRONG)).with("d.cl", case(GOOD));
    let finished = folder.vulclan("test . --baseline r.json");
    let changes =
        "changed ./a.cl: fail, was pass\nchanged ./b.cl: pass, was fail\nchanged ./c.cl: fail, and is new\n3 change";
    assert!(finished.code == Some(1) && finished.stdout.contains(changes), "{finished:?}");

    let folder = folder.with("later.json", r#"{"format": "vulclan-report", "version": 2}"#);
    folder.vulclan("test . --baseline later.json").fails_with(2, "it has version 2");
    folder.vulclan("test . --baseline a.cl").fails_with(2, "cannot use a.cl as a baseline");
    folder.vulclan("test . --html no/such/r.html").fails_with(2, "cannot write");
}

#[test]
fn names_stay_text_in_xml_and_html() {
    let name = "<img src=x onerror=\"f('&')\">\u{1}.cl";
    let folder = Folder::new().with(name, case(WRONG)).with("good.cl", case(GOOD));
    folder.vulclan("test . --junit r.xml --html r.html");
    let [xml, html] = ["r.xml", "r.html"].map(|file| String::from_utf8(folder.read(file)).unwrap());
    assert!(html.contains("&lt;img src=x") && !html.contains("<img") && !html.contains("<script"));

    let (mut reader, mut elements) = (quick_xml::Reader::from_str(&xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => elements.push(format!("{:?}", tag.name())),
            Event::Eof => break,
            _ => {}
        }
    }
    let count = |name: &str| elements.iter().filter(|element| element.contains(&format!("\"{name}\""))).count();
    assert_eq!([count("testcase"), count("failure"), count("img")], [2, 1, 0], "{xml}");
}

#[test]
fn a_stored_report_and_a_stored_reduced_case_still_open() {
    let folder = Folder::new()
        .with("r.json", include_str!("../formats/report-1.json"))
        .with("reduced-1.program_test", include_str!("../formats/reduced-1.program_test"))
        .with("reduced-1.ir", include_str!("../formats/reduced-1.ir"));
    let finished = folder.vulclan("conform /fround_even/f64 /sin/f32 --baseline r.json");
    assert!(
        finished.stdout.ends_with("fround_even/f64: pass, was fail\n1 change(s) from the baseline\n"),
        "{finished:?}"
    );
    assert!(folder.vulclan("test --check reduced-1.program_test").succeeds().contains("1 passed"));
}
