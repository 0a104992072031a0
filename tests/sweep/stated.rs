//! Values that come from the specifications, and not from the interpreter, which is held to them too.

use vulclan_ir::float::Format;

use crate::builtins;
use crate::support::type_name;

/// C99's annex F.9, and "Edge Case Behavior" of OpenCL C. These allow no error. A line is some functions, and cases of
/// `arguments -> result`. The signs marked ± go together, and `any` stands for each of `ANY`.
const SPECIAL_VALUES: &str = "
acos; acospi: 1 -> 0 | ±1.5 -> nan | ±inf -> nan | nan -> nan
acosh: 1 -> 0 | 0.5 -> nan | ±0 -> nan | -inf -> nan | inf -> inf | nan -> nan
asin; asinpi: ±0 -> ±0 | ±1.5 -> nan | ±inf -> nan | nan -> nan
asinh; cbrt; sinh: ±0 -> ±0 | ±inf -> ±inf | nan -> nan
atan: ±0 -> ±0 | ±inf -> ±1.5707963267948966 | nan -> nan
atanpi: ±0 -> ±0 | ±inf -> ±0.5 | nan -> nan
atanh: ±0 -> ±0 | ±1 -> ±inf | ±1.5 -> nan | ±inf -> nan | nan -> nan
atan2; atan2pi: ±0 0 -> ±0 | ±0 3 -> ±0 | ±3 inf -> ±0 | nan any -> nan | any nan -> nan
atan2: ±0 -0 -> ±3.141592653589793 | ±0 -3 -> ±3.141592653589793 | ±3 -inf -> ±3.141592653589793
atan2: ±3 0 -> ±1.5707963267948966 | ±3 -0 -> ±1.5707963267948966 | ±inf 3 -> ±1.5707963267948966
atan2: ±inf -inf -> ±2.356194490192345 | ±inf inf -> ±0.7853981633974483
atan2pi: ±0 -0 -> ±1 | ±0 -3 -> ±1 | ±3 -inf -> ±1 | ±3 0 -> ±0.5 | ±3 -0 -> ±0.5 | ±inf 3 -> ±0.5 | ±inf -3 -> ±0.5
atan2pi: ±inf -inf -> ±0.75 | ±inf inf -> ±0.25
cos; cospi; half_cos; sincos, cosine: ±0 -> 1 | ±inf -> nan | nan -> nan
sin; sinpi; half_sin; sincos; tan; tanpi; half_tan: ±0 -> ±0 | ±inf -> nan | nan -> nan
cospi: ±0.5 -> 0 | ±1.5 -> 0 | ±2.5 -> 0 | ±1023.5 -> 0
sinpi: ±1 -> ±0 | ±2 -> ±0 | ±2047 -> ±0 | ±32768 -> ±0
tanpi: ±2 -> ±0 | ±32768 -> ±0 | 1 -> -0 | -1 -> 0 | 2047 -> -0 | ±0.5 -> ±inf | ±2.5 -> ±inf | 1.5 -> -inf | -1.5 -> inf
cosh: ±0 -> 1 | ±inf -> inf | nan -> nan
tanh; erf: ±0 -> ±0 | ±inf -> ±1 | nan -> nan
erfc: -inf -> 2 | inf -> 0 | nan -> nan
exp; exp2; exp10; half_exp; half_exp2; half_exp10: ±0 -> 1 | -inf -> 0 | inf -> inf | nan -> nan
expm1: ±0 -> ±0 | -inf -> -1 | inf -> inf | nan -> nan
log; log2; log10; half_log; half_log2; half_log10: ±0 -> -inf | 1 -> 0 | -1 -> nan | -inf -> nan | inf -> inf | nan -> nan
log1p: ±0 -> ±0 | -1 -> -inf | -2 -> nan | -inf -> nan | inf -> inf | nan -> nan
logb: ±0 -> -inf | ±inf -> inf | nan -> nan | ±12 -> 3
ilogb: ±0 -> -2147483648 | ±inf -> 2147483647 | nan -> 2147483647 | ±0.375 -> -2
frexp: ±0 -> ±0 | ±inf -> ±inf | nan -> nan | ±12 -> ±0.75
frexp, exponent: ±0 -> 0 | ±inf -> 0 | nan -> 0 | ±12 -> 4
ldexp: ±0 5 -> ±0 | ±inf -5000 -> ±inf | nan 0 -> nan | ±3 2147483647 -> ±inf | ±3 -2147483648 -> ±0
sqrt; half_sqrt: ±0 -> ±0 | -1 -> nan | -inf -> nan | inf -> inf | nan -> nan
rsqrt; half_rsqrt: ±0 -> ±inf | -1 -> nan | -inf -> nan | inf -> 0 | nan -> nan
1 / x; half_recip: ±0 -> ±inf | ±inf -> ±0 | nan -> nan
x / y; half_divide: ±3 0 -> ±inf | ±3 inf -> ±0 | ±inf 3 -> ±inf | ±0 3 -> ±0 | ±0 0 -> nan | ±inf inf -> nan
hypot: ±inf any -> inf | any ±inf -> inf | -3 ±0 -> 3 | ±0 -0 -> 0 | nan 3 -> nan | 0 nan -> nan
lgamma; lgamma_r: 1 -> 0 | 2 -> 0 | ±0 -> inf | -1 -> inf | -2 -> inf | -32768 -> inf | ±inf -> inf | nan -> nan
lgamma_r, sign: ±0 -> 0 | -1 -> 0 | -2 -> 0 | -0.5 -> -1 | -1.5 -> 1 | 0.5 -> 1
tgamma: ±0 -> ±inf | -1 -> nan | -32768 -> nan | -inf -> nan | inf -> inf | nan -> nan
pow; pown: any ±0 -> 1 | ±0 -3 -> ±inf | ±0 -2 -> inf | ±0 3 -> ±0 | ±0 2 -> 0 | nan 1 -> nan
pow; pown; rootn: ±inf -3 -> ±0 | inf -2 -> 0 | ±inf 3 -> ±inf | inf 2 -> inf
pow; pown: -inf -2 -> 0 | -inf 2 -> inf
pow: 1 any -> 1 | -1 ±inf -> 1 | -2 0.5 -> nan | ±0 -0.5 -> inf | ±0 0.5 -> 0 | ±0 -inf -> inf | ±0 inf -> 0 | 2 nan -> nan
pow: ±0.5 -inf -> inf | ±2 -inf -> 0 | ±0.5 inf -> 0 | ±2 inf -> inf | ±inf 0.5 -> inf | ±inf -0.5 -> 0
powr; half_powr: 3 ±0 -> 1 | ±0 -3 -> inf | ±0 -inf -> inf | ±0 3 -> 0 | 1 ±3 -> 1 | -1 any -> nan | -inf any -> nan
powr; half_powr: ±0 0 -> nan | ±0 -0 -> nan | inf ±0 -> nan | 1 ±inf -> nan | any nan -> nan | nan any -> nan
rootn: ±0 -3 -> ±inf | ±0 -2 -> inf | ±0 2 -> 0 | ±0 3 -> ±0 | -4 ±2 -> nan | -inf 2 -> nan | any 0 -> nan | nan 3 -> nan
fmod; remainder; remquo: ±0 3 -> ±0 | ±6 -3 -> ±0 | ±inf any -> nan | any ±0 -> nan | any nan -> nan | nan any -> nan
fmod; remainder; remquo: ±3 inf -> ±3 | ±3 -inf -> ±3
remainder; remquo: ±5 2 -> ±1 | 7 ±2 -> -1
remquo, quotient: ±inf any -> 0 | any ±0 -> 0 | nan any -> 0 | any nan -> 0 | ±5 2 -> ±2 | 7 ±2 -> ±4 | ±200 1 -> ±72
fdim: any nan -> nan | nan any -> nan | inf inf -> 0 | -0 0 -> 0 | 1 3 -> 0
fmax; fmin; maxmag; minmag: nan ±3 -> ±3 | ±3 nan -> ±3 | nan nan -> nan
fma: ±inf 0 1 -> nan | 0 ±inf nan -> nan | inf 1 -inf -> nan | ±0 1 ±0 -> ±0 | -0 1 0 -> 0 | -3 1 3 -> 0
ceil; floor; rint; round; trunc; modf, whole; fract, whole: ±0 -> ±0 | ±inf -> ±inf | nan -> nan
ceil: -0.75 -> -0
rint: ±0.5 -> ±0 | ±1.5 -> ±2 | ±2.5 -> ±2
round: ±0.25 -> ±0 | ±0.5 -> ±1 | ±2.5 -> ±3
trunc; modf, whole: ±0.75 -> ±0
modf; fract: ±0 -> ±0 | ±inf -> ±0 | nan -> nan
modf: ±3 -> ±0
nextafter: 0 -0 -> -0 | -0 0 -> 0 | any nan -> nan | nan any -> nan | ±inf ±inf -> ±inf
sign: ±0 -> ±0 | nan -> 0 | ±inf -> ±1
normalize, 2 lanes: ±0 0 -> ±0 | any nan -> nan | ±3 inf -> ±0
";
const ANY: [&str; 9] = ["0", "-0", "1", "-1", "0.5", "-3", "inf", "-inf", "nan"];

