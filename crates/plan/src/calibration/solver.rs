//! The most probable costs, once the simulator has been linearised around a position.

use super::matrix::{Matrix, add_scaled, dot, inverse, times};
use super::probe::Misfit;

/// Huber's loss: a figure further off than this pulls no harder, so an odd one moves little.
const OUTLYING: f64 = 1.3;

/// A normal distribution over positions.
pub(super) struct Prior {
    pub centre: Vec<f64>,
    /// The inverse of its covariance.
    pub precision: Matrix,
}

pub(super) struct Linearised<'a> {
    pub prior: &'a Prior,
    pub position: &'a [f64],
    pub misfits: Vec<&'a Misfit>,
}

impl Linearised<'_> {
    /// The move to the most probable position, damped until no cost moves further than `reach`.
    pub fn step(&self, reach: f64) -> Vec<f64> {
        let dampings = std::iter::successors(Some(1.0), |damping| Some(damping * 2.0));
        let mut steps = dampings.map(|damping| self.damped_step(damping - 1.0));
        steps.find(|step| !step.iter().any(|change| change.abs() > reach)).unwrap_or_default()
    }

    /// The standard deviation that is left in each cost's logarithm.
    pub fn uncertainties(&self) -> Vec<f64> {
        let (curvature, _) = self.normal_equations(&vec![0.0; self.position.len()]);
        inverse(curvature).iter().enumerate().map(|(index, row)| row[index].sqrt()).collect()
    }

    /// Weights depend on the distances that are left, so the two are found in turn.
    fn damped_step(&self, damping: f64) -> Vec<f64> {
        (0..4).fold(vec![0.0; self.position.len()], |step, _| {
            let (mut curvature, pull) = self.normal_equations(&step);
            for (row, prior) in curvature.iter_mut().zip(&self.prior.precision) {
                add_scaled(row, damping, prior);
            }
            times(&inverse(curvature), &pull)
        })
    }

    fn normal_equations(&self, step: &[f64]) -> (Matrix, Vec<f64>) {
        let mut curvature = self.prior.precision.clone();
        let mut to_centre = self.prior.centre.clone();
        add_scaled(&mut to_centre, -1.0, self.position);
        let mut pull = times(&curvature, &to_centre);
        for Misfit { distance, slopes } in &self.misfits {
            let weight = (OUTLYING / (distance + dot(slopes, step)).abs()).min(1.0);
            add_scaled(&mut pull, -weight * distance, slopes);
            for (row, slope) in curvature.iter_mut().zip(slopes) {
                add_scaled(row, weight * slope, slopes);
            }
        }
        (curvature, pull)
    }
}
