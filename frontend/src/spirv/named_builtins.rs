//! OpenCL C built-in functions that arrive as calls, under their mangled names.

use smallvec::smallvec;
use vulclan_ir::float::Rounding;
use vulclan_ir::link::{LIMIT_PREFIX, UNSUPPORTED_PREFIX};
use vulclan_ir::ops::{Scope, modes, split_mangled};
use vulclan_ir::{ElementType, MemType, Op, SourcePlace, Type, Values};

use super::binary::Inst;
use super::body::{Body, nothing, one};
use super::convert::Conversion;
use super::images::SAMPLER_INITIALIZER;
use super::work_items::in_dimension;
use crate::{Error, Result};

// Program binaries of release 0.1 have these names, under which it hid calls from other producers of SPIR-V.

/// The function whose argument is the source line of what follows its call.
const LINE: &str = "source.line";
/// How the names of LLVM's `memmove` start, once they are hidden.
const MEMMOVE: &str = "memmove.";
/// How the names start that `printf` is hidden under, one for each list of parameters.
const PRINTF: &str = "printf.";
/// How the names start that an integer's truncation is hidden under.
const TRUNCATION: &str = "truncate.";

/// Whether the last type in mangled parameters is a signed integer.
fn ends_signed(parameters: &str) -> bool {
    parameters.ends_with(['a', 'c', 's', 'i', 'l'])
}

/// The scalar or vector that the first of some mangled parameters points to, as in `PU3AS3Dv4_f`.
fn first_pointee(parameters: &str) -> Option<Type> {
    let pointee = parameters.strip_prefix("PU3AS")?.get(1..)?;
    let (lanes, lane) = pointee.strip_prefix("Dv").map_or(Some(("1", pointee)), |vector| vector.split_once('_'))?;
    let lane = match lane.chars().next()? {
        'a' | 'c' | 'h' => Type::I8,
        's' | 't' => Type::I16,
        'i' | 'j' => Type::I32,
        'l' | 'm' => Type::I64,
        'D' => Type::F16,
        'f' => Type::F32,
        'd' => Type::F64,
        _ => return None,
    };
    Some(Type { lanes: lanes.parse().ok()?, ..lane }).filter(|ty| ty.is_valid())
}

impl Body<'_, '_, '_> {
    /// Translates a call whose operands are its arguments, if `symbol` is a built-in.
    pub fn named_builtin(&mut self, symbol: &str, call: &Inst) -> Result<Option<Values>> {
        if let Some(name) = symbol.strip_prefix("llvm.") {
            return self.llvm_intrinsic(name, call);
        }
        if let Some(feature) = symbol.strip_prefix(UNSUPPORTED_PREFIX) {
            return Err(Error::Unsupported(feature.to_owned()));
        }
        if let Some(problem) = symbol.strip_prefix(LIMIT_PREFIX) {
            return Err(Error::Limit(problem.to_owned()));
        }
        let (name, parameters) = split_mangled(symbol);
        // These three take any pointer, so their names are not mangled.
        if matches!(name, "__to_global" | "__to_local" | "__to_private") {
            return self.conversion(&Inst { op: rspirv::spirv::Op::GenericCastToPtrExplicit, ..*call });
        }
        if name == LINE {
            let line = self.scalar_int(call, 0)?;
            let line = self.b.func().as_constant(line).unwrap_or(0);
            self.set_place(SourcePlace::line(line as u32));
            return Ok(Some(Values::new()));
        }
        if name.starts_with(TRUNCATION) {
            let integer = self.integer(call, 0)?;
            return self.integer_result(call, &integer, false);
        }
        if name.starts_with(PRINTF) {
            return one(self.printf(call)?);
        }
        if name.starts_with(MEMMOVE) {
            return self.overlapping_copy(call).map(|()| Some(Values::new()));
        }
        if name == SAMPLER_INITIALIZER || parameters.contains("ocl_image") {
            return self.named_image_function(name, call);
        }
        if parameters.is_empty() {
            return Ok(None);
        }
        if let Some(operation) = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) {
            return self.named_atomic(operation, parameters, call);
        }
        if let Some(conversion) = name.strip_prefix("convert_") {
            return self.named_conversion(conversion, ends_signed(parameters), call);
        }
        let query = match name {
            "barrier" | "sub_group_barrier" | "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
                let fenced = self.known(call, 0)?.unwrap_or(u32::MAX) & modes::ALL;
                let scope = if call.operands.len() > 1 { Scope::Device } else { Scope::Workgroup };
                match name {
                    "barrier" => self.b.control_barrier(fenced, scope),
                    "sub_group_barrier" => self.b.subgroup_barrier(fenced, scope),
                    _ => self.fence(fenced),
                }
                return nothing();
            }
            "get_fence" => return one(self.by_space(call, modes::LOCAL, modes::GLOBAL)?),
            _ if name.starts_with("vloada_half") => return one(self.vector_load(call, true, true)?),
            "async_work_group_copy" | "async_work_group_strided_copy" => {
                let Some(element) = first_pointee(parameters) else { return Ok(None) };
                let stride =
                    if name.contains("strided") { self.scalar_int(call, 3)? } else { self.b.constant(Type::I64, 1) };
                let event = call.word(if name.contains("strided") { 4 } else { 3 })?;
                return one(self.group_copy(call, &MemType::Value(element), stride, event)?);
            }
            "get_work_dim" => return one(self.b.load_work_dim()),
            "get_global_id" => Op::GlobalId,
            "get_local_id" => Op::LocalId,
            "get_group_id" => Op::GroupId,
            "get_global_offset" => Op::GlobalOffset,
            "get_global_size" => Op::GlobalSize,
            "get_local_size" => Op::GroupSize,
            "get_enqueued_local_size" => Op::EnqueuedGroupSize,
            "get_num_groups" => Op::GroupCount,
            _ => return Ok(None),
        };
        one(in_dimension(self.b, query, self.scalar_int(call, 0)?))
    }

    /// `name` is what follows `convert_`, such as `uchar4_sat_rte`.
    fn named_conversion(&mut self, name: &str, from_signed: bool, call: &Inst) -> Result<Option<Values>> {
        let mut parts = name.split('_');
        let Some(ElementType { ty: to, signed: to_signed }) = parts.next().and_then(ElementType::named) else {
            return Ok(None);
        };
        let mut conversion = Conversion { to, from_signed, to_signed, saturate: false, rounding: None };
        for part in parts {
            match part {
                "sat" => conversion.saturate = true,
                "rte" => conversion.rounding = Some(Rounding::NearestEven),
                "rtz" => conversion.rounding = Some(Rounding::Zero),
                "rtp" => conversion.rounding = Some(Rounding::Up),
                "rtn" => conversion.rounding = Some(Rounding::Down),
                _ => return Ok(None),
            }
        }
        Ok(Some(smallvec![conversion.apply(self.b, self.value_where(call, 0, Type::is_number)?)]))
    }
}
