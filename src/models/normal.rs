//! The variates of [`StandardNormal`], with the common case of its ziggurat algorithm inlined.
//!
//! The library's sampler is a call that keeps the generator in memory, which triples the time per point.

use std::convert::Infallible;
use std::sync::LazyLock;

use rand::{Rng, RngExt, TryRng};
use rand_distr::StandardNormal;

use crate::numeric::random::{Stream, stream};

/// The width of each layer of the library's ziggurat, and 0.
pub struct Ziggurat([f64; 257]);

pub static ZIGGURAT: LazyLock<Ziggurat> = LazyLock::new(|| {
    // These bits select the abscissa 2⁻¹⁰ in a layer, which is accepted.
    let probe = |layer: usize| 1024.0 * resume_sampling((1 << 63 | 1 << 53) + layer as u64, stream(0, 0)).0;
    Ziggurat(std::array::from_fn(|layer| if layer < 256 { probe(layer) } else { 0.0 }))
});

impl Ziggurat {
    #[inline(always)]
    pub fn draw_normal(&self, random: &mut Stream) -> f64 {
        let bits = random.next_u64();
        let layer = usize::from(bits as u8);
        let x = (f64::from_bits(2_f64.to_bits() | bits >> 12) - 3.0) * self.0[layer];
        if x.abs() < self.0[layer + 1] {
            return x;
        }
        let (x, advanced) = resume_sampling(bits, random.clone());
        *random = advanced;
        x
    }
}

/// The library's variate, given its first random word, and the stream after it.
#[cold]
#[inline(never)]
fn resume_sampling(bits: u64, rest: Stream) -> (f64, Stream) {
    let mut random = PrefixedStream { first: Some(bits), rest };
    (random.sample(StandardNormal), random.rest)
}

struct PrefixedStream {
    first: Option<u64>,
    rest: Stream,
}

impl TryRng for PrefixedStream {
    type Error = Infallible;

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.first.take().unwrap_or_else(|| self.rest.next_u64()))
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.rest.try_next_u32()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.rest.try_fill_bytes(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variates_equal_those_of_the_library() {
        let [mut inlined, mut library] = [stream(3, 0), stream(3, 0)];
        assert!(
            (0..200_000)
                .all(|_| ZIGGURAT.draw_normal(&mut inlined) == library.sample::<f64, _>(StandardNormal))
        );
    }
}
