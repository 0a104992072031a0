//! The order of the reachable blocks, and the edges into each.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use crate::{Block, Function};

pub struct Cfg {
    /// Reverse post-order.
    pub order: Vec<Block>,
    /// Each block's place in `order`.
    pub position: SecondaryMap<Block, u32>,
    /// For each edge into a block: where it comes from, and its index in that block's terminator.
    pub incoming: SecondaryMap<Block, SmallVec<[(Block, usize); 2]>>,
}

impl Cfg {
    pub fn new(func: &Function) -> Cfg {
        let order = func.reachable_blocks();
        let mut position = SecondaryMap::with_default(u32::MAX);
        let mut incoming = SecondaryMap::<_, SmallVec<_>>::new();
        for (place, &block) in order.iter().enumerate() {
            position[block] = place as u32;
            for (index, successor) in func[block].terminator.successors().enumerate() {
                incoming[successor].push((block, index));
            }
        }
        Cfg { order, position, incoming }
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.incoming[block].iter().map(|&(from, _)| from)
    }

    pub fn has_cycle(&self) -> bool {
        self.order.iter().any(|&block| self.predecessors(block).any(|from| self.position[from] >= self.position[block]))
    }
}
