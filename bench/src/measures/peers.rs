//! The other drivers that vulclan's OpenCL driver is set against: on which of their devices, and with which goals.

use anyhow::{Context, Result};

use super::Bench;
use crate::devices::{Evidence, Identity};
use crate::engines::Kind;
use crate::engines::opencl::Setup;
use crate::platforms::RUSTICL;
use crate::report::PeerDevice;
use crate::worker::Contestant;

/// What vulclan runs on with one of the Vulkan drivers.
pub struct Vulkan {
    pub device: Identity,
    pub version: String,
}

/// How alike the two sides' conditions are, which decides whether a goal applies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Footing {
    SameGpu(Evidence),
    /// rusticl on the release of Mesa that lavapipe is from, so that both end in the same compiler.
    SameMesa,
    Unlike,
}

pub struct Peer {
    pub contestant: Contestant,
    /// The Vulkan driver that vulclan meets it on.
    pub driver: usize,
    pub footing: Footing,
    /// Ends the title of a comparison.
    pub label: String,
}

/// A driver's version, without the words around it.
fn version(driver: &str) -> &str {
    driver.split(' ').find(|word| word.starts_with(|c: char| c.is_ascii_digit())).unwrap_or(driver)
}

pub fn vulkan(bench: &Bench) -> Result<Vec<Vulkan>> {
    let describe = |driver| {
        let library = bench.on_vulkan("vulclan", Kind::Library, driver);
        let device = library.devices(&bench.kit)?.pop().context("vulclan has no device")?;
        Ok(Vulkan { device, version: version(&library.start(&bench.kit)?.driver).to_owned() })
    };
    (0..bench.drivers.len()).map(describe).collect()
}

/// The index of the device that is one of vulclan's GPUs, or else of the first GPU, or else of the first device.
fn choose_device(ours: &[Vulkan], devices: &[Identity]) -> usize {
    let same = ours.iter().find_map(|vulkan| vulkan.device.find_among(devices)).map(|(index, _)| index);
    same.or_else(|| devices.iter().position(|device| device.is_gpu)).unwrap_or(0)
}

/// The Vulkan driver that is most like the peer, or else the last, which by custom is the newest.
fn choose_driver(ours: &[Vulkan], devices: &[Identity], name: &str, driver: &str) -> (usize, Footing) {
    let same_gpu =
        |(index, vulkan): (usize, &Vulkan)| Some((index, Footing::SameGpu(vulkan.device.find_among(devices)?.1)));
    let is_same_mesa = |vulkan: &Vulkan| name == RUSTICL && !vulkan.device.is_gpu && vulkan.version == version(driver);
    let same_mesa = ours.iter().position(is_same_mesa).map(|index| (index, Footing::SameMesa));
    ours.iter().enumerate().find_map(same_gpu).or(same_mesa).unwrap_or((ours.len() - 1, Footing::Unlike))
}

/// A peer that cannot start is left out, with the reason.
fn enter(bench: &mut Bench, ours: &[Vulkan], contestant: Contestant) -> Option<Peer> {
    let mut contestant = contestant.into_peer();
    let devices =
        contestant.devices(&bench.kit).inspect_err(|error| bench.report.leave_out(format!("{error:#}"))).ok()?;
    let device = choose_device(ours, &devices);
    contestant.kind = contestant.kind.on_device(device);
    let worker = bench.enter(&contestant)?;
    let (driver, footing) = choose_driver(ours, &devices, &contestant.name, &worker.driver);
    bench.report.introduce(PeerDevice {
        name: contestant.name.clone(),
        device: devices.get(device)?.name.clone(),
        driver: worker.driver.clone(),
        same_gpu_by: if let Footing::SameGpu(evidence) = footing { Some(evidence) } else { None },
    });
    let label = format!("against {} on {}", contestant.name, ours[driver].version);
    Some(Peer { contestant, driver, footing, label })
}

