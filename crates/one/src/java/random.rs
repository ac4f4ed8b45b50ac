//! `java.util.Random` and `String.hashCode`.

const MULTIPLIER: u64 = 0x5_DEEC_E66D;

/// Java's 48-bit linear congruential generator.
#[derive(Clone, Debug)]
pub(crate) struct Random(u64);

impl Random {
    pub fn new(seed: i64) -> Self {
        Self(seed as u64 ^ MULTIPLIER)
    }

    fn bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(0xB) % (1 << 48);
        self.0 >> (48 - count)
    }

    /// `nextInt(bound)`. A bound of zero gives zero and draws nothing.
    pub fn below(&mut self, bound: u32) -> u32 {
        let bound = u64::from(bound);
        if bound.count_ones() <= 1 {
            return if bound == 0 { 0 } else { ((bound * self.bits(31)) >> 31) as u32 };
        }
        // Draws from the last, incomplete stretch of `bound` numbers are thrown away.
        let whole = (1 << 31) / bound * bound;
        loop {
            let draw = self.bits(31);
            if draw < whole {
                return (draw % bound) as u32;
            }
        }
    }

    /// `nextDouble()`.
    pub fn fraction(&mut self) -> f64 {
        ((self.bits(26) << 27) + self.bits(27)) as f64 / (1_u64 << 53) as f64
    }
}

pub(crate) fn hash_code(text: &str) -> i32 {
    text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_what_java_draws() {
        let mut random = Random::new(42);
        assert_eq!([10; 5].map(|bound| random.below(bound)), [0, 3, 8, 4, 0]);
        assert_eq!(Random::new(0).fraction(), 0.730_967_787_376_657);
        assert_eq!((hash_code("hello"), hash_code("polygenelubricants")), (99_162_322, i32::MIN));
    }
}
