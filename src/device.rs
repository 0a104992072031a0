//! Choosing and opening a device, and making memory on it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::{
    Buffer, BuildOptions, DeviceInfo, Image, ImageFormat, ImageKind, Program, Queue, Result, Target, Tolerance,
};

/// Something that runs kernels: a Vulkan device, the interpreter, or both at once. Cloning is cheap.
#[derive(Clone)]
pub struct Device {
    pub(crate) inner: vulclan_runtime::Device,
    // These are copies in the public types, so that they can be lent out.
    target: Target,
    image_formats: Arc<[ImageFormat]>,
}

impl Device {
    fn from_inner(inner: vulclan_runtime::Device) -> Device {
        let target = Target(inner.target().clone());
        let image_formats = inner.image_formats().iter().copied().map(ImageFormat::from_inner).collect();
        Device { inner, target, image_formats }
    }

    /// The system's Vulkan devices, in the order of their indices.
    pub fn list() -> Result<Vec<DeviceInfo>> {
        vulclan_runtime::Device::list()
    }

    /// Opens the device that `VULCLAN_DEVICE` selects, or else a GPU, or else any other Vulkan device. It goes
    /// without the features that `VULCLAN_WITHOUT` names, and has the profile that `VULCLAN_PROFILE` does.
    pub fn open() -> Result<Device> {
        vulclan_runtime::Device::open().map(Device::from_inner)
    }

    /// Opens a device by its index, by part of its name or its driver's in any case, or as `interp`. It has the
    /// portable profile only if it needs that.
    pub fn select(selector: &str) -> Result<Device> {
        vulclan_runtime::Device::select(selector).map(Device::from_inner)
    }

    /// Like [`Device::select`], in the portable profile: as Vulkan 1.1, with no optional feature.
    pub fn select_portable(selector: &str) -> Result<Device> {
        vulclan_runtime::Device::select_portable(selector).map(Device::from_inner)
    }

    /// The reference interpreter. It checks every memory access, and needs no driver. It gives up on a work-group
    /// after `VULCLAN_MAX_STEPS` steps, by default 10^10, with an error of kind [`ErrorKind::Timeout`].
    ///
    /// [`ErrorKind::Timeout`]: crate::ErrorKind::Timeout
    pub fn interpreter() -> Device {
        Device::from_inner(vulclan_runtime::Device::interpreter())
    }

    /// The same device, with every launch run by the interpreter too. A difference is an error of kind
    /// [`ErrorKind::Mismatch`]. The interpreter goes first, so a kernel that it faults never reaches the device.
    ///
    /// [`ErrorKind::Mismatch`]: crate::ErrorKind::Mismatch
    pub fn checked(self, tolerance: Tolerance) -> Device {
        Device::from_inner(self.inner.checked(tolerance))
    }

    /// The same device, whose checks put up with races, divergent barriers, misalignment and uninitialised values.
    pub fn without_sanitizer(self) -> Device {
        Device::from_inner(self.inner.without_sanitizer())
    }

    /// The same device, with a limit on the time of each launch. A Vulkan device is unusable once it is passed.
    pub fn with_timeout(self, timeout: Duration) -> Device {
        Device::from_inner(self.inner.with_timeout(timeout))
    }

    /// The same device, running code made for another target. Features that the device lacks stay off. Leaving out
    /// a workaround that its driver needs can give wrong results.
    pub fn with_target(self, target: &Target) -> Device {
        Device::from_inner(self.inner.with_target(&target.0))
    }

    /// The device's name.
    pub fn name(&self) -> &str {
        self.inner.name()
    }

    /// What code for this device is made for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The most work-items that a group may have.
    pub fn max_work_group_size(&self) -> u64 {
        self.inner.max_work_group_size()
    }

    /// Compiles OpenCL C for this device.
    pub fn build(&self, source: &str, options: &BuildOptions) -> Result<Program> {
        self.inner.build(source, &options.0).map(Program)
    }

    /// A new queue, for commands that run while the program goes on.
    pub fn queue(&self) -> Result<Queue> {
        vulclan_runtime::LibraryQueue::new(&self.inner).map(Queue)
    }

    /// A buffer of `size` zero bytes.
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        self.inner.buffer(size).map(Buffer)
    }

    /// A buffer with a copy of `data`.
    pub fn buffer_from<T: bytemuck::NoUninit>(&self, data: &[T]) -> Result<Buffer> {
        self.inner.buffer_from(data).map(Buffer)
    }

    /// The formats that images may have. There are none if the target has no images.
    pub fn image_formats(&self) -> &[ImageFormat] {
        &self.image_formats
    }

    /// An image of zeros. `size` has the width, the height and the depth that the kind has, then an array's layers.
    pub fn image(&self, kind: ImageKind, size: &[u32], format: ImageFormat) -> Result<Image> {
        self.inner.image(kind.to_inner(), size, format.to_inner()).map(Image)
    }

    /// An `image1d_buffer_t` whose pixels are the bytes of `buffer`.
    pub fn buffer_image(&self, buffer: &Buffer, format: ImageFormat) -> Result<Image> {
        self.inner.buffer_image(&buffer.0, format.to_inner()).map(Image)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(f)
    }
}
