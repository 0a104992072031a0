//! What a case asks of the platform. Nothing else about a program can make it skip.

use regex_lite::Regex;
use vulclan_runtime::Device;

const PLATFORM: &str = "vulclan";
/// The versions of OpenCL C on offer, in order of preference.
const VERSIONS: [u32; 5] = [12, 11, 10, 30, 20];

#[derive(Default)]
pub struct Requirements {
    pub min_version: Option<u32>,
    pub max_version: Option<u32>,
    pub platform: Option<Regex>,
    pub device: Option<Regex>,
    pub extensions: Vec<String>,
    pub images: bool,
}

impl Requirements {
    /// The `-cl-std` option to build with, or the requirement that is not met.
    pub fn language_on(&self, device: &Device) -> Result<String, String> {
        for (what, pattern, name) in [("platform", &self.platform, PLATFORM), ("device", &self.device, device.name())] {
            if let Some(pattern) = pattern.as_ref().filter(|pattern| !pattern.is_match(name)) {
                return Err(format!("it is for a {what} that matches `{pattern}`"));
            }
        }
        let offered = device.target().extensions();
        if let Some(missing) = self.extensions.iter().find(|name| !offered.contains(&name.as_str())) {
            return Err(format!("it requires the extension {missing}"));
        }
        if self.images && device.image_formats().is_empty() {
            return Err("it requires images".into());
        }
        let accepted = self.min_version.unwrap_or(0)..=self.max_version.filter(|&max| max != 0).unwrap_or(u32::MAX);
        // A case written for 2.0 may use what 3.0 made optional.
        let version = VERSIONS
            .into_iter()
            .filter(|version| accepted.contains(version))
            .min_by_key(|&version| version > 12 && Some(version) != self.min_version);
        version
            .map(|version| format!("-cl-std=CL{}.{}", version / 10, version % 10))
            .ok_or("it requires a version of OpenCL C that is not offered".into())
    }
}
