//! The compiled forms of one kernel, each right for the launches that its assumptions hold for.
//!
//! The first makes the usual assumptions, and is compiled with the kernel. A launch that breaks those gets another. Past a
//! few, the next assumes nothing, so no program can make us compile again and again. Only images can always take code of
//! their own: 2D ones that lie in buffers, and on some devices the formats of `read_write` ones.

use std::sync::{Arc, Mutex, PoisonError};

use vulclan_ir::Assumptions;

use crate::Result;
use crate::command::Job;
use crate::compiled::Compiled;

/// The most variants that a kernel gets besides the first and the one that assumes nothing.
const MAX_SPECIALIZED: usize = 2;

pub(crate) struct Variants {
    pub usual: Arc<dyn Compiled>,
    others: Mutex<Vec<Arc<dyn Compiled>>>,
}

impl Variants {
    pub fn new(usual: Arc<dyn Compiled>) -> Variants {
        Variants { usual, others: Mutex::default() }
    }

    pub fn choose(
        &self,
        job: &Job,
        compile: impl Fn(Assumptions) -> Result<Arc<dyn Compiled>>,
    ) -> Result<Arc<dyn Compiled>> {
        // Which buffers a kernel writes depends on the assumptions, so each variant is judged by its own interface.
        let fits = |variant: &Arc<dyn Compiled>| {
            let interface = variant.interface();
            interface.usage.as_ref().is_none_or(|usage| usage.assumed.follow_from(job.facts(interface)))
        };
        if fits(&self.usual) {
            return Ok(self.usual.clone());
        }
        let lock = || self.others.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let others = lock();
            if let Some(variant) = others.iter().find(|variant| fits(variant)) {
                return Ok(variant.clone());
            }
            let is_special = others.len() < MAX_SPECIALIZED;
            drop(others);
            let facts = job.facts(self.usual.interface());
            let compiled = compile(if is_special { facts } else { facts.of_images() })?;
            let mut others = lock();
            // Another thread may have been compiling the same.
            if !others.iter().any(fits) {
                others.push(compiled);
            }
        }
    }
}
