//! Arrays and structs passed by value become one parameter for each leaf. clang passes pointers, so this is assembly.

use vulclan::{Arg, BuildOptions, Device, Program, WorkSize};
use vulclan_frontend::{PlacedModule, SpirvModule};
use vulclan_ir::{Module, Op};

use crate::support::{assemble, device};

const MODULE: &str = r#"
    OpEntryPoint Kernel %k "k"
    OpDecorate %mix LinkageAttributes "mix" Export
    OpDecorate %opaque LinkageAttributes "opaque" Export
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uchar = OpTypeInt 8 0
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %c0 = OpConstant %uint 0
    %c1 = OpConstant %uint 1
    %c2 = OpConstant %uint 2
    %c3 = OpConstant %uint 3
    %uint2 = OpTypeVector %uint 2
    %out_t = OpTypePointer CrossWorkgroup %uint
    %inner = OpTypeStruct %uchar %uint2
    %inners = OpTypeArray %inner %c2
    %empty = OpTypeStruct
    %outer = OpTypeStruct %uint %empty %inners
    %pair = OpTypeStruct %out_t %inner
    %image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
    %sampler = OpTypeSampler
    %sampled = OpTypeSampledImage %image
    %mix_t = OpTypeFunction %pair %outer %out_t
    %opaque_t = OpTypeFunction %sampled %image %sampler %sampled %float
    %k_t = OpTypeFunction %void %out_t %outer

    ; Gives the pointer, moved on by one, with the element that the first member picks.
    %mix = OpFunction %pair None %mix_t
    %given = OpFunctionParameter %outer
    %place = OpFunctionParameter %out_t
    %start = OpLabel
    %which = OpCompositeExtract %uint %given 0
    %first = OpCompositeExtract %inner %given 2 0
    %is_first = OpIEqual %bool %which %c0
    OpBranchConditional %is_first %join %other
    %other = OpLabel
    %second = OpCompositeExtract %inner %given 2 1
    OpBranch %join
    %join = OpLabel
    %picked = OpPhi %inner %first %start %second %other
    %next = OpInBoundsPtrAccessChain %out_t %place %c1
    %made = OpCompositeConstruct %pair %next %picked
    OpReturnValue %made
    OpFunctionEnd

    %opaque = OpFunction %sampled None %opaque_t
    %an_image = OpFunctionParameter %image
    %a_sampler = OpFunctionParameter %sampler
    %both = OpFunctionParameter %sampled
    %number = OpFunctionParameter %float
    %only = OpLabel
    %joined = OpSampledImage %sampled %an_image %a_sampler
    OpReturnValue %joined
    OpFunctionEnd

    %k = OpFunction %void None %k_t
    %out = OpFunctionParameter %out_t
    %argument = OpFunctionParameter %outer
    %entry = OpLabel
    %changed = OpCompositeInsert %outer %c3 %argument 2 1 1 0
    %result = OpFunctionCall %pair %mix %changed %out
    %to = OpCompositeExtract %out_t %result 0
    %byte = OpCompositeExtract %uchar %result 1 0
    %wide = OpUConvert %uint %byte
    OpStore %out %wide
    %x = OpCompositeExtract %uint %result 1 1 0
    OpStore %to %x
    %y = OpCompositeExtract %uint %result 1 1 1
    %last = OpInBoundsPtrAccessChain %out_t %to %c1
    OpStore %last %y
    OpReturn
    OpFunctionEnd"#;

fn translated(symbol: &str) -> Module {
    SpirvModule::parse(&assemble(MODULE)).unwrap().translate_export(symbol).unwrap().unwrap()
}

fn signature(module: &Module) -> [String; 2] {
    let signature = &module.functions.values().next().unwrap().signature;
    [&signature.params, &signature.results]
        .map(|types| types.iter().map(ToString::to_string).collect::<Vec<_>>().join(" "))
}

#[test]
fn nested_composites_become_their_leaves_with_no_variable() {
    let module = translated("mix");
    assert_eq!(signature(&module), ["i32 i8 i32x2 i8 i32x2 ptr.global", "ptr.global i8 i32x2"]);
    let func = module.functions.values().next().unwrap();
    assert!(func.variables.is_empty() && func.instructions().all(|inst| !matches!(inst.op, Op::Load | Op::Store)));
}

#[test]
fn an_image_and_a_sampler_are_one_each_and_a_sampled_image_two() {
    assert_eq!(signature(&translated("opaque")), ["image sampler image sampler f32", "image sampler"]);
}

#[test]
fn the_values_arrive() {
    let program = Program::from_spirv(&assemble(MODULE), &BuildOptions::new()).unwrap();
    for device in [Device::interpreter(), device()] {
        for (which, expected) in [(0, [10, 11, 12]), (1, [20, 3, 22])] {
            let out = device.buffer(12).unwrap();
            let outer: [u32; 10] = [which, 0, 10, 0, 11, 12, 20, 0, 21, 22];
            program
                .kernel("k", &device)
                .unwrap()
                .launch(&WorkSize::new(&[1]), &[Arg::buffer(&out), Arg::value(outer)])
                .unwrap();
            assert_eq!(out.to_vec::<u32>().unwrap(), expected);
        }
    }
}

const CONVERTED: &str = r#"
    OpEntryPoint Kernel %k "k"
    OpDecorate %packed FuncParamAttr ByVal
    OpDecorate %packed Alignment 1
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %record = OpTypeStruct %uint
    %to_record = OpTypePointer Function %record
    %generic = OpTypePointer Generic %uint
    %three = OpConstant %uint 3
    %five = OpConstant %uint 5
    %kernel_type = OpTypeFunction %void %generic %bool %to_record
    %helper_type = OpTypeFunction %void %generic %bool
    %helper = OpFunction %void None %helper_type
    %target = OpFunctionParameter %generic
    %choice = OpFunctionParameter %bool
    %in_helper = OpLabel
    %chosen = OpSelect %uint %choice %three %five
    OpStore %target %chosen
    OpReturn
    OpFunctionEnd
    %k = OpFunction %void None %kernel_type
    %out = OpFunctionParameter %generic
    %flag = OpFunctionParameter %bool
    %packed = OpFunctionParameter %to_record
    %in_kernel = OpLabel
    %nothing = OpFunctionCall %void %helper %out %flag
    OpReturn
    OpFunctionEnd"#;

#[test]
fn only_a_kernel_converts_its_booleans_and_generic_pointers() {
    let placed = PlacedModule::place_all(vec![SpirvModule::parse(&assemble(CONVERTED)).unwrap().into()]).unwrap();
    let module = placed[0].translate_kernel("k").unwrap().unwrap();
    let all = || module.functions.values().flat_map(|func| func.instructions());
    assert_eq!([Op::INe, Op::PtrCast].map(|op| all().filter(|inst| inst.op == op).count()), [1, 1]);
    let copy = all().find(|inst| inst.op == Op::Copy).unwrap();
    assert_eq!(copy.source_align(), Some(1), "a packed struct may lie anywhere");

    let program = Program::from_spirv(&assemble(CONVERTED), &BuildOptions::new()).unwrap();
    for (flag, expected) in [(0u8, 5), (2, 3)] {
        let out = device().buffer(4).unwrap();
        let arguments = [Arg::buffer(&out), Arg::value(flag), Arg::value(0u32)];
        program.kernel("k", &device()).unwrap().launch(&WorkSize::new(&[1]), &arguments).unwrap();
        assert_eq!(out.to_vec::<u32>().unwrap(), [expected]);
    }
}
