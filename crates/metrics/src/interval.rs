//! Confidence intervals by Student's t.

/// Two-sided 95% points for 1 to 9 degrees of freedom.
const STUDENT_T: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];

/// The half-width of the 95% interval for the mean of independent `samples`; zero for fewer than two.
pub fn half_width(samples: &[f64]) -> f64 {
    if samples.len() < 2 {
        return 0.0;
    }
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let variance = samples.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0);
    let t = STUDENT_T.get(samples.len() - 2).copied().unwrap_or(1.96 + 2.6 / (count - 1.0));
    t * (variance / count).sqrt()
}

#[test]
fn matches_a_worked_example() {
    // Standard deviation 1.5811, t = 2.776.
    assert!((half_width(&[1.0, 2.0, 3.0, 4.0, 5.0]) - 1.963).abs() < 0.001);
}
