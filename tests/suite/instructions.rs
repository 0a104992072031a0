//! What SPIR-V offers a kernel and our producers seldom write, as assembly with stated values.

use vulclan::{Arg, BuildOptions, Device, Program, WorkSize};

use crate::support::{assemble, device};

/// The kernel stores the 32-bit values `%r0`, `%r1` and so on in `%out`, after the words that it is given there. `%cN`
/// is a constant, and `%inN` a word of the input, which no optimiser knows.
fn module(declarations: &str, code: &str, inputs: usize, results: usize) -> Vec<u8> {
    let lines = |count, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let constants = lines(33, &|n| format!("%c{n} = OpConstant %uint {n}\n"));
    let loads =
        lines(inputs, &|n| format!("%from{n} = OpPtrAccessChain %words %out %c{n}\n%in{n} = OpLoad %uint %from{n}\n"));
    let stores =
        lines(results, &|n| format!("%to{n} = OpPtrAccessChain %words %out %c{}\nOpStore %to{n} %r{n}\n", inputs + n));
    assemble(&format!(
        r#"OpEntryPoint Kernel %k "k"
        OpModuleProcessed "by hand"
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %uchar4 = OpTypeVector %uchar 4
        %uint2 = OpTypeVector %uint 2
        %words = OpTypePointer CrossWorkgroup %uint
        %k_t = OpTypeFunction %void %words
        {constants}{declarations}
        %k = OpFunction %void None %k_t
        %out = OpFunctionParameter %words
        %start = OpLabel
        {loads}{code}
        {stores}
        OpReturn
        OpFunctionEnd"#
    ))
}

#[track_caller]
fn gives(options: &BuildOptions, declarations: &str, code: &str, inputs: &[u32], results: &[u32]) {
    let program = Program::from_spirv(&module(declarations, code, inputs.len(), results.len()), options).unwrap();
    for device in [Device::interpreter(), device()] {
        let buffer = device.buffer_from(&[inputs, &vec![0xdead; results.len()]].concat()).unwrap();
        program.kernel("k", &device).unwrap().launch(&WorkSize::new(&[1]), &[Arg::buffer(&buffer)]).unwrap();
        let found = buffer.to_vec::<u32>().unwrap();
        assert!(found[inputs.len()..] == *results, "{:x?} on {}", &found[inputs.len()..], device.name());
    }
}

