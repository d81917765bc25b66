//! The `[plan]` table: what the planner may change, and what it pays for.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PlanSettings {}
