//! Tells a shift from the noise between trials, by the one-sided Mann-Whitney U test at the 1% level.
//!
//! It goes by rank alone, because latencies are not normal: a mutex's land a whole retry apart.

const LEVEL: f64 = 0.01;
/// The standard normal deviate of that level.
const DEVIATE: f64 = 2.3264;
/// Up to this many trials in all, orderings are counted exactly.
const MOST_COUNTED: usize = 50;

/// `None` if no outcome of so few trials could be significant.
pub fn is_higher(high: &[f64], low: &[f64]) -> Option<bool> {
    // A tie counts against the shift.
    let inversions: usize = high.iter().map(|high| low.iter().filter(|&low| low >= high).count()).sum();
    Some(inversions <= allowed_inversions(high.len(), low.len())?)
}

/// The most pairs that may be in the wrong order, between samples of `n` and of `m`.
pub fn allowed_inversions(n: usize, m: usize) -> Option<usize> {
    if n + m > MOST_COUNTED {
        let pairs = (n * m) as f64;
        let allowed = pairs / 2.0 - DEVIATE * (pairs * (n + m + 1) as f64 / 12.0).sqrt() - 0.5;
        return (allowed >= 0.0).then_some(allowed as usize);
    }
    // How many orderings have each number of inversions: the coefficients of a Gaussian binomial,
    // which is the product of (1 - q^(m+i)) / (1 - q^i) for i from 1 to n.
    let mut orderings = vec![0_i64; n * m + 1];
    orderings[0] = 1;
    for i in 1..=n {
        (m + i..=n * m).rev().for_each(|u| orderings[u] -= orderings[u - m - i]);
        (i..=n * m).for_each(|u| orderings[u] += orderings[u - i]);
    }
    let rare = orderings.iter().sum::<i64>() as f64 * LEVEL;
    let so_far = orderings.iter().scan(0, |sum, count| {
        *sum += count;
        Some(*sum as f64)
    });
    so_far.take_while(|&sum| sum <= rare).count().checked_sub(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By trying every way in which `n` of `n + m` places can be chosen.
    fn by_enumeration(n: u32, m: u32) -> Option<usize> {
        let inversions =
            |places: u32| (0..n + m).filter(|place| places >> place & 1 == 1).sum::<u32>() - n * (n - 1) / 2;
        let all: Vec<u32> = (0..1_u32 << (n + m)).filter(|places| places.count_ones() == n).map(inversions).collect();
        (0..n * m).rposition(|most| all.iter().filter(|&&found| found <= most).count() * 100 <= all.len())
    }

    #[test]
    fn the_critical_values_are_those_of_every_ordering() {
        for (n, m) in (1..=8).flat_map(|n| (1..=8).map(move |m| (n, m))) {
            assert_eq!(allowed_inversions(n as usize, m as usize), by_enumeration(n, m), "{n} and {m}");
        }
        assert_eq!([(4, 4), (4, 5), (5, 5)].map(|(n, m)| allowed_inversions(n, m)), [None, Some(0), Some(1)]);
    }

    #[test]
    fn the_approximation_takes_over_without_a_jump() {
        let [counted, approximated] = [25, 26].map(|m| allowed_inversions(25, m).unwrap() as f64 / f64::from(m as u8));
        assert!((approximated / counted - 1.0).abs() < 0.02, "{counted} then {approximated}");
    }

    #[test]
    fn equal_samples_are_never_higher() {
        assert_eq!(is_higher(&[5.0; 1000], &[5.0; 1000]), Some(false));
        assert_eq!(is_higher(&[6.0; 5], &[5.0; 5]), Some(true));
        assert_eq!(is_higher(&[600.0; 3], &[5.0; 3]), None);
    }
}
