//! The functions on floats, each with its bounds from the OpenCL C specification, "Relative Error as ULPs".

use std::f64::consts::{E, PI};

use vulclan_ir::float::Format;

use crate::inputs::Focus::{self, *};
use crate::judge::Bound::{self, *};

/// One result of one function.
#[derive(Clone)]
pub struct Builtin {
    pub name: String,
    /// An expression of the numbers `x`, `y` and `z`, the integer `n`, or the vectors `p` and `q`. It may write to the
    /// number `t` and the integer `k`.
    pub code: String,
    /// A letter for each argument: `f` for a float and `i` for an integer.
    pub arguments: String,
    /// The lanes of `p` and `q`.
    pub lanes: usize,
    pub gives_integer: bool,
    /// For halves, floats and doubles.
    bounds: [Option<Bound>; 3],
    pub focus: Focus,
    /// The reference for a function that the front end expands, since the interpreter runs that same expansion.
    pub model: Option<fn(&[f64], Format) -> f64>,
    /// Whether the specification gives these arguments a result.
    pub is_defined: fn(&[f64]) -> bool,
    /// Whether a zero may have either sign.
    pub has_loose_zeros: bool,
}

impl Builtin {
    pub fn bound(&self, format: Format) -> Option<Bound> {
        self.bounds[format.0 as usize / 32]
    }

    fn named(self, name: &str) -> Builtin {
        Builtin { name: name.into(), ..self }
    }

    fn integer(self) -> Builtin {
        Builtin { gives_integer: true, ..self }
    }

    fn model(self, model: fn(&[f64], Format) -> f64) -> Builtin {
        Builtin { model: Some(model), ..self }
    }

    fn only(self, is_defined: fn(&[f64]) -> bool) -> Builtin {
        Builtin { is_defined, ..self }
    }

    fn loose_zeros(self) -> Builtin {
        Builtin { has_loose_zeros: true, ..self }
    }

    /// On vectors, of which `code` takes one or two.
    fn lanes(self, lanes: usize) -> Builtin {
        let arguments = "f".repeat(lanes * if self.code.contains(", q") { 2 } else { 1 });
        Builtin { name: format!("{}, {lanes} lanes", self.name), arguments, lanes, ..self }
    }
}

fn row(code: &str, bounds: [Option<Bound>; 3], focus: Focus) -> Builtin {
    let words: Vec<&str> = code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let letter = |(name, letter)| words.contains(&name).then_some(letter);
    Builtin {
        name: code.split('(').next().unwrap().into(),
        code: code.into(),
        arguments: [("x", 'f'), ("y", 'f'), ("z", 'f'), ("n", 'i')].into_iter().filter_map(letter).collect(),
        lanes: 1,
        gives_integer: false,
        bounds,
        focus,
        model: None,
        is_defined: |_| true,
        has_loose_zeros: false,
    }
}

/// With a bound for halves, and one for floats and doubles.
fn ulp(code: &str, half: f64, wider: f64, focus: Focus) -> Builtin {
    row(code, [half, wider, wider].map(|ulp| Some(Ulp(ulp))), focus)
}

fn exact(code: &str, focus: Focus) -> Builtin {
    row(code, [Some(Exact); 3], focus)
}

fn rounded(code: &str, focus: Focus) -> Builtin {
    row(code, [Some(Rounded); 3], focus)
}

fn floats_only(code: &str, ulp: f64, focus: Focus) -> Builtin {
    row(code, [None, Some(Ulp(ulp)), None], focus)
}

pub fn all() -> Vec<Builtin> {
    [arithmetic(), transcendental(), reduced(), common(), geometric()].concat()
}

