//! What a user describes: scenarios, sweeps, cost profiles and measurements.
