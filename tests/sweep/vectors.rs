//! Every function at every vector size, from each producer. The maths must give what its scalar form gives, which the
//! sweep has measured. The rest is compared with models.

use std::rc::Rc;

use vulclan_ir::float::Format;

use crate::batch::Scalar::{self, *};
use crate::batch::{Check, Expected, FLOATS, INTEGERS, Operands, SIZES, load, verify};
use crate::builtins;
use crate::inputs::edges;
use crate::support::with_each_producer;

fn values(ty: Scalar) -> Vec<u64> {
    let mut rng = fastrand::Rng::with_seed(1);
    let fixed: Vec<u64> = match ty {
        Float(width) => edges(Format(width), false).into_iter().map(|x| Format(width).encode(x)).collect(),
        _ => [0, 1, 2, ty.bits().into(), ty.mask() >> 1].into_iter().flat_map(|bits| [bits, !bits]).collect(),
    };
    let random = std::iter::repeat_with(|| match ty {
        Float(width) => Format(width).encode((rng.f64() - 0.5) * 6.0),
        _ => (rng.i64(..) >> (rng.u32(..128).saturating_sub(64))) as u64,
    });
    fixed.into_iter().chain(random).map(|bits| bits & ty.mask()).take(128).collect()
}

/// `A`, `B` and `C` in `code` are vectors from the three arrays.
fn modelled(
    code: &str,
    result: Scalar,
    lanes: usize,
    model: impl Fn(&Operands, usize) -> Option<u64> + 'static,
) -> Check {
    let code = ["a", "b", "c"]
        .iter()
        .fold(code.to_owned(), |code, name| code.replace(&name.to_uppercase(), &load(name, lanes)));
    Check::of(
        &code,
        result,
        lanes,
        Expected::Model(Rc::new(move |operands, lane, _| Vec::from_iter(model(operands, lane)))),
    )
}

fn high_half(ty: Scalar, x: i128, y: i128) -> i128 {
    // The product of two `ulong`s needs all 128 bits.
    if ty == Unsigned(64) { ((x as u128 * y as u128) >> 64) as i128 } else { (x * y) >> ty.bits() }
}

fn integer_checks(ty: Scalar, lanes: usize) -> Vec<Check> {
    type Meaning = fn(Scalar, [i128; 3]) -> i128;
    fn bits(ty: Scalar, x: i128) -> u128 {
        x as u128 & u128::from(ty.mask())
    }
    let functions: [(&str, Meaning); 15] = [
        ("abs(A)", |_, [x, ..]| x.abs()),
        ("abs_diff(A, B)", |_, [x, y, _]| (x - y).abs()),
        ("add_sat(A, B)", |ty, [x, y, _]| ty.saturate(x + y)),
        ("sub_sat(A, B)", |ty, [x, y, _]| ty.saturate(x - y)),
        ("hadd(A, B)", |_, [x, y, _]| (x + y) >> 1),
        ("rhadd(A, B)", |_, [x, y, _]| (x + y + 1) >> 1),
        ("max(A, B)", |_, [x, y, _]| x.max(y)),
        ("min(A, B)", |_, [x, y, _]| x.min(y)),
        ("mul_hi(A, B)", |ty, [x, y, _]| high_half(ty, x, y)),
        ("mad_hi(A, B, C)", |ty, [x, y, z]| high_half(ty, x, y) + z),
        ("mad_sat(A, B, C)", |ty, [x, y, z]| ty.saturate(x.saturating_mul(y).saturating_add(z))),
        ("clz(A)", |ty, [x, ..]| (bits(ty, x).leading_zeros() + ty.bits() - 128).into()),
        ("ctz(A)", |ty, [x, ..]| x.trailing_zeros().min(ty.bits()).into()),
        ("popcount(A)", |ty, [x, ..]| bits(ty, x).count_ones().into()),
        ("rotate(A, B)", |ty, [x, y, _]| {
            let shifted = bits(ty, x) << y.rem_euclid(ty.bits().into());
            (shifted | shifted >> ty.bits()) as i128
        }),
    ];
    let at = move |o: &Operands, lane: usize| [&o.a, &o.b, &o.c].map(|array| ty.integer(array[lane]));
    let result = |code: &str| if code.starts_with("abs") { Unsigned(ty.bits()) } else { ty };
    let check = |(code, meaning): (&str, Meaning)| {
        modelled(code, result(code), lanes, move |o, l| Some(meaning(ty, at(o, l)) as u64))
    };
    let mut checks = Vec::from(functions.map(check));

    let clamp = |x: i128, low, high| (low <= high).then(|| x.clamp(low, high) as u64);
    checks.extend([
        modelled("clamp(A, B, C)", ty, lanes, move |o, l| clamp(at(o, l)[0], at(o, l)[1], at(o, l)[2])),
        modelled("clamp(A, *b, *c)", ty, lanes, move |o, l| clamp(at(o, l)[0], at(o, 0)[1], at(o, 0)[2])),
        modelled("max(A, *b)", ty, lanes, move |o, l| Some(at(o, l)[0].max(at(o, 0)[1]) as u64)),
        modelled("min(A, *b)", ty, lanes, move |o, l| Some(at(o, l)[0].min(at(o, 0)[1]) as u64)),
    ]);
    if ty.bits() == 32 {
        let product = move |o: &Operands, l| (at(o, l)[0] >> 8) * (at(o, l)[1] >> 8);
        checks.push(modelled("mul24(A >> 8, B >> 8)", ty, lanes, move |o, l| Some(product(o, l) as u64)));
        checks.push(modelled("mad24(A >> 8, B >> 8, C)", ty, lanes, move |o, l| {
            Some((product(o, l) + at(o, l)[2]) as u64)
        }));
    }
    if ty.bits() < 64 {
        let wide = if ty == Signed(ty.bits()) { Signed(2 * ty.bits()) } else { Unsigned(2 * ty.bits()) };
        let code = format!("upsample(A, as_{}(B))", Unsigned(ty.bits()).name(lanes));
        checks.push(modelled(&code, wide, lanes, move |o, l| Some(o.a[l] << ty.bits() | o.b[l])));
    }
    if ty == Signed(ty.bits()) {
        let negatives = move |array: &[u64]| array[..lanes].iter().filter(|&&bits| ty.integer(bits) < 0).count();
        let [any, all] = ["any", "all"].map(|name| format!("{name}({})", load("a", lanes)));
        checks.push(modelled(&any, Signed(32), 1, move |o, _| Some((negatives(&o.a) > 0).into())));
        checks.push(modelled(&all, Signed(32), 1, move |o, _| Some((negatives(&o.a) == lanes).into())));
    }
    checks
}