fn arithmetic() -> Vec<Builtin> {
    let division = [Ulp(1.0), Ulp(2.5), Rounded].map(Some);
    vec![
        rounded("x + y", Multiples),
        rounded("x - y", Multiples),
        rounded("x * y", Products),
        row("x / y", division, Quotients),
        row("1 / x", division, Within(4.0)),
        row("sqrt(x)", [Ulp(1.5), Ulp(3.0), Rounded].map(Some), Squares),
        ulp("rsqrt(x)", 1.0, 2.0, Squares),
        rounded("fma(x, y, z)", Products),
        rounded("fdim(x, y)", Multiples).model(|a, _| if a[0] <= a[1] { 0.0 } else { a[0] - a[1] }),
        rounded("ldexp(x, n)", Scales),
        exact("ceil(x)", Integers),
        exact("floor(x)", Integers),
        exact("rint(x)", Integers),
        exact("round(x)", Integers),
        exact("trunc(x)", Integers),
        exact("fabs(x)", Within(4.0)),
        exact("copysign(x, y)", Within(4.0)).only(|a| !a[1].is_nan()),
        exact("nextafter(x, y)", Multiples),
        exact("fmax(x, y)", Multiples).loose_zeros(),
        exact("fmin(x, y)", Multiples).loose_zeros(),
        exact("maxmag(x, y)", Multiples).model(|a, _| by_magnitude(a[0], a[1], f64::max)).loose_zeros(),
        exact("minmag(x, y)", Multiples).model(|a, _| by_magnitude(a[0], a[1], f64::min)).loose_zeros(),
        exact("fmod(x, y)", Multiples),
        exact("remainder(x, y)", Multiples),
        exact("remquo(x, y, &k)", Multiples),
        // Only the sign and the low seven bits are specified.
        exact("(remquo(x, y, &k), k % 128)", Multiples).named("remquo, quotient").integer(),
        exact("frexp(x, &k)", Within(4.0)),
        exact("(frexp(x, &k), k)", Within(4.0)).named("frexp, exponent").integer(),
        exact("ilogb(x)", Within(4.0)).integer(),
        exact("logb(x)", Within(4.0)),
        exact("modf(x, &t)", Integers).model(|a, _| if a[0].is_infinite() { 0.0 } else { a[0] % 1.0 }.copysign(a[0])),
        exact("(modf(x, &t), t)", Integers).named("modf, whole").model(|a, _| a[0].trunc()),
        rounded("fract(x, &t)", Integers).model(fract),
        exact("(fract(x, &t), t)", Integers).named("fract, whole").model(|a, _| a[0].floor()),
    ]
}

fn transcendental() -> Vec<Builtin> {
    vec![
        ulp("acos(x)", 2.0, 4.0, Within(1.0)),
        ulp("acosh(x)", 2.0, 4.0, Within(8.0)),
        ulp("acospi(x)", 2.0, 5.0, Within(1.0)),
        ulp("asin(x)", 2.0, 4.0, Within(1.0)),
        ulp("asinh(x)", 2.0, 4.0, Within(8.0)),
        ulp("asinpi(x)", 2.0, 5.0, Within(1.0)),
        ulp("atan(x)", 2.0, 5.0, Within(4.0)),
        ulp("atanh(x)", 2.0, 5.0, Within(1.0)),
        ulp("atanpi(x)", 2.0, 5.0, Within(4.0)),
        ulp("atan2(x, y)", 2.0, 6.0, Quotients),
        ulp("atan2pi(x, y)", 2.0, 6.0, Quotients),
        ulp("cbrt(x)", 2.0, 2.0, Within(8.0)),
        ulp("cos(x)", 2.0, 4.0, Angles),
        ulp("cosh(x)", 2.0, 4.0, Exponents(E)),
        ulp("cospi(x)", 2.0, 4.0, Integers),
        ulp("erf(x)", 4.0, 16.0, Within(6.0)),
        ulp("erfc(x)", 4.0, 16.0, Within(28.0)),
        ulp("exp(x)", 2.0, 3.0, Exponents(E)),
        ulp("exp2(x)", 2.0, 3.0, Exponents(2.0)),
        ulp("exp10(x)", 2.0, 3.0, Exponents(10.0)),
        ulp("expm1(x)", 2.0, 3.0, Exponents(E)),
        ulp("hypot(x, y)", 2.0, 4.0, Multiples),
        row("lgamma(x)", [Some(UlpOfAtLeastOne(64.0)); 3], Gamma),
        row("lgamma_r(x, &k)", [Some(UlpOfAtLeastOne(64.0)); 3], Gamma),
        exact("(lgamma_r(x, &k), k)", Gamma).named("lgamma_r, sign").integer().only(|a| a[0] > f64::NEG_INFINITY),
        ulp("log(x)", 2.0, 3.0, Within(4.0)),
        ulp("log2(x)", 2.0, 3.0, Within(4.0)),
        ulp("log10(x)", 2.0, 3.0, Within(4.0)),
        ulp("log1p(x)", 2.0, 2.0, Within(2.0)),
        ulp("pow(x, y)", 4.0, 16.0, Powers),
        ulp("pown(x, n)", 4.0, 16.0, Powers),
        ulp("powr(x, y)", 4.0, 16.0, Powers),
        ulp("rootn(x, n)", 4.0, 16.0, Roots),
        ulp("sin(x)", 2.0, 4.0, Angles),
        ulp("sincos(x, &t)", 2.0, 4.0, Angles),
        ulp("(sincos(x, &t), t)", 2.0, 4.0, Angles).named("sincos, cosine"),
        ulp("sinh(x)", 2.0, 4.0, Exponents(E)),
        ulp("sinpi(x)", 2.0, 4.0, Integers),
        ulp("tan(x)", 2.5, 5.0, Angles),
        ulp("tanh(x)", 2.0, 5.0, Within(20.0)),
        ulp("tanpi(x)", 2.0, 6.0, Integers),
        ulp("tgamma(x)", 4.0, 16.0, Gamma),
    ]
}

