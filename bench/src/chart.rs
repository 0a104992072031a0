//! Draws the ratios of kernel times as bars on a logarithmic scale, a panel for each peer.

use crate::report::Comparison;

const ROW: usize = 20;
const LABELS: usize = 110;
const PANEL: usize = 200;
const TOP: usize = 56;
const PER_DOUBLING: f64 = 13.0;

fn text(x: f64, y: usize, anchor: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.0}' y='{y}' text-anchor='{anchor}'>{content}</text>\n")
}

pub fn svg(comparisons: &[&Comparison]) -> String {
    let mut rows = Vec::new();
    for row in comparisons.iter().flat_map(|comparison| &comparison.rows) {
        if !rows.contains(&&row.name) {
            rows.push(&row.name);
        }
    }
    let width = LABELS + PANEL * comparisons.len();
    let height = TOP + ROW * rows.len() + 10;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' \
         font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    svg += &text(10.0, 18, "start", "vulclan's kernel time over each peer's. Left of the line, vulclan is faster.");
    for (index, name) in rows.iter().enumerate() {
        svg += &text(10.0, TOP + ROW * index + 12, "start", name);
    }
    for (panel, comparison) in comparisons.iter().enumerate() {
        let middle = (LABELS + PANEL * panel + PANEL / 2) as f64;
        svg += &text(middle, TOP - 12, "middle", comparison.title.rsplit("against ").next().unwrap_or_default());
        for (index, name) in rows.iter().enumerate() {
            let Some(row) = comparison.rows.iter().find(|row| row.name == **name) else { continue };
            let length = row.ratio.log2().clamp(-7.0, 7.0) * PER_DOUBLING;
            let y = TOP + ROW * index;
            let (colour, label, anchor) =
                if length < 0.0 { ("#0072b2", 5.0, "start") } else { ("#d55e00", -5.0, "end") };
            let x = middle + length.min(0.0);
            let size = length.abs();
            svg += &format!("<rect x='{x:.1}' y='{y}' width='{size:.1}' height='15' fill='{colour}'/>\n");
            svg += &text(middle + label, y + 12, anchor, &format!("{:.2}", row.ratio));
        }
        svg += &format!("<path d='M{middle} {}V{}' stroke='#555'/>\n", TOP - 4, height - 10);
    }
    svg + "</svg>\n"
}
