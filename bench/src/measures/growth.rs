//! Sources that grow along one dimension.

pub struct Shape {
    pub name: &'static str,
    /// The smaller size, which is large enough to hide what every compile costs.
    pub size: usize,
    pub source: fn(usize) -> String,
}

pub const SHAPES: [Shape; 9] = [
    Shape { name: "instructions", size: 500, source: instructions },
    Shape { name: "blocks", size: 200, source: blocks },
    Shape { name: "nesting", size: 24, source: nesting },
    Shape { name: "arrays", size: 200, source: arrays },
    Shape { name: "kernels", size: 20, source: kernels },
    Shape { name: "barriers", size: 70, source: barriers },
    Shape { name: "constants", size: 300, source: constants },
    Shape { name: "variables", size: 300, source: variables },
    Shape { name: "pointers", size: 300, source: pointers },
];

fn kernel(name: usize, body: &str) -> String {
    format!("kernel void k{name}(global uint *p) {{ uint x = p[get_global_id(0)], y = p[1];\n{body}\np[x] = y; }}\n")
}

fn statement(i: usize) -> String {
    format!("x = x * {} + (y >> {}); y ^= x + p[{}];\n", 2 * i + 3, i % 31, i % 61)
}

fn instructions(size: usize) -> String {
    kernel(0, &(0..size).map(statement).collect::<String>())
}

fn blocks(size: usize) -> String {
    let construct = |i: usize| match i % 3 {
        0 => format!("if (x > {i}) {{ {} }} else p[y] = x;", statement(i)),
        1 => format!("while (y & {i}) {{ {} if (x == y) break; }}", statement(i)),
        _ => format!("if (x == {i}) return; {}", statement(i)),
    };
    kernel(0, &(0..size).map(construct).collect::<String>())
}

fn nesting(size: usize) -> String {
    let wrap = |inner: String, i: usize| format!("if (x > y + {i}) {{ {} {inner} p[y] = x; }}", statement(i));
    kernel(0, &(0..size).fold(String::new(), wrap))
}

fn arrays(size: usize) -> String {
    kernel(0, &"{ uint t[16]; for (int i = 0; i < 16; i++) t[i] = p[x + i]; x = t[3] + t[5]; }\n".repeat(size))
}

fn kernels(size: usize) -> String {
    (0..size).map(|name| kernel(name, &(name..name + 20).map(statement).collect::<String>())).collect()
}

fn barriers(size: usize) -> String {
    let one = |i: usize| {
        format!(
            "for (int i = 0; i < p[{i}]; i++) {{ if (p[i + x]) continue; barrier(CLK_LOCAL_MEM_FENCE); y += p[i]; }}\n"
        )
    };
    kernel(0, &(0..size).map(one).collect::<String>())
}

fn constants(size: usize) -> String {
    let link = |i: usize| format!("if (y == {i}) y++; else y = p[{i}];\n");
    kernel(0, &format!("y = 0; {}", (0..size).map(link).collect::<String>()))
}

fn variables(size: usize) -> String {
    let definitions = (0..size).map(|i| format!("uint v{i} = 0; if (p[{i}]) v{i} = p[x];\n"));
    kernel(0, &definitions.chain((0..size).map(|i| format!("y += v{i};\n"))).collect::<String>())
}

fn pointers(size: usize) -> String {
    kernel(0, &"p += y; y += *p;\n".repeat(size))
}
