//! The profiles, and the report that judges them on points that their fits never saw.

mod recipes;

use std::fs;
use std::path::Path;

use anyhow::Result;
use recipes::{RECIPES, Route};
use resplan::validation::{self, Set};
use resplan_plan::calibration::calibrate;
use resplan_plan::validation::accuracy;
use resplan_report::{Report, Table, Unit};
use resplan_scenario::{Profile, write_atomically};

use crate::repo;

/// Over loopback TCP: a result, its name, and the most that its median and worst errors should be.
const TARGETS: [(&str, &str, f64, Option<f64>); 4] = [
    ("throughput", "Throughput", 0.05, Some(0.2)),
    ("server.cpu", "Server CPU", 0.05, Some(0.2)),
    ("round_trip_us.mean", "Mean round trip", 0.07, None),
    ("round_trip_us.p99", "p99 round trip", 0.15, None),
];
/// For the median error in throughput over any other route.
const ROUTE_TARGET: f64 = 0.1;

const METHOD: &str = "Each profile is fitted to 12 points over loopback TCP, and judged on the other \
    points of the same interleaved run. A few more points then price the Unix socket, TLS and a \
    proxy's shared links, with every other cost held still. No fit sees a delayed link or private links.";

/// Fit every profile to the committed measurements, and write the validation report
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<()> {
        let report = generate(repo::root())?;
        resplan_report::write_index(&repo::root().join("reports"))?;
        for table in &report.tables[..2] {
            resplan::cli::print_table(&table.header, &table.rows)?;
            println!();
        }
        println!("{}", report.answer);
        Ok(())
    }
}

/// `root` stands for the repository's.
pub fn generate(root: &Path) -> Result<Report> {
    let (mut direct, mut routed, mut sources) = (Vec::new(), Vec::new(), Vec::new());
    for recipe in RECIPES {
        eprintln!("Fitting {}", recipe.profile);
        let data = recipe.load()?;
        let fitted = calibrate(&data.fitted, |_| {}).profile;
        let text = Profile { description: recipe.description(&data), ..fitted }.to_toml();
        let path = root.join(recipe.profile);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        write_atomically(&path, &text)?;
        if !recipe.is_judged {
            continue;
        }
        // As it was written, so that the report holds for the file.
        let profile = Profile::parse(recipe.profile, &text)?;
        direct.push(data.judge(recipe.name.into(), &profile, Route::Direct));
        for (route, name) in &Route::ALL[1..] {
            routed.push(data.judge(format!("{}: {name}", recipe.name), &profile, *route));
        }
        sources.extend(data.sources.into_iter().take(1));
    }
    routed.retain(|set| !set.points.is_empty());

    let mut report = validation::report("How well do the profiles predict?", &direct);
    report.about = METHOD.into();
    let (targets, routes) = (against_targets(&direct), over_other_routes(&routed));
    let missed =
        targets.rows.iter().chain(&routes.rows).flatten().filter(|cell| cell.contains(MISSED));
    report.findings.insert(
        0,
        format!("{} figures miss their targets; the first two tables mark them.", missed.count()),
    );
    report.tables.splice(..0, [targets, routes]);
    report.assumptions.extend(sources);
    report.write(&root.join("reports"), "validation")?;
    Ok(report)
}

const MISSED: &str = "missed";

fn verdict(error: f64, target: f64) -> String {
    let shown = Unit::Share.format(error);
    if error <= target { shown } else { format!("{shown} ({MISSED})") }
}

fn against_targets(sets: &[Set]) -> Table {
    let header = ["Error", "Target"].into_iter().chain(sets.iter().map(|set| set.name.as_str()));
    let mut table = Table::new("Unseen points over loopback TCP", header);
    let all: Vec<_> = sets.iter().map(|set| accuracy(&set.points)).collect();
    for (path, name, median, worst) in TARGETS {
        let mut row =
            |kind: &str, target: f64, error: fn(&resplan_plan::validation::Accuracy) -> f64| {
                let cells = all.iter().map(|errors| verdict(error(&errors[path]), target));
                let names = [format!("{name}, {kind}"), Unit::Share.format(target)];
                table.rows.push(names.into_iter().chain(cells).collect());
            };
        row("median", median, |errors| errors.median);
        worst.inspect(|worst| row("worst", *worst, |errors| errors.worst));
    }
    table
}

fn over_other_routes(sets: &[Set]) -> Table {
    let title = format!(
        "Throughput over other routes; the median's target is {}",
        Unit::Share.format(ROUTE_TARGET)
    );
    let row = |set: &Set| {
        let errors = &accuracy(&set.points)["throughput"];
        let (median, worst) =
            (verdict(errors.median, ROUTE_TARGET), Unit::Share.format(errors.worst));
        vec![set.name.clone(), errors.points.to_string(), median, worst]
    };
    Table {
        rows: sets.iter().map(row).collect(),
        ..Table::new(title, ["Data", "Unseen points", "Median", "Worst"])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Just above today's errors, so that a change that loses accuracy fails. Each row has the
    /// medians of `TARGETS`, the worst throughput, and the worst median over another route.
    const BOUNDS: [([f64; 4], f64, f64); 5] = [
        ([0.035, 0.015, 0.105, 0.1], 0.47, 0.125),
        ([0.035, 0.015, 0.05, 0.085], 0.43, 0.155),
        ([0.04, 0.015, 0.07, 0.07], 0.28, 0.145),
        ([0.045, 0.025, 0.08, 0.1], 0.7, 0.2),
        ([0.055, 0.05, 0.075, 0.115], 0.23, 0.0),
    ];

    #[test]
    fn each_profile_predicts_the_points_that_its_fit_never_saw() {
        let judged: Vec<_> = RECIPES.iter().filter(|recipe| recipe.is_judged).collect();
        assert_eq!(judged.len(), BOUNDS.len());
        for (recipe, (medians, worst, routed)) in judged.into_iter().zip(BOUNDS) {
            let profile = Profile::load(&repo::root().join(recipe.profile)).unwrap();
            let (name, data) = (recipe.name, recipe.load().unwrap());
            let over = |route| accuracy(&data.judge(String::new(), &profile, route).points);
            let errors = over(Route::Direct);
            assert!(errors["throughput"].points >= 30, "{name}");
            assert!(errors["throughput"].worst <= worst, "{name}: {errors:?}");
            for ((path, ..), bound) in TARGETS.into_iter().zip(medians) {
                assert!(errors[path].median <= bound, "{name}, {path}: {:?}", errors[path]);
            }
            for (route, words) in &Route::ALL[1..] {
                let median = over(*route).get("throughput").map_or(0.0, |errors| errors.median);
                assert!(median <= routed, "{name}, {words}: {median}");
            }
        }
    }
}
