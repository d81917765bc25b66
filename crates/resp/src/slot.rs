//! Redis Cluster's mapping from keys to slots.

use memchr::memchr;

/// How many slots a cluster has.
pub const SLOTS: u16 = 16_384;

/// CRC-16/XMODEM of each byte value.
const CRC_TABLE: [u16; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let mut crc = (byte as u16) << 8;
        let mut bit = 0;
        while bit < 8 {
            crc = (crc << 1) ^ if crc & 0x8000 == 0 { 0 } else { 0x1021 };
            bit += 1;
        }
        table[byte] = crc;
        byte += 1;
    }
    table
};

/// The slot of a key, or of its `{hash tag}` if it has one.
pub fn key_slot(key: &[u8]) -> u16 {
    let step = |crc: u16, &byte: &u8| (crc << 8) ^ CRC_TABLE[usize::from((crc >> 8) as u8 ^ byte)];
    hash_tag(key).unwrap_or(key).iter().fold(0, step) % SLOTS
}

/// Which shard owns a slot, when `shards` of them hold equal consecutive ranges.
pub fn shard_of_slot(slot: u16, shards: usize) -> usize {
    usize::from(slot) * shards / usize::from(SLOTS)
}

fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr(b'{', key)? + 1..];
    Some(&rest[..memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_match_redis() {
        let observed = [
            ("123456789", 12739),
            ("foo", 12182),
            ("foo{bar}{zap}", 5061),
            ("foo{{bar}}zap", 4015),
            ("foo{}{bar}", 8363),
        ];
        for (key, slot) in observed {
            assert_eq!(key_slot(key.as_bytes()), slot, "{key}");
        }
    }

    #[test]
    fn shards_split_the_slots_evenly() {
        let owned = |shard| (0..SLOTS).filter(|&slot| shard_of_slot(slot, 3) == shard).count();
        assert_eq!([0, 1, 2].map(owned), [5462, 5461, 5461]);
    }
}
