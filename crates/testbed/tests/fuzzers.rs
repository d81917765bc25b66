//! The fuzzers' checks on a quick batch of random inputs, and on what fuzzing has found.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use resplan_testbed::script;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn no_script_harms_a_bystander(input in vec(prop_oneof![6 => 0x80..0xaf_u8, 2 => b'a'..b'i', 1 => any::<u8>()], 0..60)) {
        script::check(&input);
    }
}
