//! The genetic search of Pryimak et al. (2021): crossover on the worst gene, mutation of the two
//! worst genes, and five statistical tests as fitness. The sizes are ours, and part of the format.

use std::array;

use super::statistics::{Bits, Statistics};
use super::tagged;

const POPULATION: usize = 16;
const GENERATIONS: u8 = 16;
const GENES: usize = 8;
const GENE_BITS: u32 = 16;

/// How a search went.
pub struct Evolution {
    pub(super) winner: u128,
    /// The best fitness in the first population, then after each generation.
    pub fitness: Vec<i64>,
    /// The winner's tests.
    pub statistics: Statistics,
}

#[derive(Clone, Copy)]
struct Chromosome {
    bits: u128,
    statistics: Statistics,
}

impl Chromosome {
    fn new(bits: u128) -> Self {
        Self {
            bits,
            statistics: Statistics::of(Bits {
                value: bits,
                len: 128,
            }),
        }
    }

    fn fitness(&self) -> i64 {
        self.statistics.fitness()
    }
}

/// The bit offset of each gene, worst gene first.
fn genes_by_fitness(bits: u128) -> [u32; GENES] {
    let mut genes: [_; GENES] = array::from_fn(|gene| {
        let offset = gene as u32 * GENE_BITS;
        (
            Statistics::of(Bits {
                value: bits >> offset,
                len: GENE_BITS,
            })
            .fitness(),
            offset,
        )
    });
    genes.sort_unstable();
    genes.map(|(_, offset)| offset)
}

fn breed(parent: u128, mate: u128, mutations: [u8; 2]) -> Chromosome {
    let worst = ((1 << GENE_BITS) - 1) << genes_by_fitness(parent)[0];
    let mut child = parent & !worst | mate & worst;
    for (offset, bit) in genes_by_fitness(child).into_iter().zip(mutations) {
        child ^= 1 << (offset + u32::from(bit) % GENE_BITS);
    }
    Chromosome::new(child)
}

/// Evolves the population that `seed` determines.
pub(super) fn evolve(seed: &[u8]) -> Evolution {
    let draw = |generation: u8, member: usize| tagged("draw", &[seed, &[generation, member as u8]]);
    let best = |population: &[Chromosome; POPULATION]| {
        population.iter().fold(
            population[0],
            |a, &b| if b.fitness() > a.fitness() { b } else { a },
        )
    };

    let mut population = array::from_fn(|member| {
        let bytes = draw(0, member);
        Chromosome::new(u128::from_le_bytes(array::from_fn(|i| bytes[i])))
    });
    let mut fitness = vec![best(&population).fitness()];
    for generation in 1..=GENERATIONS {
        population = array::from_fn(|member| {
            let [mate, first, second, ..] = draw(generation, member);
            let (parent, mate): (Chromosome, _) = (
                population[member],
                population[usize::from(mate) % POPULATION],
            );
            let child = breed(parent.bits, mate.bits, [first, second]);
            if child.fitness() >= parent.fitness() {
                child
            } else {
                parent
            }
        });
        fitness.push(best(&population).fitness());
    }
    let Chromosome { bits, statistics } = best(&population);
    Evolution {
        winner: bits,
        fitness,
        statistics,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitness_never_falls_and_ends_higher() {
        for seed in 0..50 {
            let fitness = evolve(&[seed]).fitness;
            assert!(fitness.is_sorted(), "{fitness:?}");
            assert!(fitness.last() > fitness.first(), "{fitness:?}");
        }
    }

    #[test]
    fn winners_pass_all_five_tests() {
        for seed in 0..50 {
            for (name, value, limit) in evolve(&[seed]).statistics.table() {
                assert!(value <= limit, "{name}: {value}");
            }
        }
    }
}