/// The `half_` functions, which are for floats.
fn reduced() -> Vec<Builtin> {
    let reduced = |code, focus| floats_only(code, 8192.0, focus);
    let is_small_angle = |a: &[f64]| !a[0].is_finite() || a[0].abs() <= 65536.0;
    vec![
        reduced("half_cos(x)", Angles).only(is_small_angle).model(|a, _| a[0].cos()),
        reduced("half_sin(x)", Angles).only(is_small_angle).model(|a, _| a[0].sin()),
        reduced("half_tan(x)", Angles).only(is_small_angle).model(|a, _| a[0].tan()),
        reduced("half_divide(x, y)", Quotients).model(|a, _| a[0] / a[1]),
        reduced("half_recip(x)", Within(4.0)).model(|a, _| 1.0 / a[0]),
        reduced("half_exp(x)", Exponents(E)).model(|a, _| a[0].exp()),
        reduced("half_exp2(x)", Exponents(2.0)).model(|a, _| a[0].exp2()),
        reduced("half_exp10(x)", Exponents(10.0)).model(|a, _| 10f64.powf(a[0])),
        reduced("half_log(x)", Within(4.0)).model(|a, _| a[0].ln()),
        reduced("half_log2(x)", Within(4.0)).model(|a, _| a[0].log2()),
        reduced("half_log10(x)", Within(4.0)).model(|a, _| a[0].log10()),
        reduced("half_powr(x, y)", Powers).model(|a, _| (a[1] * a[0].ln()).exp()),
        reduced("half_sqrt(x)", Squares).model(|a, _| a[0].sqrt()),
        reduced("half_rsqrt(x)", Squares).model(|a, _| 1.0 / a[0].sqrt()),
    ]
}

fn common() -> Vec<Builtin> {
    // The specification bounds these two for floats only.
    let absolute = |error| [None, Some(Absolute(error)), Some(Absolute(error))];
    vec![
        exact("clamp(x, y, z)", Within(4.0))
            .only(|a| a[1] <= a[2])
            .model(|a, _| a[0].max(a[1]).min(a[2]))
            .loose_zeros(),
        exact("max(x, y)", Multiples).only(are_finite).model(|a, _| a[0].max(a[1])).loose_zeros(),
        exact("min(x, y)", Multiples).only(are_finite).model(|a, _| a[0].min(a[1])).loose_zeros(),
        ulp("degrees(x)", 2.0, 2.0, Angles).model(|a, _| a[0] * (180.0 / PI)),
        ulp("radians(x)", 2.0, 2.0, Within(720.0)).model(|a, _| a[0] * (PI / 180.0)),
        exact("step(x, y)", Multiples).model(|a, _| if a[1] < a[0] { 0.0 } else { 1.0 }),
        exact("sign(x)", Within(4.0)).model(|a, _| match a[0] {
            x if x.is_nan() => 0.0,
            x if x == 0.0 => x,
            x => x.signum(),
        }),
        row("mix(x, y, z)", absolute(1e-3), Within(1.0))
            .only(|a| a[0].abs() <= 1024.0 && a[1].abs() <= 1024.0 && (0.0..=1.0).contains(&a[2]))
            .model(|a, _| a[0] * (1.0 - a[2]) + a[1] * a[2]),
        row("smoothstep(x, y, z)", absolute(1e-5), Within(4.0))
            .only(|a| a.iter().all(|x| x.abs() < 1e30) && a[1] - a[0] > 1e-30)
            .model(|a, _| {
                let t = ((a[2] - a[0]) / (a[1] - a[0])).clamp(0.0, 1.0);
                t * t * (3.0 - 2.0 * t)
            }),
    ]
}

