//! A point's results by their paths.

use crate::Point;

/// Looks up results by the paths that measurement files and reports use.
pub struct Figures(serde_json::Value);

impl Figures {
    pub fn of(point: &Point) -> Self {
        let mut point = point.clone();
        // No path leads into a timeline, which is most of a point.
        point.calls.timeline.clear();
        point.services.values_mut().for_each(|service| service.timeline.clear());
        Self(serde_json::json!(point))
    }

    /// `None` if the point has no such figure, as for `proxy.cpu` without a proxy.
    pub fn get(&self, path: &str) -> Option<f64> {
        path.split('.').try_fold(&self.0, |table, name| table.get(name))?.as_f64()
    }
}
