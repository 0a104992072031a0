//! Declares public enums that stand for the runtime's, whose methods are internal.

/// Declares an enum with the variants of the runtime's enum of the same name, and converts between the two.
macro_rules! mirrored {
    (
        $(#[$attribute:meta])*
        pub enum $name:ident {
            $($(#[$variant_attribute:meta])* $variant:ident $(= $value:literal)?,)*
        }
    ) => {
        $(#[$attribute])*
        pub enum $name {
            $($(#[$variant_attribute])* $variant $(= $value)?,)*
        }

        impl $name {
            #[allow(dead_code, reason = "some types only pass into the runtime")]
            pub(crate) fn from_inner(inner: vulclan_runtime::$name) -> $name {
                match inner {
                    $(vulclan_runtime::$name::$variant => $name::$variant,)*
                }
            }

            pub(crate) fn to_inner(self) -> vulclan_runtime::$name {
                match self {
                    $($name::$variant => vulclan_runtime::$name::$variant,)*
                }
            }
        }
    };
}

pub(crate) use mirrored;