pub fn opencl(bench: &mut Bench, ours: &[Vulkan]) -> Result<Vec<Peer>> {
    if bench.platforms.is_empty() {
        bench.report.leave_out("another OpenCL driver, since none is installed; --opencl names one".into());
    }
    let mut peers = Vec::new();
    for platform in bench.platforms.clone() {
        let mut contestant = bench.opencl(&platform.name, &platform.library, Setup::default(), 0)?;
        // rusticl offers no device unasked, and the user may have asked already.
        if platform.name == RUSTICL && std::env::var_os("RUSTICL_ENABLE").is_none() {
            contestant = if ours.iter().any(|vulkan| vulkan.device.is_gpu) {
                contestant.with("RUSTICL_ENABLE", "radeonsi,iris,nouveau")
            } else {
                contestant.with("RUSTICL_ENABLE", "llvmpipe").with("LP_CL", "1")
            };
        }
        peers.extend(enter(bench, ours, contestant));
    }
    Ok(peers)
}

pub fn cuda(bench: &mut Bench, ours: &[Vulkan]) -> Option<Peer> {
    enter(bench, ours, bench.on_vulkan("CUDA", Kind::Cuda(0), 0))
}

/// Adds the peers to `contestants`, with vulclan's OpenCL driver on each Vulkan driver that one of them meets it on.
/// Gives the indices of both sides for each peer.
pub fn line_up(bench: &Bench, peers: &[Peer], contestants: &mut Vec<Contestant>) -> Result<Vec<[usize; 2]>> {
    let mut pairs = vec![[0; 2]; peers.len()];
    for driver in (0..bench.drivers.len()).filter(|&driver| peers.iter().any(|peer| peer.driver == driver)) {
        let ours = contestants.len();
        contestants.push(bench.own_driver(driver)?);
        for (peer, pair) in peers.iter().zip(&mut pairs).filter(|(peer, _)| peer.driver == driver) {
            *pair = [ours, contestants.len()];
            contestants.push(peer.contestant.clone());
        }
    }
    Ok(pairs)
}

impl Footing {
    /// A goal that holds only where both sides run on the same GPU.
    pub fn on_same_gpu(self, limit: f64) -> Option<f64> {
        matches!(self, Footing::SameGpu(_)).then_some(limit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::devices::tests::{cpu, gpu};

    fn on(device: Identity, driver: &str) -> Vulkan {
        Vulkan { device, version: version(driver).into() }
    }

    #[test]
    fn a_vendors_driver_runs_on_our_gpu_and_has_goals() {
        let ours = [on(cpu("llvmpipe"), "Mesa 22.3.6"), on(gpu("H100", Some(2)), "NVIDIA 580.1")];
        let devices = [gpu("H100", Some(1)), gpu("H100", Some(2))];
        assert_eq!(choose_device(&ours, &devices), 1);
        let (driver, footing) = choose_driver(&ours, &devices, "nvidia-opencl", "580.1");
        assert_eq!(driver, 1);
        assert_eq!(footing.on_same_gpu(1.1), Some(1.1));
    }

    #[test]
    fn a_driver_on_another_device_has_no_goals() {
        let ours = [on(gpu("H100", Some(2)), "NVIDIA 580.1")];
        let devices = [cpu("Xeon"), gpu("Arc A770", None)];
        assert_eq!(choose_device(&ours, &devices), 1);
        assert_eq!(choose_driver(&ours, &devices, "igdrcl", "23.1").1.on_same_gpu(1.1), None);
    }

    #[test]
    fn rusticl_meets_the_lavapipe_of_its_release_and_others_meet_the_last() {
        let ours = ["llvmpipe Mesa 22.3.6 (LLVM 15)", "llvmpipe Mesa 26.2.3"].map(|driver| on(cpu("llvmpipe"), driver));
        let devices = [cpu("llvmpipe")];
        assert_eq!(choose_driver(&ours, &devices, RUSTICL, "22.3.6"), (0, Footing::SameMesa));
        assert_eq!(choose_driver(&ours, &devices, RUSTICL, "24.0.1"), (1, Footing::Unlike));
        assert_eq!(choose_driver(&ours, &devices, "Clover", "22.3.6"), (1, Footing::Unlike));
    }
}
