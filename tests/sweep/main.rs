//! Holds the built-in functions to the OpenCL C specification. `docs/accuracy.md` has the method and the figures.

mod accuracy;
mod batch;
mod builtins;
mod conversions;
mod fast;
mod inputs;
mod judge;
mod stated;
mod support;
mod vectors;
