//! `inspect --lines` gives the counts that are worked out on paper, and `run` times and sweeps a launch.

use crate::support::Folder;

const TRANSPOSE: &str = "kernel void naive(global float *out, global const float *in) {
    int x = get_global_id(0), y = get_global_id(1);
    float value = in[y * 64 + x];
    out[x * 64 + y] = value;
}
kernel void tiled(global float *out, global const float *in) {
    local float tile[32][32 + PADDING];
    int x = get_local_id(0), y = get_local_id(1), left = get_group_id(0) * 32, top = get_group_id(1) * 32;
    tile[y][x] = in[(top + y) * 64 + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * 64 + top + x] = tile[x][y];
}";

const REDUCTION: &str = "kernel void sum(global int *out, global const int *in) {
    local int part[256];
    int i = get_local_id(0);
    part[i] = in[i];
    for (int step = 1; step < 256; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (IS_ACTIVE)
            part[OWN] += part[OTHER];
    }
    if (i == 0) *out = part[0];
}";

fn transpose(kernel: &str, flags: &str) -> String {
    let launch = format!("--kernel {kernel} --global 64x64 --local 32x32 --arg zeros:4096 --arg range:4096");
    Folder::new()
        .with("k.cl", TRANSPOSE)
        .vulclan(&format!("inspect k.cl {launch} --lines --device interp {flags}"))
        .succeeds()
}

fn reduction(is_active: &str, own: &str, other: &str) -> String {
    let source = REDUCTION.replace("IS_ACTIVE", is_active).replace("OWN", own).replace("OTHER", other);
    let command = "inspect k.cl --global 256 --local 256 --arg zeros:1 --arg range:256 --lines --device interp";
    Folder::new().with("k.cl", source).vulclan(command).succeeds()
}

/// The row of a line, with single spaces.
#[track_caller]
fn has(table: &str, line: u32, counts: &str) {
    let mut rows = table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "));
    assert!(rows.any(|row| row.starts_with(&format!("{line} ")) && row.contains(counts)), "{line}: {counts}\n{table}");
}

fn first_remark(table: &str) -> &str {
    table.split("\n\n").last().unwrap().lines().next().unwrap()
}

/// There are 128 sub-groups. A row of 32 floats is 4 sectors, and a column 32.
#[test]
fn transposes_take_the_sectors_and_the_passes_that_their_rows_and_columns_do() {
    let naive = transpose("naive", "-D PADDING=0");
    has(&naive, 3, " 100% 512 for 512 float");
    has(&naive, 4, " 100% 4096 for 512 out");
    assert_eq!(
        first_remark(&naive),
        "k.cl:4: global accesses do not coalesce: a sub-group touches 32 sectors where 4 would do"
    );
    // Each work-item multiplies and adds, widens and scales the index, adds it to the pointer, and loads.
    has(&naive, 3, &format!("3 {} 100%", 4096 * 6));

    let tiled = transpose("tiled", "-D PADDING=0");
    has(&tiled, 9, " 512 for 512 128 for 128 tile");
    has(&tiled, 11, " 512 for 512 4096 for 128 out");
    assert_eq!(
        first_remark(&tiled),
        "k.cl:11: local accesses conflict on banks: a sub-group takes 32 passes where 1 would do"
    );

    let padded = transpose("tiled", "-D PADDING=1");
    has(&padded, 11, " 512 for 512 128 for 128 out");
    assert!(first_remark(&padded).starts_with("No line wastes"), "{padded}");
}

/// 64 work-items are two rows, whose columns share their sectors.
#[test]
fn the_counts_follow_the_size_of_a_sub_group() {
    has(&transpose("naive", "-D PADDING=0 --sub-group 64"), 4, " 2048 for 512 out");
    has(&transpose("naive", "-D PADDING=0 --sub-group 8"), 4, " 4096 for 512 out");
}

/// Eight sub-groups take eight steps, and each that has an active work-item makes three requests.
#[test]
fn reductions_diverge_and_conflict_as_their_addressing_has_them() {
    // All eight part in five steps, and then four, two and one.
    let interleaved = reduction("i % (2 * step) == 0", "i", "i + step");
    has(&interleaved, 7, " 47 of 64 ");
    has(&interleaved, 8, " 141 for 141 ");
    assert_eq!(first_remark(&interleaved), "k.cl:7: the branch parts its sub-group in 47 of 64 times");

    // 4, 2, 1, 1, 1, 1, 1 and 1 sub-groups take 2, 4, 8, 8, 8, 4, 2 and 1 passes. The last five part.
    let strided = reduction("2 * step * i < 256", "2 * step * i", "2 * step * i + step");
    has(&strided, 7, " 5 of 64 ");
    has(&strided, 8, " 141 for 36 ");
    assert!(first_remark(&strided).starts_with("k.cl:8: local accesses conflict"), "{strided}");

    let sequential = reduction("i < 128 / step", "i", "i + 128 / step");
    has(&sequential, 7, " 5 of 64 ");
    has(&sequential, 8, " 36 for 36 ");
}

