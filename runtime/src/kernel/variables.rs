//! A program's variables on a device. They get their first values from constructors, which run as kernels.

use std::io::{self, Write};

use vulclan_ir::interface::ModuleData;
use vulclan_runner::lock;

use super::Kernel;
use crate::program::IrKernel;
use crate::{Buffer, Device, Error, Program, Result, WorkSize};

impl Program {
    /// A program-scope variable, if there is one of this name that kernels may write to.
    pub fn variable(&self, name: &str, device: &Device) -> Result<Option<Buffer>> {
        for module in self.placed()? {
            if let Some((initial, range)) = module.variable(name).map_err(Error::frontend)? {
                return self.variables_on(device, initial)?.part(range.start, range.len()).map(Some);
            }
        }
        Ok(None)
    }

    /// The block of variables on a device. The first call makes it, and runs the program's constructors.
    pub(crate) fn variables_on(&self, device: &Device, initial: &ModuleData) -> Result<Buffer> {
        let mut blocks = lock(self.variable_blocks());
        if let Some(block) = blocks.iter().find(|block| block.is_on(device)) {
            return Ok(block.clone());
        }
        let room = Buffer::allocate(device, initial.room() as usize)?;
        let block = room.part((initial.place_in(room.address()) - room.address()) as usize, initial.words.len() * 4)?;
        block.write(0, &initial.bytes_at(block.address()))?;
        if device.engine.runs_kernels() {
            self.construct_variables(device, &block)?;
        }
        Ok(blocks.push_mut(block).clone())
    }

    /// Runs the constructors of every unit. Units that were given as text use the same names for theirs, so each
    /// constructor runs as a program of its own.
    fn construct_variables(&self, device: &Device, block: &Buffer) -> Result<()> {
        let mut units: Vec<_> = self.all_units().enumerate().collect();
        // A program's constructors may use its libraries' objects.
        units.rotate_left(self.units().len());
        for (place, unit) in units {
            for name in unit.spirv.initializer_names() {
                let module = self.translate_in(place, unit, name)?;
                let ir = IrKernel { module, options: unit.options.clone() };
                let alone = Program::new(Vec::new(), Some(ir), vec![self.clone()], None);
                let report = Kernel::on_variables(&alone, name, device, block)?.launch(&WorkSize::new(&[1]), &[])?;
                // The program may have closed its output.
                _ = io::stdout().write_all(report.printed.as_bytes()).and_then(|()| io::stdout().flush());
            }
        }
        Ok(())
    }
}
