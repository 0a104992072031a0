//! What a program does around its kernels, through vulclan's OpenCL driver and through each other one.

use anyhow::Result;

use super::race::{MICROSECONDS, race};
use super::{Bench, peers};
use crate::engines::opencl::host::{LARGE_TRANSFERS, SHORT_OPERATIONS};
use crate::report::Summary;
use crate::worker::Request;

pub fn against_peers(bench: &mut Bench) -> Result<()> {
    let vulkan = peers::vulkan(bench)?;
    let peers = peers::opencl(bench, &vulkan)?;
    if peers.is_empty() {
        bench.report.leave_out("the host measures, which need another OpenCL driver".into());
        return Ok(());
    }
    let mut contestants = Vec::new();
    let pairs = peers::line_up(bench, &peers, &mut contestants)?;
    for (title, operations, limit) in
        [("Host measures", &SHORT_OPERATIONS[..], 1.5), ("Large transfers", &LARGE_TRANSFERS[..], 1.1)]
    {
        let subjects = operations.iter().map(|&(name, operation)| (name, Request::Prepare(operation))).collect();
        let times = race(bench, &contestants, subjects, bench.rounds)?;
        for (peer, &pair) in peers.iter().zip(&pairs) {
            let goals = [(Summary::GeometricMean, None), (Summary::Worst, peer.footing.on_same_gpu(limit))];
            times.compare(&mut bench.report, format!("{title} {}", peer.label), MICROSECONDS, pair, &goals);
        }
    }
    Ok(())
}