/// 32 vectors of 16 bytes lie in 16 sectors, and one component of each would fit in 4.
#[test]
fn one_component_of_a_vector_needs_only_its_own_bytes() {
    let source = "kernel void k(global float4 *out, global float4 *in) {
        float y = in[get_global_id(0)].y;
        out[get_global_id(0)].x = y;
    }";
    let command = "inspect k.cl --global 32 --local 32 --arg zeros:32 --arg zeros:32 --lines --device interp";
    let table = Folder::new().with("k.cl", source).vulclan(command).succeeds();
    has(&table, 2, " 16 for 4 ");
    has(&table, 3, " 16 for 4 ");
}

#[test]
fn the_page_points_at_the_line_and_keeps_its_source_as_text() {
    let source = TRANSPOSE.replace("= value;", "= value; // </code><script>alert(1)</script> & \x1b[2J");
    let folder = Folder::new().with("<b>.cl", source);
    let launch = "--kernel naive -D PADDING=0 --global 64x64 --local 32x32 --arg zeros:4096 --arg range:4096";
    let printed = folder.vulclan(&format!("inspect '<b>.cl' {launch} --html k.html --gpu navi21")).succeeds();
    assert!(!printed.contains('\x1b'), "{printed}");
    let page = String::from_utf8(folder.read("k.html")).unwrap();
    for part in [
        "<li><a href=\"#line-0-4\">&lt;b&gt;.cl:4</a>",
        "<tr id=\"line-0-4\" class=\"remarked\">",
        "&lt;script&gt;",
        "<dt>Spilled VGPRs",
    ] {
        assert!(page.contains(part), "{part}\n{page}");
    }
    assert!(!page.contains("<script") && !page.contains("<b>") && !page.contains("http"), "{page}");
}

fn run(body: &str, flags: &str) -> crate::support::Finished {
    let source = format!("kernel void k(global float *x) {{ int i = get_global_id(0); {body} }}");
    Folder::new().with("k.cl", source).vulclan(&format!("run k.cl --global 64 --arg range:64 --repeat 3 {flags}"))
}

#[test]
fn a_timed_launch_starts_from_the_same_buffers_each_time() {
    let output = run("if (x[i] != i) __builtin_trap(); x[i] += 1;", "--time").succeeds();
    assert!(output.starts_with("x: float[64] = 1.0 2.0 "), "{output}");
    assert!(
        output.contains("\ncompiling: clang ") && output.contains(", the median of 3 launches; half took "),
        "{output}"
    );
}

#[test]
fn a_sweep_ranks_the_variants_that_agree_and_names_the_others() {
    let ranked = |output: &str| {
        let rows = output.lines().skip(1).take_while(|row| !row.starts_with("the results"));
        let ratios: Vec<f64> = rows.map(|row| row.split_whitespace().nth(2).unwrap().parse().unwrap()).collect();
        assert!(ratios[0] == 1.0 && ratios.is_sorted(), "{output}");
        ratios.len()
    };
    assert_eq!(ranked(&run("x[i] += 1;", "--sweep").succeeds()), 3);

    let finished = run("x[i + B] = x[i] / A * 3;", "--sweep A=3,3.0000002f,2,@ --sweep B=0 --sweep local=16,48");
    assert_eq!((finished.code, ranked(&finished.stdout)), (Some(1), 2), "{finished:#?}");
    for part in [
        "ULP apart  A=3.0000002f B=0 local=16",
        "WRONG A=2 B=0 local=16: x[1] is 1.5, not 1.0",
        "cannot run A=3 B=0 local=48",
        "cannot run A=@ B=0:",
    ] {
        assert!(finished.stdout.contains(part), "{part}\n{finished:#?}");
    }
    let finished = run("local float t[16]; t[get_local_id(0)] = i; x[i] = t[get_local_id(0)];", "--sweep local=16,32");
    assert!(
        finished
            .stdout
            .contains("WRONG local=32: kernel `k`: work-item (16, 0, 0) at line 1 writes 4 bytes out of bounds"),
        "{finished:#?}"
    );
    let finished = run("x[i] = i == 0 ? 1e9f : A;", "--local 16 --sweep A=1,2");
    assert!(finished.stdout.contains("WRONG A=2 local=16: x[1] is 2.0, not 1.0"), "{finished:#?}");
    run("", "--sweep A").fails_with(2, "--sweep takes NAME=VALUE");
}
