//! If a work-group does not fill its last subgroup, the unused lanes still run. We make them return at once.
//!
//! Mesa 22.3's lavapipe masks their memory accesses, but still lets them keep a loop going. All their loads give zero,
//! so they may never reach the end of a list, say, and then use up the passes that the driver allows.

use vulclan_ir::interface::spec;
use vulclan_ir::{BlockData, Builder, Function, Terminator};

use crate::util::opaque_zero;

const WIDEST_SUBGROUP: u32 = 16;

pub fn dismiss_padding_lanes(func: &mut Function, knows_lanes: bool) {
    let body = func.add_block(&[]);
    let exit = func.add_block(&[]);
    let entry = std::mem::take(&mut func[Function::ENTRY]);
    func[body] = BlockData { params: Default::default(), ..entry };
    func[Function::ENTRY].params = entry.params;
    func[exit].terminator = Terminator::ret(&[]);

    let b = Builder::at_end(func, Function::ENTRY);
    let size = b.load_spec_constant(spec::INVOCATIONS);
    let mut place = b.load_local_invocation_index();
    if knows_lanes {
        // In a group of one, the driver takes every lane's index for 0.
        place = b.umax(place, b.load_subgroup_invocation());
    }
    // The driver folds the first test, so a group of whole subgroups pays nothing.
    let is_whole = b.ieq(b.umod(size, WIDEST_SUBGROUP), 0);
    b.terminate(Terminator::branch(b.ior(is_whole, b.ult(place, b.iadd(size, opaque_zero(&b, 32)))), body, exit));
}
