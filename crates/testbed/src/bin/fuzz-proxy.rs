//! Run by `cargo xtask fuzz`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| resplan_testbed::script::check(input));
