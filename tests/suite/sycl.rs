//! Kernels in the forms that DPC++ gives SYCL's, as assembly, so that these tests need no DPC++.

use std::sync::OnceLock;

use vulclan::{Arg, BuildOptions, Device, Program, WorkSize};

use crate::support::{assemble, checked_device, device};

const ITEMS: u32 = 16;

/// The kernel has its global ID as `%id`, and its own word of the buffer at `%own`. Its name is that of a lambda.
fn program(annotations: &str, declarations: &str, code: &str) -> Program {
    let constants: String = (0..33).map(|n| format!("%c{n} = OpConstant %uint {n}\n")).collect();
    let bytes = assemble(&format!(
        r#"%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.200"
        OpEntryPoint Kernel %k "_ZTSZ4mainEUlvE_" %ids
        OpSource OpenCL_CPP 100000
        OpDecorate %ids LinkageAttributes "__spirv_BuiltInGlobalInvocationId" Import
        OpDecorate %ids BuiltIn GlobalInvocationId
        {annotations}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %uint2 = OpTypeVector %uint 2
        %ulong3 = OpTypeVector %ulong 3
        %words = OpTypePointer CrossWorkgroup %uint
        %longs = OpTypePointer CrossWorkgroup %ulong
        %ids_t = OpTypePointer CrossWorkgroup %ulong3
        %k_t = OpTypeFunction %void %words
        %ids = OpVariable %ids_t CrossWorkgroup
        {constants}{declarations}
        %k = OpFunction %void None %k_t
        %out = OpFunctionParameter %words
        %start = OpLabel
        %first = OpBitcast %longs %ids
        %place = OpInBoundsPtrAccessChain %longs %first %c0
        %wide = OpLoad %ulong %place
        %id = OpUConvert %uint %wide
        %own = OpInBoundsPtrAccessChain %words %out %id
        {code}
        OpReturn
        OpFunctionEnd"#
    ));
    Program::from_spirv(&bytes, &BuildOptions::new()).unwrap()
}

/// Runs one group on a buffer that counts up, and has two words for each work-item.
fn launch(program: &Program, device: &Device) -> vulclan::Result<Vec<u32>> {
    let buffer = device.buffer_from(&(0..2 * ITEMS).collect::<Vec<_>>())?;
    let size = WorkSize::new(&[ITEMS.into()]).local(&[ITEMS.into()]);
    program.kernel(program.kernel_names()[0], device)?.launch(&size, &[Arg::buffer(&buffer)])?;
    buffer.to_vec()
}

/// `expected` is given a work-item's ID and the size of a sub-group.
#[track_caller]
fn gives(code: &str, expected: impl Fn(u32, u32) -> u32) {
    let size = subgroup_size();
    let found = launch(&program("", "", &format!("{code}\nOpStore %own %result")), &checked_device()).unwrap();
    assert_eq!(found[..ITEMS as usize], (0..ITEMS).map(|id| expected(id, size)).collect::<Vec<_>>());
}

fn subgroup_size() -> u32 {
    let source = "kernel void k(global uint *size) { *size = get_max_sub_group_size(); }";
    static SIZE: OnceLock<u32> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let device = device();
        let program = device.build(source, &BuildOptions::new().option("-cl-std=CL3.0")).unwrap();
        launch(&program, &device).unwrap()[0]
    })
}

#[test]
fn built_in_variables_may_be_in_global_memory() {
    gives("%result = OpCopyObject %uint %id", |id, _| id);
}

#[test]
fn intels_shuffles_reach_into_a_second_row() {
    let later = "%later = OpIAdd %uint %id %c32\n";
    gives("%result = OpSubgroupShuffleINTEL %uint %id %c2", |id, size| id / size * size + 2);
    gives("%result = OpSubgroupShuffleXorINTEL %uint %id %c3", |id, _| id ^ 3);
    gives(&format!("{later}%result = OpSubgroupShuffleDownINTEL %uint %id %later %c3"), |id, size| {
        if id % size + 3 < size { id + 3 } else { id + 3 - size + 32 }
    });
    gives(&format!("{later}%result = OpSubgroupShuffleUpINTEL %uint %later %id %c3"), |id, size| {
        if id % size >= 3 { id - 3 } else { id + size - 3 + 32 }
    });
}

