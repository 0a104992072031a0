//! csmith's random programs as kernels, against the checksum that gcc's build of each prints.
//!
//! `VULCLAN_TEST_SEEDS=0..1000` runs more than the usual few.

use std::collections::BTreeMap;

use vulclan::{BuildOptions, Device, Program};

use super::run;
use crate::support::{Folder, device, seeds};

/// OpenCL C has no bit fields. The rest keeps a program quick to compile.
const SHAPE: &str = "--no-bitfields --no-argc --max-funcs 4 --max-block-depth 3 --max-array-len-per-dim 5";
const HEADERS: &str = "/usr/include/csmith";

/// In the place of csmith's own header, for both compilers.
const HEADER: &str = r#"
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#define INT8_MIN (-128)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MIN (-32768)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-9223372036854775807L - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL

#ifndef __OPENCL_C_VERSION__
#include <math.h>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#else
#define fabsf fabs
#define ldexpf ldexp
#endif
#define STATIC static
#define FUNC_NAME(name) (safe_##name)
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#include "safe_math.h"

static uint64_t checksum;
static void add_to_checksum(uint64_t value) { checksum = (checksum ^ value ^ checksum >> 29) * 0x100000001b3UL + 1; }
#define transparent_crc(value, name, print) add_to_checksum(value)
#define crc32_gentab()
#define platform_main_begin()
#define platform_main_end(...)

int program(void);
#ifdef __OPENCL_C_VERSION__
kernel void k(global uint64_t *out) { program(); *out = checksum; }
#else
int main(void) { program(); printf("%lu", checksum); }
#endif
#define main program
#define printf(...) 0
"#;

/// Writes the program, and gives its checksum unless it runs too long: some never end.
fn generate(folder: &Folder, seed: u64) -> Option<u64> {
    let source = folder.tool("csmith", &format!("--seed {seed} {SHAPE}")).succeeds();
    // `long long` has 128 bits in OpenCL C, and on the host it is the same as `long`.
    let source = source.replace("LL", "L");
    // OpenCL C compares addresses in different spaces only if one is generic.
    let compared_address = regex_lite::Regex::new(r"(\(| , )(&\w+(\[[^\]]*\]|\.\w+)*\)* [!=]= )").unwrap();
    std::fs::write(folder.path("p.cl"), &*compared_address.replace_all(&source, "${1}(void *)$2")).unwrap();
    folder.tool("gcc", &format!("-w -fsigned-char -I {HEADERS} -x c p.cl -o host -lm")).succeeds();
    let finished = folder.tool("sh", "-c 'ulimit -t 1; exec ./host'");
    (finished.code == Some(0)).then(|| finished.stdout.parse().unwrap())
}

fn agree_with_gcc(is_optimised: bool) {
    let folder = Folder::new().with("csmith.h", HEADER);
    let devices = [("interpreter", Device::interpreter()), ("device", device())];
    let mut counts = BTreeMap::<(&str, &str), u64>::new();
    let mut failures = Vec::new();
    for seed in seeds(0..4) {
        let Some(expected) = generate(&folder, seed) else {
            *counts.entry(("gcc", "endless")).or_default() += 1;
            continue;
        };
        let options = format!("-cl-std=CL2.0 -w -I {HEADERS}");
        if is_optimised {
            folder.tool("clang-22", &format!("--target=spir64 -O2 -S -emit-llvm {options} p.cl")).succeeds();
        }
        let path = folder.path(if is_optimised { "p.ll" } else { "p.cl" });
        let program = Program::from_file(path, &BuildOptions::parse(&options).unwrap(), device().target());
        for (name, device) in &devices {
            let checksum = program.clone().and_then(|program| run(&program, "k", device, 1, &[0u64]));
            let verdict = match &checksum {
                Ok(checksum) if *checksum == [expected] => "right",
                Ok(_) => "wrong",
                Err(_) => "refused",
            };
            println!("seed {seed} on the {name}: {verdict}");
            *counts.entry((name, verdict)).or_default() += 1;
            if verdict != "right" {
                failures.push(format!("seed {seed} on the {name}: {checksum:?} for {expected}"));
            }
        }
    }
    println!("{counts:?}\n{}", failures.join("\n"));
    for (name, _) in devices {
        let count = |verdict| counts.get(&(name, verdict)).copied().unwrap_or(0);
        assert!(count("right") > 0 && count("wrong") == 0, "on the {name}");
        // A program may pass a limit, such as the number of loop passes at which an older lavapipe stops.
        assert!(count("refused") * 99 <= count("right"), "the {name} refuses more than one in a hundred");
    }
}

#[test]
fn programs_give_gccs_checksums() {
    agree_with_gcc(false);
}

#[test]
fn optimised_programs_give_gccs_checksums() {
    agree_with_gcc(true);
}
