//! Generated code against the real engines and provider, in one test program.

mod code;
mod moto;
mod properties;
mod support;
mod validate;
