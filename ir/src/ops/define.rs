//! The macro that turns the table's rows into code.

macro_rules! result_of {
    (Void) => {
        ()
    };
    ($class:ident) => {
        $crate::Value
    };
}

macro_rules! define_ops {
    (
        alu |$source_width:ident, $result_width:ident| {$(
            $(#[$alu_doc:meta])*
            $alu:ident $alu_name:ident $(<$to:ident>)? ($($a:ident: $a_class:ident),+) -> $alu_result:ident
            $([$($alu_trait:ident $(($($alu_arg:expr),*))?),*])? = $meaning:expr;
        )*}
        intrinsics {$(
            $(#[$doc:meta])*
            $op:ident $name:ident $(<$given:ident>)? ($($s:ident: $s_class:ident),* $(; $($index:ident),+)?)
            -> $result:ident $([$effect:ident])?;
        )*}
        variadic {$(
            $(#[$variadic_doc:meta])*
            $variadic:ident $variadic_name:ident $([$variadic_effect:ident])?;
        )*}
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$alu_doc])* $alu,)*
            $($(#[$doc])* $op,)*
            $($(#[$variadic_doc])* $variadic,)*
        }

        static INFO: &[OpInfo] = &[
            $(
                OpInfo::new(stringify!($alu_name), &[$(Class::$a_class),+], Class::$alu_result, &[])
                    .alu()$($(.$alu_trait($($($alu_arg),*)?))*)?,
            )*
            $(
                OpInfo::new(stringify!($name), &[$(Class::$s_class),*], Class::$result, &[$($(Index::$index),+)?])
                    $(.$effect())?,
            )*
            $(OpInfo::new(stringify!($variadic_name), &[], Class::Given, &[])$(.$variadic_effect())?,)*
        ];

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$alu,)* $(Op::$op,)* $(Op::$variadic,)*];

            #[inline]
            pub fn info(self) -> &'static OpInfo {
                &INFO[self as usize]
            }

            /// Applies an ALU op to rows of lanes. Each source that it has is at least as long as `results`.
            pub fn evaluate(self, widths: Widths, sources: [&[u64]; 3], results: &mut [u64]) {
                let Widths { source: $source_width, result: $result_width } = widths;
                match self {
                    $(Op::$alu => {
                        let [$($a,)+ ..] = sources;
                        $(let $a = &$a[..results.len()];)+
                        for (lane, result) in results.iter_mut().enumerate() {
                            $(let $a = <classes::$a_class as Lane>::read($a[lane], $source_width);)+
                            *result = <classes::$alu_result as Lane>::write($meaning, $result_width);
                        }
                    })*
                    _ => unreachable!("{} is not an ALU op", self.name()),
                }
            }
        }

        /// The sources and the indices of an intrinsic, by the names in its row.
        #[derive(Clone, Copy, Debug)]
        pub enum Operands {
            $($op { $($s: Value,)* $($($index: type_of::$index),+)? },)*
            /// An ALU op, a vector or a call, whose sources are all alike.
            Plain,
        }

        impl Instruction {
            /// The instruction must have passed the type check.
            #[inline]
            pub fn operands(&self) -> Operands {
                const CHECKED: &str = "an instruction fits its row";
                let mut sources = self.args.iter().copied();
                let mut indices = self.indices.into_iter();
                match self.op {
                    $(Op::$op => Operands::$op {
                        $($s: sources.next().expect(CHECKED),)*
                        $($($index: indices.next().and_then(IndexValue::decode).expect(CHECKED)),+)?
                    },)*
                    _ => Operands::Plain,
                }
            }
        }

        impl Builder<'_> {
            $(
                $(#[$alu_doc])*
                pub fn $alu_name(&self, $($to: u32,)? $($a: impl Into<Operand>),+) -> Value {
                    let width: &[u32] = &[$($to)?];
                    self.alu_to(Op::$alu, width.first().copied(), &[$($a.into()),+])
                }
            )*
            $(
                $(#[$doc])*
                pub fn $name(
                    &self, $($given: Type,)? $($s: impl Into<Operand>,)* $($($index: type_of::$index),+)?
                ) -> result_of!($result) {
                    self.intrinsic(Op::$op, &[$($given)?], &[$($s.into()),*], &[$($($index.encode()),+)?])
                }
            )*
        }
    };
}

pub(super) use {define_ops, result_of};