/// Arguments that have shown a result to be out of bounds, in the same form.
const HARD_ARGUMENTS: &str = "
float erfc: 7.971171855926514 | 7.982651710510254 | 9.383009910583496
float exp: -87.3390884399414 | -101.91764068603516
float exp2: -126.00366973876953 | -147.03607177734375
float rootn: 1.4739696625548557e-38 1 | -8.08786638781711e37 -1
float fmod; float remainder; float remquo, quotient: -4.945686748049436e-40 -9.024362110251822e-43
float normalize, 2 lanes: -3.375734096469136e-20 11746479702016
float distance, 2 lanes: 3.3e-38 4.3e-38 4.3e-38 5.3e-38
double x / y: 1.1125369292536007e-308 0.75
double sqrt; double cbrt; double atan; double erf: 5e-324 | -1.1125369292536007e-308
float fmax; float minmag: -2.7217139812888057e-40 -3.783505853677006e-44
double fmod: -1.199886941955949e-293 3.6581918962071633e-296
double remquo, quotient: 2.718281828459045 2.225073858507202e-308
double atan2; double atan2pi: 2.64804360076e-313 7.2333244056e-314
double normalize, 2 lanes: 5.939306774239254e-136 -1.1501366410477349e123
double distance, 2 lanes: 3.3e-308 4.3e-308 5.3e-308 6.2e-308
";

