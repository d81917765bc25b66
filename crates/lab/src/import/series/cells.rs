//! Times and rates as dashboards write them.

use resplan_scenario::parse_number;
use resplan_scenario::sheet::Cell;

use crate::import::text::number;

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
/// From 2000 to 2099, as spreadsheets count days.
const SERIAL_DAYS: std::ops::Range<f64> = 36_526.0..73_050.0;

/// A date, a time of day, or seconds or milliseconds since 1970.
pub fn is_instant(text: &str) -> bool {
    let is_dotted =
        matches!(text.split('.').collect::<Vec<_>>()[..], [_, month, _] if month.len() < 3);
    let is_numeric_date = text.starts_with(|c: char| c.is_ascii_digit())
        && (is_dotted || text.matches(['-', '/']).count() >= 2);
    let has_year =
        text.split([' ', ',']).filter_map(number).any(|year| (2e3..2.1e3).contains(&year));
    let is_date = is_numeric_date
        || has_year && MONTHS.split(' ').any(|month| text.to_lowercase().contains(month));
    let is_epoch =
        number(text).is_some_and(|it| (1e9..4e9).contains(&it) || (1e12..4e12).contains(&it));
    is_epoch || is_date || time_of_day(text).is_some()
}

fn time_of_day(text: &str) -> Option<f64> {
    let mut parts = text.split(|c: char| !c.is_ascii_digit() && c != ':');
    let clock =
        parts.find(|part| part.split(':').nth(1).is_some_and(|minutes| minutes.len() == 2))?;
    clock
        .split(':')
        .zip([3_600.0, 60.0, 1.0])
        .map(|(part, scale)| Some(number(part)? * scale))
        .sum()
}

/// The seconds between each time and the next, less any whole days.
pub fn gaps(times: &[&str]) -> Vec<Option<f64>> {
    let is_serial =
        times.iter().all(|time| number(time).is_some_and(|days| SERIAL_DAYS.contains(&days)));
    let seconds = |time: &str| match number(time) {
        Some(days) if is_serial => Some((days * 86_400.0).round()),
        Some(millis @ 1e12..) => Some(millis / 1e3),
        seconds => seconds.or(time_of_day(time)),
    };
    let gap = |pair: &[&str]| {
        let gap = (seconds(pair[1])? - seconds(pair[0])?).rem_euclid(86_400.0);
        // The newest row may come first.
        Some(gap.min(86_400.0 - gap)).filter(|gap| *gap > 0.0)
    };
    times.windows(2).map(gap).collect()
}

/// Reads `1234`, `12.3K` or `1.2 K ops/s`.
pub fn rate(text: &str) -> Option<f64> {
    let text = text.trim_end_matches("/sec").trim_end_matches("/s");
    let units = ["ops", "op", "qps", "rps", "reqps", "req", "cmds", "cmd", "commands", "c"];
    let bare = units.iter().find_map(|unit| text.strip_suffix(unit)).unwrap_or(text);
    parse_number(bare.trim_end()).filter(|rate| *rate >= 0.0 && !text.ends_with('%'))
}

pub fn is_figure(cell: &Cell) -> bool {
    rate(&cell.text.replace([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'], "")).is_some()
        || rate(&cell.text).is_some()
}