fn relational_checks(format: Format, lanes: usize) -> Vec<Check> {
    type Meaning = fn(f64, f64, Format) -> bool;
    let functions: [(&str, Meaning); 14] = [
        ("isequal(A, B)", |x, y, _| x == y),
        ("isnotequal(A, B)", |x, y, _| x != y),
        ("isgreater(A, B)", |x, y, _| x > y),
        ("isgreaterequal(A, B)", |x, y, _| x >= y),
        ("isless(A, B)", |x, y, _| x < y),
        ("islessequal(A, B)", |x, y, _| x <= y),
        ("islessgreater(A, B)", |x, y, _| x.partial_cmp(&y).is_some_and(|order| order.is_ne())),
        ("isordered(A, B)", |x, y, _| x.partial_cmp(&y).is_some()),
        ("isunordered(A, B)", |x, y, _| x.partial_cmp(&y).is_none()),
        ("isfinite(A)", |x, _, _| x.is_finite()),
        ("isinf(A)", |x, _, _| x.is_infinite()),
        ("isnan(A)", |x, _, _| x.is_nan()),
        ("isnormal(A)", |x, _, format| x.is_finite() && x.abs() >= format.smallest_normal()),
        ("signbit(A)", |x, _, _| x.is_sign_negative()),
    ];
    let (result, truth) = if lanes == 1 { (Signed(32), 1) } else { (Signed(format.0), u64::MAX) };
    let check = |(code, holds): (&'static str, Meaning)| {
        modelled(code, result, lanes, move |o, l| {
            let [x, y] = [o.a[l], o.b[l]].map(|bits| format.decode(bits));
            // A device that flushes finds two denormals equal.
            let is_open =
                code.contains('B') && format.0 > 16 && x != y && x.abs().max(y.abs()) < format.smallest_normal();
            (!is_open).then(|| truth * u64::from(holds(x, y, format)))
        })
    };
    functions.map(check).into()
}