fn geometric() -> Vec<Builtin> {
    let mut rows = Vec::new();
    for lanes in 1..=4 {
        let n = lanes as f64;
        let bounded = |code, bounds: [f64; 3]| row(code, bounds.map(|ulp| Some(Ulp(ulp))), Vectors);
        // The first lane of `p` goes in, and comes out, as the last.
        let unit = ["normalize(p)", "normalize(p.yx).y", "normalize(p.zyx).z", "normalize(p.wzyx).w"][lanes - 1];
        let functions = [
            row("dot(p, q)", [Some(OfSquare(2.0 * n - 1.0)); 3], Vectors).model(dot),
            bounded("length(p)", [0.25 + 0.5 * n, 2.75 + 0.5 * n, 5.5 + n]).model(length).only(has_one_kind_of_special),
            bounded("distance(p, q)", [2.0 * n, 2.5 + 2.0 * n, 5.5 + 2.0 * n]).model(distance).only(are_finite),
            bounded(unit, [1.0 + n, 2.0 + n, 4.5 + n]).model(normalize),
            floats_only("fast_length(p)", 8191.5 + n, Vectors).model(length).only(are_moderate),
            floats_only("fast_distance(p, q)", 8191.5 + 2.0 * n, Vectors).model(distance).only(are_moderate),
            floats_only(&format!("fast_{unit}"), 8192.0 + n, Vectors).model(normalize).only(are_moderate),
        ];
        rows.extend(functions.map(|function| function.lanes(lanes)));
    }
    let cross =
        |lane| row(&format!("cross(p, q).{lane}"), [Some(OfSquare(3.0)); 3], Vectors).named(&format!("cross.{lane}"));
    rows.push(cross('x').model(|a, _| a[1] * a[5] - a[2] * a[4]).lanes(3));
    rows.push(cross('y').model(|a, _| a[2] * a[4] - a[0] * a[6]).lanes(4));
    rows.push(cross('z').model(|a, _| a[0] * a[4] - a[1] * a[3]).lanes(3));
    rows.push(exact("cross(p, q).w", Vectors).named("cross.w").model(|_, _| 0.0).lanes(4));
    rows
}

fn are_finite(arguments: &[f64]) -> bool {
    arguments.iter().all(|x| x.is_finite())
}

/// The length of a vector with both an infinity and a NaN is not specified.
fn has_one_kind_of_special(arguments: &[f64]) -> bool {
    !(arguments.iter().any(|x| x.is_nan()) && arguments.iter().any(|x| x.is_infinite()))
}

/// The `fast_` functions may overflow and underflow in their squares.
fn are_moderate(arguments: &[f64]) -> bool {
    arguments.iter().all(|x| *x == 0.0 || (1e-11..1e18).contains(&x.abs()))
}

fn by_magnitude(x: f64, y: f64, choose: fn(f64, f64) -> f64) -> f64 {
    let wanted = choose(x.abs(), y.abs());
    match (x.abs() == wanted, y.abs() == wanted) {
        (true, false) => x,
        (false, true) => y,
        _ => choose(x, y),
    }
}

fn fract(a: &[f64], format: Format) -> f64 {
    let below_one = 1.0 - format.ulp(0.5);
    match a[0] {
        x if x.is_nan() || x == 0.0 => x,
        x if x.is_infinite() => 0f64.copysign(x),
        x => (x - x.floor()).min(below_one),
    }
}

fn dot(a: &[f64], _: Format) -> f64 {
    let (p, q) = a.split_at(a.len() / 2);
    p.iter().zip(q).fold(0.0, |sum, (x, y)| x.mul_add(*y, sum))
}

fn length(a: &[f64], _: Format) -> f64 {
    if a.iter().any(|x| x.is_nan()) { f64::NAN } else { a.iter().fold(0.0, |length, x| x.hypot(length)) }
}

fn distance(a: &[f64], format: Format) -> f64 {
    let (p, q) = a.split_at(a.len() / 2);
    length(&p.iter().zip(q).map(|(x, y)| x - y).collect::<Vec<_>>(), format)
}

/// The first lane.
fn normalize(a: &[f64], format: Format) -> f64 {
    let largest = a.iter().fold(0.0, |largest, x| x.abs().max(largest));
    let scaled = |x: &f64| match largest {
        f64::INFINITY if x.is_infinite() => x.signum(),
        f64::INFINITY => x * 0.0,
        _ if largest > 1e300 => x / 4.0,
        _ if largest < 1e-200 => x * 2f64.powi(200),
        _ => *x,
    };
    let a: Vec<f64> = a.iter().map(scaled).collect();
    if a.iter().all(|x| *x == 0.0) { a[0] } else { a[0] / length(&a, format) }
}
