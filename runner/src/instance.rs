//! The Vulkan instance, with the validation layer if it is wanted.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError};

use ash::{ext, khr, vk};

use crate::error::failed;
use crate::{Error, Result};

const INSTALL_ADVICE: &str = "install a Vulkan driver (Debian: apt install libvulkan1 mesa-vulkan-drivers)";
const DRIVER_VARIABLES: [&str; 4] =
    ["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_LOADER_DRIVERS_SELECT", "VK_LOADER_DRIVERS_DISABLE"];
const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

type ValidationMessages = Mutex<Vec<String>>;

pub(crate) struct Instance {
    pub raw: ash::Instance,
    /// The latest version of Vulkan that may be used.
    pub version: u32,
    /// The revision of Vulkan that the validation layer knows, if it is on.
    pub validated_revision: Option<u32>,
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT)>,
    /// Boxed, since the layer holds its address.
    validation_messages: Box<ValidationMessages>,
    /// Keeps the loader mapped.
    _entry: ash::Entry,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct InstanceOptions {
    /// What the validation layer reports becomes an error.
    pub validate: bool,
    /// Asks for Vulkan 1.1, which gives every device the portable profile.
    pub portable: bool,
}

/// What to tell the user when the loader finds no driver. The loader does not say why unless it is asked.
pub(crate) fn advice() -> String {
    let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let first_step = match DRIVER_VARIABLES.into_iter().find(is_set) {
        Some(name) => format!("{name} chooses the drivers, so check that"),
        None => INSTALL_ADVICE.to_owned(),
    };
    format!("{first_step}. With VK_LOADER_DEBUG=error,warn the loader says why a driver does not start")
}

impl Instance {
    pub fn new(InstanceOptions { validate, portable }: InstanceOptions) -> Result<Instance> {
        // SAFETY: this loads the system's Vulkan loader, which stays loaded for as long as anything made from it.
        let entry = unsafe { ash::Entry::load() };
        let entry = entry.map_err(|error| {
            Error::Unavailable(format!("the Vulkan loader cannot be loaded ({error}); {INSTALL_ADVICE}"))
        })?;
        // SAFETY: the loader is loaded. Only one for Vulkan 1.0 lacks the call.
        let offered = unsafe { entry.try_enumerate_instance_version() }.ok().flatten().unwrap_or(vk::API_VERSION_1_0);
        let version = offered.min(if portable { vk::API_VERSION_1_1 } else { vk::API_VERSION_1_3 });
        let application = vk::ApplicationInfo::default().application_name(c"vulclan").api_version(version);
        let layers = [VALIDATION_LAYER.as_ptr()];
        let mut extensions = Vec::new();
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut validation = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validate {
            extensions.extend([ext::debug_utils::NAME.as_ptr(), ext::validation_features::NAME.as_ptr()]);
            info = info.enabled_layer_names(&layers).push_next(&mut validation);
        }
        // Without this the loader hides drivers that run over another API, such as MoltenVK.
        if offers(&entry, khr::portability_enumeration::NAME) {
            extensions.push(khr::portability_enumeration::NAME.as_ptr());
            info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let info = info.enabled_extension_names(&extensions);
        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| {
            Error::Unavailable(match result {
                vk::Result::ERROR_LAYER_NOT_PRESENT if validate => {
                    "the Vulkan validation layer was not found; install it (Debian: apt install vulkan-validationlayers)".into()
                }
                vk::Result::ERROR_INCOMPATIBLE_DRIVER => format!("no Vulkan driver could be loaded; {}", advice()),
                _ => format!("Vulkan cannot start: {result} ({result:?})"),
            })
        })?;
        let utils = validate.then(|| ext::debug_utils::Instance::new(&entry, &raw));
        let validated_revision = validate.then(|| validation_revision(&entry));
        let mut instance = Instance {
            raw,
            version,
            validated_revision,
            messenger: None,
            validation_messages: Box::default(),
            _entry: entry,
        };
        if let Some(utils) = utils {
            let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
                .message_severity(
                    vk::DebugUtilsMessageSeverityFlagsEXT::ERROR | vk::DebugUtilsMessageSeverityFlagsEXT::WARNING,
                )
                .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
                .pfn_user_callback(Some(record_validation_message))
                .user_data(std::ptr::from_ref(&*instance.validation_messages).cast_mut().cast());
            // SAFETY: the extension is enabled, and the messenger is destroyed before the list of messages is freed.
            let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) };
            instance.messenger = Some((utils, messenger.map_err(failed("vkCreateDebugUtilsMessengerEXT"))?));
        }
        Ok(instance)
    }

    /// Fails with what the validation layer has reported since the last call.
    pub fn check(&self) -> Result<()> {
        let validation_messages =
            std::mem::take(&mut *self.validation_messages.lock().unwrap_or_else(PoisonError::into_inner));
        if validation_messages.is_empty() { Ok(()) } else { Err(Error::Validation(validation_messages.join("\n"))) }
    }
}

fn validation_revision(entry: &ash::Entry) -> u32 {
    // SAFETY: the loader is loaded.
    let layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
    let layer = layers.iter().find(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
    layer.map_or(0, |layer| vk::api_version_patch(layer.spec_version))
}

fn offers(entry: &ash::Entry, name: &CStr) -> bool {
    // SAFETY: the loader is loaded.
    let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
    offered.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

unsafe extern "system" fn record_validation_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    validation_messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data.
    let message = unsafe { (*data).message_as_c_str() };
    // SAFETY: the user data is the instance's list of messages, which is still alive.
    let validation_messages = unsafe { &*validation_messages.cast::<ValidationMessages>() };
    validation_messages
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(message.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every device holds a reference to its instance, so none is left.
        unsafe {
            if let Some((utils, messenger)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}
