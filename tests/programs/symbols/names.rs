// Generic, inlined and nested functions.
use std::hint::black_box;

mod shapes {
    pub struct Pair<A, B>(pub A, pub B);

    impl<A: Copy, B> Pair<A, B> {
        #[inline(never)]
        pub fn first(&self) -> A {
            std::hint::black_box(self).0
        }
    }

    #[inline(always)]
    pub fn mix(value: u64) -> u64 {
        value.wrapping_mul(2654435761).rotate_left(7) ^ 5
    }
}

#[inline(never)]
fn work(rounds: u64) -> u64 {
    (0..rounds).fold(1, |value, i| shapes::mix(value + i))
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |word| word.parse().unwrap());
    let pair = shapes::Pair(work(rounds), shapes::Pair(Some(1u8), vec![(2i32, "")]));
    black_box(pair.first());
}
