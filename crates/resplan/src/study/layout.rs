//! Which swept key runs along the horizontal axis, and which points form each line.

use indexmap::IndexMap;
use resplan_report::{Axis, Unit};
use resplan_scenario::{CASE, Params, Quantity, Question, Scenario, ScenarioFile, SweepPoint};

use super::names::Key;

/// As many lines as one chart can keep apart.
const MOST_LINES: usize = 8;
const MOST_BARS: usize = 16;

pub struct Layout {
    /// Without one, each point is a line of its own, and is drawn as a bar.
    pub x: Option<String>,
    /// The other keys that take several values.
    pub groups: Vec<String>,
    pub lines: Vec<Line>,
    x_unit: Unit,
    case_labels: IndexMap<String, String>,
}

pub struct Line {
    /// Empty for the only line.
    pub label: String,
    /// Its points' places in the sweep, in order of x.
    pub points: Vec<usize>,
}

impl Layout {
    pub fn new(file: &ScenarioFile, sweep: &[SweepPoint]) -> Self {
        let x = choose_x(file, sweep);
        let varied = file.axes().iter().filter(|(_, values)| values.len() > 1).map(|(key, _)| key);
        let cases = file.axes().get(CASE).into_iter().flatten().filter_map(|name| name.as_str());
        let units = x.iter().flat_map(|x| {
            sweep.iter().filter_map(move |point| Key(x).number(&point.params[x], &point.scenario))
        });
        let mut layout = Self {
            groups: varied.filter(|&key| Some(key) != x.as_ref()).cloned().collect(),
            lines: Vec::new(),
            x_unit: units
                .map(|(_, unit)| unit)
                .find(|&unit| unit != Unit::Count)
                .unwrap_or_default(),
            case_labels: cases.map(|name| (name.into(), file.case_label(name).into())).collect(),
            x,
        };

        let mut lines: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (index, point) in sweep.iter().enumerate() {
            let values: Vec<_> = layout.groups.iter().map(|key| &point.params[key]).collect();
            lines.entry((values, layout.x.is_none().then_some(index))).or_default().push(index);
        }
        let x = |&index: &usize| layout.x_of(&sweep[index].params, &sweep[index].scenario);
        let line = |mut points: Vec<usize>| {
            points.sort_by(|a, b| x(a).total_cmp(&x(b)));
            let first = &sweep[points[0]];
            Line { label: layout.describe(&layout.groups, &first.params, &first.scenario), points }
        };
        layout.lines = lines.into_values().map(line).collect();
        layout
    }

    /// NaN without a horizontal axis.
    pub fn x_of(&self, params: &Params, scenario: &Scenario) -> f64 {
        let number = self.x.as_ref().and_then(|x| Key(x).number(params.get(x)?, scenario));
        number.map_or(f64::NAN, |(number, _)| number)
    }

    pub fn x_axis(&self) -> Option<Axis> {
        let axis = Axis::new(Key(self.x.as_ref()?).title(), self.x_unit);
        Some(if self.x_unit == Unit::Share { axis.linear() } else { axis })
    }

    /// Every key that takes several values.
    pub fn keys(&self) -> Vec<String> {
        self.groups.iter().chain(&self.x).cloned().collect()
    }

    /// The values of some keys, as in `shared links, 50 callers`.
    pub fn describe(&self, keys: &[String], params: &Params, scenario: &Scenario) -> String {
        let phrase = |key: &String| match key.as_str() {
            CASE => Some(self.cell(key, params, scenario)),
            _ => Some(Key(key).phrase(params.get(key)?, scenario)),
        };
        let (case, others): (Vec<_>, Vec<_>) = keys.iter().partition(|&key| key == CASE);
        let phrases = case.into_iter().chain(others).filter_map(phrase);
        phrases.filter(|phrase| !phrase.is_empty()).collect::<Vec<_>>().join(", ")
    }

    pub fn heading(key: &str) -> String {
        if key == CASE { "Case".into() } else { Key(key).title() }
    }

    pub fn cell(&self, key: &str, params: &Params, scenario: &Scenario) -> String {
        let Some(value) = params.get(key) else { return String::new() };
        let label =
            value.as_str().filter(|_| key == CASE).and_then(|name| self.case_labels.get(name));
        label.cloned().unwrap_or_else(|| Key(key).cell(value, scenario))
    }

    /// The lines in equal sets, each few enough for one chart.
    pub fn facets(&self) -> Vec<&[Line]> {
        let count = self.lines.len();
        let even = (MOST_LINES / 2..=MOST_LINES).rev().find(|size| count.is_multiple_of(*size));
        self.lines.chunks(even.filter(|_| count > MOST_LINES).unwrap_or(MOST_LINES)).collect()
    }
}

fn choose_x(file: &ScenarioFile, sweep: &[SweepPoint]) -> Option<String> {
    let mut numeric = file.axes().iter().filter(|(key, values)| {
        *key != CASE && values.len() > 1 && values.iter().all(|value| Quantity::of(value).is_some())
    });
    if let Some(chosen) = &file.report.x {
        return numeric.find(|(key, _)| *key == chosen).map(|(key, _)| key.clone());
    }
    let has_events = sweep.iter().any(|point| !point.scenario.events.is_empty());
    let is_incident = file.report.question.map_or(has_events, |asked| asked == Question::Incident);
    // A few points read better as bars, and a few incidents as timelines.
    let (key, values) = numeric.rev().max_by_key(|(_, values)| values.len())?;
    let is_few = match is_incident {
        true => sweep.len() <= MOST_LINES,
        false => values.len() == 2 && sweep.len() <= MOST_BARS,
    };
    (!is_few).then(|| key.clone())
}