#[track_caller]
fn is_refused(declarations: &str, code: &str, message: &str) {
    let program = Program::from_spirv(&module(declarations, code, 1, 0), &BuildOptions::new()).unwrap();
    let error = program.kernel("k", &Device::interpreter()).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

/// Declares one of LLVM's intrinsics as `%id`.
fn intrinsic(id: &str, name: &str, result: &str, parameters: &[&str]) -> String {
    let list: String =
        parameters.iter().zip(0..).map(|(ty, n)| format!("%{id}{n} = OpFunctionParameter {ty}\n")).collect();
    format!(
        "OpDecorate %{id} LinkageAttributes \"llvm.{name}\" Import\n%{id}_t = OpTypeFunction {result} {}\n\
         %{id} = OpFunction {result} None %{id}_t\n{list}OpFunctionEnd\n",
        parameters.join(" ")
    )
}

#[test]
fn bit_fields() {
    let code = "
        %r0 = OpBitFieldInsert %uint %in0 %c5 %c8 %in1
        %r1 = OpBitFieldInsert %uint %in0 %c5 %c32 %c0
        %r2 = OpBitFieldInsert %uint %in0 %c5 %c0 %c32
        %r3 = OpBitFieldUExtract %uint %in0 %c20 %in1
        %r4 = OpBitFieldSExtract %uint %in0 %c20 %in1
        %r5 = OpBitFieldSExtract %uint %in0 %in1 %c0
        %r6 = OpBitFieldUExtract %uint %in0 %c0 %c32
        %bytes = OpBitcast %uchar4 %in0
        %fields = OpBitFieldSExtract %uchar4 %bytes %c2 %c3
        %r7 = OpBitcast %uint %fields
        %r8 = OpBitReverse %uint %in0";
    let results = [0x89ab_c5ef, 0x89ab_cdef, 5, 0xa, 0xffff_fffa, 0, 0x89ab_cdef, 0x0202_0303, 0xf7b3_d591];
    gives(&BuildOptions::new(), "", code, &[0x89ab_cdef, 4], &results);
}

#[test]
fn integer_dot_products() {
    // The lanes are -1, 2, -128, 3 and 2, -3, 1, 4.
    let code = "
        %r0 = OpSDot %uint %in0 %in1 PackedVectorFormat4x8Bit
        %r1 = OpUDot %uint %in0 %in1 PackedVectorFormat4x8Bit
        %x = OpBitcast %uchar4 %in0
        %y = OpBitcast %uchar4 %in1
        %r2 = OpSUDot %uint %x %y
        %r3 = OpSDotAccSat %uint %x %y %in2
        %r4 = OpUDotAccSat %uint %x %y %r0
        %r5 = OpSUDotAccSat %uint %x %y %c1";
    let results = [-124i32 as u32, 1156, 388, 0x8000_0000, u32::MAX, 389];
    gives(&BuildOptions::new(), "", code, &[0x0380_02ff, 0x0401_fd02, 0x8000_0005], &results);
}

#[test]
fn sizes_logical_copies_pointers_and_wrap_decorations() {
    let declarations = "
        OpDecorate %r5 NoSignedWrap
        OpDecorate %r5 NoUnsignedWrap
        OpDecorateId %out MaxByteOffsetId %c32
        %one = OpTypeStruct %uchar %uint2
        %other = OpTypeStruct %uchar %uint2
        %one_at = OpTypePointer CrossWorkgroup %one
        %null = OpConstantNull %one_at";
    let code = "
        %r0 = OpSizeOf %uint %null
        %byte = OpUConvert %uchar %in0
        %lanes = OpCompositeConstruct %uint2 %c1 %in0
        %made = OpCompositeConstruct %one %byte %lanes
        %copy = OpCopyLogical %other %made
        %r1 = OpCompositeExtract %uint %copy 1 1
        %far = OpPtrAccessChain %words %out %in0
        %r2 = OpPtrDiff %uint %out %far
        %same = OpPtrEqual %bool %out %from0
        %r3 = OpSelect %uint %same %c1 %c0
        %differ = OpPtrNotEqual %bool %out %far
        %r4 = OpSelect %uint %differ %c1 %c0
        %r5 = OpIMul %uint %in0 %c7";
    gives(&BuildOptions::new(), declarations, code, &[3], &[16, 3, -3i32 as u32, 1, 1, 21]);
}

#[test]
fn specialization_constants_compute_lengths_scopes_and_initializers() {
    let declarations = "
        OpDecorate %n SpecId 7
        %n = OpSpecConstant %uint 2
        %pair = OpSpecConstantComposite %uint2 %n %c3
        %squares = OpSpecConstantOp %uint2 IMul %pair %pair
        %square = OpSpecConstantOp %uint CompositeExtract %squares 0
        %is_large = OpSpecConstantOp %bool UGreaterThan %n %c4
        %length = OpSpecConstantOp %uint Select %is_large %square %c1
        %scope = OpSpecConstantOp %uint ISub %c5 %c2
        %array = OpTypeArray %uint %length
        %record = OpTypeStruct %array %uint
        %record_at = OpTypePointer Workgroup %record
        %word_at = OpTypePointer Workgroup %uint
        %shared = OpVariable %record_at Workgroup
        %table_at = OpTypePointer UniformConstant %uint2
        %table = OpVariable %table_at UniformConstant %squares";
    let code = "
        %r0 = OpSizeOf %uint %shared
        %first = OpAccessChain %word_at %shared %c0 %c0
        %after = OpAccessChain %word_at %shared %c1
        %r1 = OpPtrDiff %uint %after %first
        OpStore %after %in0
        OpControlBarrier %scope %scope %c0
        %loaded = OpLoad %uint %after
        %r2 = OpGroupIAdd %uint %scope Reduce %loaded
        %entry = OpLoad %uint2 %table
        %r3 = OpCompositeExtract %uint %entry 0";
    gives(&BuildOptions::new(), declarations, code, &[9], &[8, 1, 9, 4]);
    gives(&BuildOptions::new().specialize(7, &5u32.to_le_bytes()), declarations, code, &[9], &[104, 25, 9, 25]);
}

#[test]
fn constants_give_alignments_and_work_group_sizes_and_may_share_an_id() {
    let declarations = "
        OpDecorate %n SpecId 1
        OpDecorate %again SpecId 1
        OpDecorateId %second AlignmentId %c32
        OpExecutionModeId %k LocalSizeId %size %c1 %c1
        %n = OpSpecConstant %uint 9
        %again = OpSpecConstant %uint 9
        %size = OpSpecConstantOp %uint ISub %n %c4
        %at = OpTypePointer Workgroup %uint
        %first = OpVariable %at Workgroup
        %second = OpVariable %at Workgroup";
    let code = "
        OpStore %first %in0
        OpStore %second %in0
        %address = OpConvertPtrToU %uint %second
        %r0 = OpUMod %uint %address %c32
        %r1 = OpLoad %uint %first
        %r2 = OpCopyObject %uint %again";
    gives(&BuildOptions::new().specialize(1, &5u32.to_le_bytes()), declarations, code, &[7], &[0, 7, 5]);
}

#[test]
fn modes_that_cannot_be_honoured_are_refused() {
    is_refused("OpExecutionMode %k Finalizer", "", "a finalizer kernel");
    is_refused("OpExecutionMode %k RoundingModeRTZ 32", "", "the execution mode RoundingModeRTZ");
    is_refused("", "%x = OpAbsISubINTEL %uint %c1 %c2", "OpAbsISubINTEL, of SPV_INTEL_shader_integer_functions2,");
    let mode = "OpExecutionMode %k SubgroupsPerWorkgroup 2";
    is_refused(mode, "%sum = OpGroupIAdd %uint %c3 Reduce %in0", "a required number of sub-groups");
    gives(&BuildOptions::new(), mode, "%r0 = OpCopyObject %uint %c1", &[], &[1]);
}

#[test]
fn a_length_that_needs_its_own_array_is_refused() {
    let declarations = "
        %length = OpSpecConstantOp %uint CompositeExtract %zeros 0
        %array = OpTypeArray %uint %length
        %zeros = OpConstantNull %array";
    is_refused(declarations, "%copy = OpCopyObject %array %zeros", "nest more than");
}

#[test]
fn odd_integers_in_memory_switches_casts_and_indices() {
    let declarations = "
        OpDecorate %clamped SaturatedConversion
        %i3 = OpTypeInt 3 0
        %i4 = OpTypeInt 4 0
        %i24 = OpTypeInt 24 0
        %i72 = OpTypeInt 72 0
        %i4x8 = OpTypeVector %i4 8
        %bool4 = OpTypeVector %bool 4
        %zeros = OpConstantNull %uchar4
        %i24_at = OpTypePointer CrossWorkgroup %i24
        %i72_at = OpTypePointer CrossWorkgroup %i72";
    let code = "
        %three = OpBitcast %i24_at %from1
        %nine = OpBitcast %i72_at %from1
        %low = OpLoad %i24 %three
        %r0 = OpSConvert %uint %low
        %doubled = OpIAdd %i24 %low %low
        OpStore %three %doubled
        %r1 = OpLoad %uint %from1
        %long = OpLoad %i72 %nine Aligned 4
        %negated = OpNot %i72 %long
        OpStore %nine %negated Aligned 4
        %r2 = OpLoad %uint %from3
        %bytes = OpBitcast %uchar4 %in2
        %set = OpINotEqual %bool4 %bytes %zeros
        %mask = OpBitcast %i4 %set
        %r3 = OpUConvert %uint %mask
        %nibbles = OpBitcast %i4x8 %in1
        %sums = OpIAdd %i4x8 %nibbles %nibbles
        %r4 = OpBitcast %uint %sums
        %small = OpUConvert %i3 %in0
        %back = OpPtrAccessChain %words %from2 %small
        %r5 = OpLoad %uint %back
        %real = OpConvertSToF %float %small
        %r6 = OpBitcast %uint %real
        %clamped = OpSConvert %i3 %in1
        %r7 = OpSConvert %uint %clamped
        OpSwitch %small %join 6 %six
        %six = OpLabel
        OpBranch %join
        %join = OpLabel
        %r8 = OpPhi %uint %c0 %start %c6 %six";
    let results = [0xff89_abcd, 0x7713_579a, 0x1234_5687, 0b1001, 0xee02_468a, 0xfe, (-2f32).to_bits(), 3, 6];
    gives(&BuildOptions::new(), declarations, code, &[0xfe, 0x7789_abcd, 0x0100_0080, 0x1234_5678], &results);
}

#[test]
fn what_is_not_known_for_an_odd_integer_is_refused() {
    let declarations = "%i24 = OpTypeInt 24 0\n%pair = OpTypeStruct %i24 %i24";
    let code = "%x = OpUConvert %i24 %in0\n%sum = OpIAddCarry %pair %x %x";
    is_refused(declarations, code, "OpIAddCarry with a 24-bit integer");
    is_refused("%huge = OpTypeInt 1025 0", "%x = OpUConvert %huge %in0", "a 1025-bit integer type");
}

#[test]
fn intrinsics_that_arrive_as_calls() {
    let declarations = [
        "%float2 = OpTypeVector %float 2\n%true = OpConstantTrue %bool\n%byte = OpConstant %uchar 17\n".to_owned(),
        "%half = OpConstant %float -0.5\n%far = OpConstant %float -1e20\n".to_owned(),
        intrinsic("swap", "bswap.i32", "%uint", &["%uint"]),
        intrinsic("rotate", "fshl.v4i8", "%uchar4", &["%uchar4"; 3]),
        intrinsic("most", "vector.reduce.smax.v4i8", "%uchar", &["%uchar4"]),
        intrinsic("sum", "vector.reduce.fadd.v2f32", "%float", &["%float", "%float2"]),
        intrinsic("floor", "floor.f32", "%float", &["%float"]),
        intrinsic("whole", "fptosi.sat.i32.f32", "%uint", &["%float"]),
        intrinsic("assume", "assume", "%void", &["%bool"]),
        intrinsic("fill", "memset.p1i8.i32", "%void", &["%words", "%uchar", "%uint", "%bool"]),
    ];
    let code = "
        %r0 = OpFunctionCall %uint %swap %in0
        %x = OpBitcast %uchar4 %in0
        %counts = OpBitcast %uchar4 %in1
        %turned = OpFunctionCall %uchar4 %rotate %x %x %counts
        %r1 = OpBitcast %uint %turned
        %top = OpFunctionCall %uchar %most %x
        %r2 = OpUConvert %uint %top
        %halves = OpCompositeConstruct %float2 %half %half
        %total = OpFunctionCall %float %sum %half %halves
        %down = OpFunctionCall %float %floor %total
        %r3 = OpFunctionCall %uint %whole %down
        %r4 = OpFunctionCall %uint %whole %far
        %assumed = OpFunctionCall %void %assume %true
        %filled = OpFunctionCall %void %fill %out %byte %c3 %true
        %r5 = OpLoad %uint %out";
    let results = [0x1234_5681, 0x0365_3424, 0x56, -2i32 as u32, 0x8000_0000, 0x8111_1111];
    gives(&BuildOptions::new(), &declarations.concat(), code, &[0x8156_3412, 0x0904_0001], &results);
}

/// Debian 12's assembler does not know these instructions, so they are written as words.
#[test]
fn untyped_pointers_are_read() {
    let raw = |opcode: u32, operands: &str| {
        let count = 1 + operands.split(' ').count() as u32;
        format!("OpNoLine\n!{} {operands}\n", count << 16 | opcode)
    };
    let pointer_type = |operands| raw(4417, operands);
    let variable = |operands| raw(4418, operands);
    let declarations = [
        "%array = OpTypeArray %uint %c3\n%record = OpTypeStruct %uchar %array\n",
        "%three = OpConstantComposite %array %c7 %c8 %c9\n",
        &pointer_type("%constant 0"),
        &pointer_type("%global 5"),
        &pointer_type("%private 7"),
        &variable("%constant %table 0 %array %three"),
    ];
    let code = [
        &variable("%private %own 7 %record"),
        &raw(4419, "%constant %entry %array %table %in0"),
        "%r0 = OpLoad %uint %entry\n",
        &raw(4420, "%private %member %record %own %c1 %in0"),
        "OpStore %member %c5\n",
        &raw(4423, "%private %word %uint %own %c2"),
        "%r1 = OpLoad %uint %word\n%any = OpBitcast %global %out\n",
        &raw(4424, "%global %second %uint %any %c1"),
        "%r2 = OpLoad %uint %second\n%r3 = OpPtrDiff %uint %second %any\n",
    ];
    gives(&BuildOptions::new(), &declarations.concat(), &code.concat(), &[1, 77], &[8, 5, 77, 4]);
}

#[test]
fn hints_change_no_value_and_a_function_may_be_linked_once() {
    let declarations = r#"
        OpDecorate %twice LinkageAttributes "twice" LinkOnceODR
        %twice_t = OpTypeFunction %uint %uint
        %twice = OpFunction %uint None %twice_t
        %x = OpFunctionParameter %uint
        %body = OpLabel
        %sum = OpIAdd %uint %x %x
        OpReturnValue %sum
        OpFunctionEnd"#;
    let code = "
        %is_small = OpULessThan %bool %in0 %c32
        OpAssumeTrueKHR %is_small
        %r0 = OpExpectKHR %uint %in0 %c1
        %r1 = OpFunctionCall %uint %twice %in0";
    gives(&BuildOptions::new(), declarations, code, &[9], &[9, 18]);
}