#[test]
fn a_sub_group_reads_and_writes_blocks() {
    let read = "%pair = OpSubgroupBlockReadINTEL %uint2 %out
        OpControlBarrier %c2 %c2 %all_memory
        %second = OpCompositeExtract %uint %pair 1
        %head = OpSubgroupShuffleINTEL %uint %id %c0
        %block = OpInBoundsPtrAccessChain %words %out %head
        OpSubgroupBlockWriteINTEL %block %second";
    let found = launch(&program("", "%all_memory = OpConstant %uint 0x308", read), &checked_device()).unwrap();
    let size = subgroup_size();
    assert_eq!(found[..ITEMS as usize], (0..ITEMS).map(|id| size + id % size).collect::<Vec<_>>());
}

#[test]
fn groups_multiply_and_combine_bits_and_truths() {
    let factor = "%odd = OpBitwiseAnd %uint %id %c1\n%factor = OpIAdd %uint %odd %c1\n";
    gives(&format!("{factor}%result = OpGroupIMulKHR %uint %c2 ExclusiveScan %factor"), |id, _| 1 << (id / 2));
    gives("%result = OpGroupBitwiseXorKHR %uint %c2 InclusiveScan %id", |id, _| (0..=id).fold(0, |bits, id| bits ^ id));
    gives("%result = OpGroupBitwiseOrKHR %uint %c3 Reduce %id", |id, size| id | (size.min(ITEMS) - 1));
    gives("%result = OpGroupBitwiseAndKHR %uint %c2 ExclusiveScan %c5", |id, _| if id == 0 { u32::MAX } else { 5 });
    let truth = |op: &str| {
        format!(
            "%is = OpINotEqual %bool %id %c9\n%all = {op} %bool %c2 ExclusiveScan %is\n%result = OpSelect %uint %all %c1 %c0"
        )
    };
    gives(&truth("OpGroupLogicalAndKHR"), |id, _| u32::from(id <= 9));
    gives(&truth("OpGroupLogicalOrKHR"), |id, _| u32::from(id > 0));
    gives(&truth("OpGroupLogicalXorKHR"), |id, _| (id + u32::from(id > 9)) % 2);
}

#[test]
fn a_fault_in_a_header_is_reported_with_the_programs_own_line() {
    let strings = r#"%header = OpString "accessor.hpp"
        %main = OpString "main.cpp""#;
    let declarations = "%source = OpExtInst %void %debug 35 %main
        %lambda = OpExtInst %void %debug 20 %main %void %source %c1 %c1 %source %main %c0 %c1
        %call = OpExtInst %void %debug 25 %c21 %lambda";
    let code = |store: &str| {
        format!(
            "%scope = OpExtInst %void %debug 23 %lambda %call
            %line = OpExtInst %void %debug 103 %header %c7 %c7 %c1 %c2
            %past = OpInBoundsPtrAccessChain %words %own %c17
            OpStore {store} %id"
        )
    };
    for (target, fault) in [("%out", "has a data race"), ("%past", "writes 4 bytes out of bounds")] {
        let message =
            launch(&program(strings, declarations, &code(target)), &checked_device()).unwrap_err().to_string();
        assert!(message.starts_with("kernel `main::{lambda()#1}`"), "{message}");
        assert!(
            message.contains(&format!("line 7 of accessor.hpp (called at line 21 of main.cpp) {fault}")),
            "{message}"
        );
    }
}

/// DPC++ links in a definition of its own, which would let the launch pass.
#[test]
fn a_failed_assertion_is_found_behind_a_definition() {
    let declarations = "%text_t = OpTypeArray %uchar %c2
        %text_p = OpTypePointer CrossWorkgroup %text_t
        %string = OpTypePointer Generic %uchar
        %x = OpConstant %uchar 120
        %end = OpConstant %uchar 0
        %content = OpConstantComposite %text_t %x %end
        %text = OpVariable %text_p CrossWorkgroup %content
        %fail_t = OpTypeFunction %void %string %string %uint
        %fail = OpFunction %void None %fail_t
        %condition = OpFunctionParameter %string
        %file = OpFunctionParameter %string
        %number = OpFunctionParameter %uint
        %body = OpLabel
        OpReturn
        OpFunctionEnd";
    let code = "%is_last = OpIEqual %bool %id %c15
        OpBranchConditional %is_last %failed %done
        %failed = OpLabel
        %generic = OpPtrCastToGeneric %string %text
        %called = OpFunctionCall %void %fail %generic %generic %c30
        OpBranch %done
        %done = OpLabel";
    let error = launch(&program(r#"OpName %fail "__assert_fail""#, declarations, code), &device()).unwrap_err();
    assert!(error.to_string().ends_with("(15, 0, 0) at line 30 of x fails the assertion `x`"), "{error}");
}
