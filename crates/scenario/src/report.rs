//! The `[report]` table: which question a report answers, and what it plots.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReportSettings {
    /// How many points also run on turmoil, over a short window.
    pub cross_check: u32,
}
