//! Integers of the widths that an optimiser makes, against a model in 128 bits.

use std::fmt::Write;

use vulclan::{Arg, BuildOptions, Device, Program, WorkSize};

use crate::support::{assemble, device, weak_target};

/// Two operands and a shift count, at a width.
#[derive(Clone, Copy, Debug)]
struct Operands {
    x: u128,
    y: u128,
    count: u32,
    bits: u32,
}

impl Operands {
    fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits)
    }

    fn signed(self, number: u128) -> i128 {
        (number << (128 - self.bits)) as i128 >> (128 - self.bits)
    }

    fn sx(self) -> i128 {
        self.signed(self.x)
    }

    fn sy(self) -> i128 {
        self.signed(self.y)
    }

    fn fits(self, exact: Option<i128>) -> Option<u128> {
        exact.filter(|&exact| self.signed(exact as u128) == exact).map(|exact| exact as u128)
    }

    fn quotient(self) -> Option<u128> {
        self.fits(self.sx().checked_div(self.sy()))
    }

    fn saturated(self, exact: Option<i128>) -> Option<u128> {
        self.fits(exact).or(Some((self.mask() >> 1) + u128::from(self.sx() < 0)))
    }
}

/// Absent where the result is undefined.
type Model = fn(Operands) -> Option<u128>;

/// Each has the type of the result, `%t` for the odd one, and the instruction. `@name` calls one of LLVM's intrinsics.
const OPS: &[(&str, &str, Model)] = &[
    ("%t", "OpIAdd %x %y", |o| Some(o.x.wrapping_add(o.y))),
    ("%t", "OpISub %x %y", |o| Some(o.x.wrapping_sub(o.y))),
    ("%t", "OpIMul %x %y", |o| Some(o.x.wrapping_mul(o.y))),
    ("%t", "OpSNegate %x", |o| Some(o.x.wrapping_neg())),
    ("%t", "OpNot %x", |o| Some(!o.x)),
    ("%t", "OpBitwiseAnd %x %y", |o| Some(o.x & o.y)),
    ("%t", "OpBitwiseOr %x %y", |o| Some(o.x | o.y)),
    ("%t", "OpBitwiseXor %x %ones", |o| Some(!o.x)),
    ("%t", "OpUDiv %x %y", |o| o.x.checked_div(o.y)),
    ("%t", "OpUMod %x %y", |o| o.x.checked_rem(o.y)),
    ("%t", "OpSDiv %x %y", Operands::quotient),
    ("%t", "OpSRem %x %y", |o| o.quotient().map(|_| (o.sx() % o.sy()) as u128)),
    ("%t", "OpSMod %x %y", |o| {
        let rest = o.quotient().map(|_| o.sx().rem_euclid(o.sy()))?;
        Some((if rest != 0 && o.sy() < 0 { rest + o.sy() } else { rest }) as u128)
    }),
    ("%t", "OpShiftLeftLogical %x %count", |o| Some(o.x << o.count)),
    ("%t", "OpShiftRightLogical %x %count", |o| Some(o.x >> o.count)),
    ("%t", "OpShiftRightArithmetic %x %count", |o| Some((o.sx() >> o.count) as u128)),
    ("%t", "OpBitCount %x", |o| Some(o.x.count_ones().into())),
    ("%t", "OpBitReverse %x", |o| Some(o.x.reverse_bits() >> (128 - o.bits))),
    ("%bool", "OpIEqual %x %y", |o| Some((o.x == o.y).into())),
    ("%bool", "OpINotEqual %x %y", |o| Some((o.x != o.y).into())),
    ("%bool", "OpULessThan %x %y", |o| Some((o.x < o.y).into())),
    ("%bool", "OpULessThanEqual %x %y", |o| Some((o.x <= o.y).into())),
    ("%bool", "OpUGreaterThan %x %y", |o| Some((o.x > o.y).into())),
    ("%bool", "OpUGreaterThanEqual %x %y", |o| Some((o.x >= o.y).into())),
    ("%bool", "OpSLessThan %x %y", |o| Some((o.sx() < o.sy()).into())),
    ("%bool", "OpSLessThanEqual %x %y", |o| Some((o.sx() <= o.sy()).into())),
    ("%bool", "OpSGreaterThan %x %y", |o| Some((o.sx() > o.sy()).into())),
    ("%bool", "OpSGreaterThanEqual %x %y", |o| Some((o.sx() >= o.sy()).into())),
    ("%wide", "OpSConvert %x", |o| Some(o.sx() as u128)),
    ("%uint", "OpSConvert %x", |o| Some((o.sx() as u32).into())),
    ("%uint", "OpUConvert %x", |o| Some((o.x as u32).into())),
    ("%t", "@smax %x %y", |o| Some(o.sx().max(o.sy()) as u128)),
    ("%t", "@umin %x %y", |o| Some(o.x.min(o.y))),
    ("%t", "@abs %x", |o| Some(o.sx().unsigned_abs())),
    ("%t", "@ctlz %x", |o| Some((o.x.leading_zeros() + o.bits - 128).into())),
    ("%t", "@cttz %x", |o| Some(o.x.trailing_zeros().min(o.bits).into())),
    ("%t", "@sadd.sat %x %y", |o| o.saturated(o.sx().checked_add(o.sy()))),
    ("%t", "@ssub.sat %x %y", |o| o.saturated(o.sx().checked_sub(o.sy()))),
    ("%t", "@uadd.sat %x %y", |o| Some(o.x.saturating_add(o.y).min(o.mask()))),
    ("%t", "@usub.sat %x %y", |o| Some(o.x.saturating_sub(o.y))),
    ("%t", "@fshl %x %y %count", |o| Some(o.x << o.count | o.y >> 1 >> (o.bits - 1 - o.count))),
    ("%t", "@fshr %x %y %count", |o| Some(o.y >> o.count | o.x << 1 << (o.bits - 1 - o.count))),
    ("%uint", "@scmp %x %y", |o| Some((o.sx().cmp(&o.sy()) as i32 as u32).into())),
    ("%pair", "@umul.with.overflow %x %y", |o| Some(o.x.checked_mul(o.y).is_none_or(|all| all > o.mask()).into())),
    ("%pair", "@smul.with.overflow %x %y", |o| Some(o.fits(o.sx().checked_mul(o.sy())).is_none().into())),
    ("%pair", "@usub.with.overflow %x %y", |o| Some((o.x < o.y).into())),
];

