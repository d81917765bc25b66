//! Workloads, faults and the price of each step, for every driver.