fn selection_checks(ty: Scalar, lanes: usize) -> Vec<Check> {
    let [signed, unsigned] = [Signed, Unsigned].map(|kind| kind(ty.bits()).name(lanes));
    let is_set = move |bits: u64| if lanes == 1 { bits != 0 } else { bits > ty.mask() >> 1 };
    let select = move |o: &Operands, l: usize| Some(if is_set(o.c[l]) { o.b[l] } else { o.a[l] });
    let mut checks = vec![
        modelled(&format!("select(A, B, as_{signed}(C))"), ty, lanes, select),
        modelled(&format!("select(A, B, as_{unsigned}(C))"), ty, lanes, select),
        modelled("bitselect(A, B, C)", ty, lanes, |o, l| Some(o.a[l] & !o.c[l] | o.b[l] & o.c[l])),
    ];
    let can_shuffle = |lanes: &usize| *lanes > 1 && lanes.is_power_of_two();
    for from in SIZES.into_iter().filter(|from| can_shuffle(from) && can_shuffle(&lanes)) {
        let [x, y] = ["a", "b"].map(|array| load(array, from));
        checks.push(modelled(&format!("shuffle({x}, as_{unsigned}(C))"), ty, lanes, move |o, l| {
            Some(o.a[o.c[l] as usize % from])
        }));
        checks.push(modelled(&format!("shuffle2({x}, {y}, as_{unsigned}(C))"), ty, lanes, move |o, l| {
            Some([&o.a, &o.b][o.c[l] as usize / from % 2][o.c[l] as usize % from])
        }));
    }
    checks
}

/// What the sweep's table lacks: the overloads that mix scalars with vectors, and the functions with no bound.
const OTHER_MATHS: &str = "fmax(x, *b); fmin(x, *b); max(x, *b); min(x, *b); ldexp(x, *m); clamp(x, *b, *c); \
    mix(x, y, *c); step(*b, x); smoothstep(*b, *c, x); mad(x, y, z)";
const NATIVE_MATHS: &str = "native_cos(x); native_divide(x, y); native_exp(x); native_exp2(x); native_exp10(x); \
    native_log(x); native_log2(x); native_log10(x); native_powr(x, y); native_recip(x); native_rsqrt(x); native_sin(x); \
    native_sqrt(x); native_tan(x)";

fn maths_checks(ty: Scalar, lanes: usize) -> Vec<Check> {
    let operands = |code: &str, lanes: usize, offset: &str| {
        let words: Vec<&str> = code.split(|c: char| !c.is_alphanumeric()).collect();
        let variables = [
            ("x", ty, "a"),
            ("y", ty, "b"),
            ("z", ty, "c"),
            ("n", Signed(32), "m"),
            ("t", ty, "a"),
            ("k", Signed(32), "m"),
        ];
        let declare = |(name, ty, array): (&str, Scalar, &str)| {
            format!("{} {name} = {}; ", ty.name(lanes), load(&format!("{array}{offset}"), lanes))
        };
        variables.into_iter().filter(|variable| words.contains(&variable.0)).map(declare).collect::<String>()
    };
    let lanewise = |code: &str| Expected::Lanewise(format!("{}*(o + l) = {code};", operands(code, 1, " + l")));
    let check = |code: &str, result| {
        let check = Check::of(code, result, lanes, lanewise(code));
        Check { statement: operands(code, lanes, "") + &check.statement, ..check }
    };
    let mut checks = Vec::new();
    let table =
        builtins::all().into_iter().filter(|row| row.bound(Format(ty.bits())).is_some() && !row.code.contains("(p"));
    for row in table {
        let (code, result) = (&row.code, if row.gives_integer { Signed(32) } else { ty });
        checks.push(check(code, result));
        // The second result again, stored straight to global memory.
        if let Some((call, second)) = code.strip_prefix('(').and_then(|code| code.split_once('&')) {
            let statement = format!("{}{call}(global {} *)o);", operands(code, lanes, ""), result.name(lanes));
            checks.push(Check { statement, ..check(&format!("({call}&{0}), {0})", &second[..1]), result) });
        }
    }
    let native = NATIVE_MATHS.split("; ").filter(|_| ty == Float(32));
    checks.extend(OTHER_MATHS.split("; ").chain(native).map(|code| check(code, ty)));
    let code = format!("nan(as_{}(A))", Unsigned(ty.bits()).name(lanes));
    checks.push(modelled(&code, ty, lanes, move |_, _| Some(Format(ty.bits()).quiet_nan())));
    checks
}

fn verify_sizes(types: &[Scalar], sizes: &[usize], stride: usize, checks: impl Fn(Scalar, usize) -> Vec<Check>) {
    with_each_producer(|| {
        for &ty in types {
            verify(ty, &values(ty), &sizes.iter().flat_map(|&lanes| checks(ty, lanes)).collect::<Vec<_>>(), stride);
        }
    });
}

#[test]
fn integer_functions() {
    verify_sizes(&INTEGERS, &SIZES, 32, integer_checks);
}

#[test]
fn relational_functions() {
    verify_sizes(&FLOATS, &SIZES, 8, |ty, lanes| relational_checks(Format(ty.bits()), lanes));
}

#[test]
fn selections_and_shuffles() {
    verify_sizes(&[&INTEGERS[..], &FLOATS].concat(), &SIZES, 16, selection_checks);
}

#[test]
fn maths_functions() {
    verify_sizes(&FLOATS, &SIZES[1..], 32, maths_checks);
}