/// Each work-item has a row: three operands, which are cut from 128 bits, and then the results, which are extended.
fn module(bits: u32, declaration: &str) -> Vec<u8> {
    let (mut names, mut constants, mut functions, mut code) = <(String, String, String, String)>::default();
    for (n, (ty, instruction, _)) in OPS.iter().enumerate() {
        let (op, operands) = instruction.split_once(' ').unwrap();
        if let Some(name) = op.strip_prefix('@') {
            let count = operands.split(' ').count();
            let parameters: String = (0..count).map(|p| format!("%p{n}_{p} = OpFunctionParameter %t\n")).collect();
            _ = writeln!(names, "OpDecorate %f{n} LinkageAttributes \"llvm.{name}.i{bits}\" Import");
            _ = writeln!(constants, "%f{n}_t = OpTypeFunction {ty} {}", "%t ".repeat(count));
            _ = writeln!(functions, "%f{n} = OpFunction {ty} None %f{n}_t\n{parameters}OpFunctionEnd");
            _ = writeln!(code, "%r{n} = OpFunctionCall {ty} %f{n} {operands}");
        } else {
            _ = writeln!(code, "%r{n} = {op} {ty} {operands}");
        }
        let part = if *ty == "%pair" {
            format!("OpCompositeExtract %bool %r{n} 1")
        } else {
            format!("OpCopyObject {ty} %r{n}")
        };
        _ = writeln!(constants, "%n{n} = OpConstant %uint {n}");
        _ = writeln!(code, "%s{n} = {part}\n%w{n} = OpUConvert %wide %s{n}");
        _ = writeln!(code, "%a{n} = OpPtrAccessChain %place %results %n{n}\nOpStore %a{n} %w{n}");
    }
    let ones = match declaration {
        "OpTypeBool" => "OpConstantTrue %t".to_owned(),
        _ => format!("OpConstant %t {}", "!0xffffffff ".repeat(bits.div_ceil(32) as usize)),
    };
    let operand = |(name, n)| {
        format!(
            "%{name}_at = OpPtrAccessChain %place %row %n{n}\n%{name}_all = OpLoad %wide %{name}_at\n%{name} = OpUConvert %t %{name}_all\n"
        )
    };
    let (operands, row) = ([("x", 0), ("y", 1), ("count", 2)].map(operand).concat(), OPS.len() + 3);
    assemble(&format!(
        r#"OpEntryPoint Kernel %k "k" %ids
        OpDecorate %ids BuiltIn GlobalLinearId
        {names}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %wide = OpTypeInt 128 0
        %t = {declaration}
        %pair = OpTypeStruct %t %bool
        %place = OpTypePointer CrossWorkgroup %wide
        %input = OpTypePointer Input %uint
        %ids = OpVariable %input Input
        %length = OpConstant %uint {row}
        %ones = {ones}
        {constants}
        %k_t = OpTypeFunction %void %place
        {functions}
        %k = OpFunction %void None %k_t
        %data = OpFunctionParameter %place
        %start = OpLabel
        %id = OpLoad %uint %ids
        %first = OpIMul %uint %id %length
        %row = OpPtrAccessChain %place %data %first
        %results = OpPtrAccessChain %place %row %n3
        {operands}{code}
        OpReturn
        OpFunctionEnd"#
    ))
}

