//! A file of the faults that are known, and are not to be reported. `docs/formats.md` describes it.

use std::path::Path;

use vulclan_interp::FaultKind;
use vulclan_runtime::host::read_text;
use wildmatch::WildMatch;

use super::{FAILED_CALL, MISMATCH, UNORDERED};

const HEADER: &str = "vulclan-suppressions";
const VERSION: &str = "1";

struct Rule {
    kind: WildMatch,
    kernel: WildMatch,
    /// A file, and perhaps a line of it.
    place: Option<(WildMatch, Option<u32>)>,
}

#[derive(Default)]
pub struct Suppressions(Vec<Rule>);

/// Splits `:NUMBER` off the end.
fn without_number(text: &str) -> (&str, Option<u32>) {
    let numbered = text.rsplit_once(':').and_then(|(rest, number)| Some((rest, Some(number.parse().ok()?))));
    numbered.unwrap_or((text, None))
}

impl Rule {
    fn parse(line: &str) -> Result<Rule, String> {
        let (kind, kernel, place) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [kind, kernel] => (kind, kernel, None),
            [kind, kernel, place] => (kind, kernel, Some(place)),
            _ => return Err("a rule is `KIND KERNEL [FILE[:LINE]]`, with `?` for a space in a name".into()),
        };
        let kinds: Vec<&str> =
            FaultKind::ALL.map(FaultKind::name).into_iter().chain([MISMATCH, UNORDERED, FAILED_CALL]).collect();
        if !kinds.iter().any(|known| WildMatch::new(kind).matches(known)) {
            return Err(format!("`{kind}` is no kind of fault; the kinds are {}", kinds.join(", ")));
        }
        let place = place.map(|place| {
            let (file, line) = match without_number(place) {
                // A place that is copied from a message has a column too, which does not matter.
                (rest, Some(number)) => (without_number(rest).0, without_number(rest).1.or(Some(number))),
                unnumbered => unnumbered,
            };
            (WildMatch::new(file), line)
        });
        Ok(Rule { kind: WildMatch::new(kind), kernel: WildMatch::new(kernel), place })
    }
}

impl Suppressions {
    pub fn read(path: &Path) -> Result<Suppressions, String> {
        let text = read_text(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Suppressions::parse(&text).map_err(|problem| format!("{}: {problem}", path.display()))
    }

    fn parse(text: &str) -> Result<Suppressions, String> {
        let without_comment = |line| str::split(line, '#').next().unwrap_or_default().trim();
        let mut lines = (1..).zip(text.lines().map(without_comment)).filter(|(_, line)| !line.is_empty());
        match lines.next().and_then(|(_, first)| first.strip_prefix(HEADER)).map(str::trim) {
            Some(VERSION) => {}
            Some(version) => {
                return Err(format!("it has version `{version}`, and this vulclan reads version {VERSION}"));
            }
            None => return Err(format!("a file of suppressions starts with `{HEADER} {VERSION}`")),
        }
        let rule = |(number, line)| Rule::parse(line).map_err(|problem| format!("line {number}: {problem}"));
        lines.map(rule).collect::<Result<_, _>>().map(Suppressions)
    }

    /// `places` are the files and lines of both sides of the fault, with their calls.
    pub(super) fn cover(&self, kind: &str, kernel: &str, places: &[(&str, u32)]) -> bool {
        let is_at = |(pattern, line): &(WildMatch, Option<u32>)| {
            places.iter().any(|&(file, number)| {
                // A name with no folder stands for that file in any.
                let name = file.rsplit('/').next().unwrap_or(file);
                (pattern.matches(file) || pattern.matches(name)) && line.is_none_or(|line| line == number)
            })
        };
        self.0
            .iter()
            .any(|rule| rule.kind.matches(kind) && rule.kernel.matches(kernel) && rule.place.as_ref().is_none_or(is_at))
    }
}