/// Each function of each line, with its cases.
fn lines(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let split = table.lines().skip(1).map(|line| line.split_once(": ").unwrap());
    split.flat_map(|(names, cases)| names.split("; ").map(move |name| (name, cases)))
}

fn cases(table: &str, wanted: &str) -> Vec<Vec<f64>> {
    let cases = lines(table).filter(|(name, _)| *name == wanted).flat_map(|(_, cases)| cases.split('|'));
    let signed = cases.flat_map(|case| ["", "-"].map(|sign| case.replace('±', sign).replace("->", "")));
    let mut texts: Vec<String> = signed.flat_map(|case| ANY.map(|number| case.replace("any", number))).collect();
    texts.dedup();
    texts.iter().map(|text| text.split_whitespace().map(|word| word.parse().unwrap()).collect()).collect()
}

/// Lists of arguments, each with its result.
pub fn special_values(function: &str) -> Vec<(Vec<f64>, f64)> {
    let split = |case: Vec<f64>| (case[..case.len() - 1].to_vec(), case[case.len() - 1]);
    cases(SPECIAL_VALUES, function).into_iter().map(split).collect()
}

/// Lists of arguments, end to end.
pub fn hard_arguments(function: &str, format: Format) -> Vec<f64> {
    let lists = cases(HARD_ARGUMENTS, &format!("{} {function}", type_name(format)));
    lists.concat().into_iter().map(|x| format.decode(format.encode(x))).collect()
}

#[test]
fn every_case_fits_a_function() {
    let all = builtins::all();
    let arity = |name: &str| all.iter().find(|builtin| builtin.name == name).expect(name).arguments.len();
    for (name, _) in lines(SPECIAL_VALUES) {
        assert!(cases(SPECIAL_VALUES, name).iter().all(|case| case.len() == arity(name) + 1), "{name}");
    }
    for (typed, _) in lines(HARD_ARGUMENTS) {
        let name = typed.split_once(' ').unwrap().1;
        assert!(cases(HARD_ARGUMENTS, typed).iter().all(|case| case.len() == arity(name)), "{typed}");
    }
}