fn agrees(bits: u32, declaration: &str, devices: &[Device]) {
    let (mut rng, top) = (fastrand::Rng::with_seed(bits.into()), 1u128 << (bits - 1));
    let mut numbers = vec![0, 1, 3, top - 1, top, u128::MAX, u64::MAX.into()];
    numbers.extend([0, 0, bits / 2].map(|shift| rng.u128(..) >> (128 - bits + shift)));
    let mut cases = Vec::new();
    for (x, y) in numbers.iter().flat_map(|&x| numbers.iter().map(move |&y| (x, y))) {
        let mask = top | (top - 1);
        cases.push(Operands { x: x & mask, y: y & mask, count: (cases.len() * 13) as u32 % bits, bits });
    }
    let mut data = Vec::new();
    for case in &cases {
        // The bits that are cut off must not show.
        data.extend([case.x, case.y, case.count.into()].map(|number| number | rng.u128(..) & !case.mask()));
        data.extend([0; OPS.len()]);
    }
    let program = Program::from_spirv(&module(bits, declaration), &BuildOptions::new()).unwrap();
    for device in devices {
        let (kernel, buffer) = (program.kernel("k", device).unwrap(), device.buffer_from(&data).unwrap());
        kernel.launch(&WorkSize::new(&[cases.len() as u64]), &[Arg::buffer(&buffer)]).unwrap();
        for (case, row) in cases.iter().zip(buffer.to_vec::<u128>().unwrap().chunks(OPS.len() + 3)) {
            for ((ty, instruction, model), &found) in OPS.iter().zip(&row[3..]) {
                let expected = model(*case).map(|number| if *ty == "%t" { number & case.mask() } else { number });
                assert_eq!(found, expected.unwrap_or(found), "{instruction} of {case:x?} on {}", device.name());
            }
        }
    }
}

#[test]
fn every_width_on_the_interpreter() {
    (1..=128).for_each(|bits| agrees(bits, &format!("OpTypeInt {bits} 0"), &[Device::interpreter()]));
}

#[test]
fn every_carrier_on_the_device() {
    agrees(1, "OpTypeBool", &[Device::interpreter(), device()]);
    agrees(3, "OpTypeInt 3 0", &[device(), device().with_target(&weak_target())]);
    [12, 24, 33, 65].into_iter().for_each(|bits| agrees(bits, &format!("OpTypeInt {bits} 0"), &[device()]));
}
