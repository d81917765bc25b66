//! Reports as they land on disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use resplan_report::*;
use tempfile::tempdir;

/// A report with every kind of chart, in which every string is `text` and every number `values`.
fn report(text: &str, values: [f64; 3]) -> Report {
    let text = || text.to_string();
    let [a, b, c] = values;
    let axis = || Axis::new(text(), Unit::Micros);
    let data = values.map(|y| Datum { x: y, y, interval: a, flag: Some(Flag::Saturated) });
    let lines = Lines {
        series: vec![
            Series::simulated(text(), data),
            Series::measured(text(), data),
            Series::rule(text(), "", data),
        ],
        levels: vec![Level { y: b, label: text() }],
        marks: vec![Mark { x: b, y: c, label: text() }],
        spans: vec![Span { from: a, to: b, label: text() }],
        ..Lines::new(axis(), axis())
    };
    let beside = vec![(Style::Published, c)];
    let bar = Bar { label: text(), values: vec![a, b], interval: a, beside, note: text() };
    let level = Some(Level { y: c, label: text() });
    let bars = Bars { axis: axis(), parts: vec![text(), text()], bars: vec![bar], level };
    let cells = vec![vec![Cell { text: text(), class: text(), good: true, chosen: true }]];
    let heat =
        Heat { x_label: text(), y_label: text(), columns: vec![text()], rows: vec![text()], cells };
    let table = Table { title: text(), header: vec![text()], rows: vec![vec![text()]] };
    Report {
        about: text(),
        findings: vec![text()],
        warnings: vec![text()],
        charts: vec![
            lines.titled(text()).captioned(text()),
            bars.titled(text()),
            heat.titled(text()),
        ],
        tables: vec![table.clone()],
        assumptions: vec![text()],
        result: serde_json::json!({ "points": [{ "timeline": [{ "t_s": 0.5 }], "name": text() }] }),
        csv: table,
        ..Report::new(Kind::Simulation, text(), text())
    }
}

fn plain(text: &str) -> Report {
    report(text, [1.0, 20.0, 300.0])
}

fn files(folder: &Path) -> BTreeMap<String, String> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        Some((entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).ok()?))
    };
    fs::read_dir(folder).unwrap().filter_map(read).collect()
}

#[test]
fn markup_and_formulas_stay_text() {
    let out = tempdir().unwrap();
    plain("=1+1 \"<script>[a](b)|\u{1}").write(out.path(), "r").unwrap();
    write_index(out.path()).unwrap();
    let report = files(&out.path().join("r"));
    assert!(report["result.csv"].lines().all(|line| line.starts_with("\"'=1+1")));
    assert!(report["README.md"].contains(r"\<script\>\[a\](b)\|"));
    for (name, text) in report.iter().chain(&files(out.path())) {
        let is_markup = [".svg", ".html", ".md"].iter().any(|end| name.ends_with(end));
        assert!(!(is_markup && text.contains("<script>")), "{name}");
        assert!(!(name.ends_with(".svg") && text.contains('\u{1}')), "{name}");
    }
}

#[test]
fn code_cannot_close_its_fence() {
    let out = tempdir().unwrap();
    let code = Code { title: "t".into(), language: "toml", text: "```\n<b>".into() };
    Report { sources: vec![code], ..plain("x") }.write(out.path(), "r").unwrap();
    assert!(files(&out.path().join("r"))["README.md"].contains("````toml\n```\n<b>\n````"));
}

#[test]
fn the_result_reads_back_as_it_was_given() {
    let out = tempdir().unwrap();
    let report = plain("a \"name\"");
    report.write(out.path(), "r").unwrap();
    let text = &files(&out.path().join("r"))["result.json"];
    assert_eq!(serde_json::from_str::<serde_json::Value>(text).unwrap(), report.result);
}

#[test]
fn no_name_leaves_the_output_folder_or_takes_the_measurements() {
    let out = tempdir().unwrap();
    for name in ["../up", "/root", "..", ".", "", "a/../../b", "measurements", "Measurements/"] {
        let page = plain("../../x").write(out.path(), name).unwrap().canonicalize().unwrap();
        assert_eq!(page.ancestors().nth(2), out.path().canonicalize().ok().as_deref(), "{name}");
    }
    assert!(!out.path().join("measurements").exists());
}

#[test]
fn a_new_report_drops_its_old_charts_and_keeps_other_files() {
    for notes in [false, true] {
        let out = tempdir().unwrap();
        let folder = out.path().join("r");
        plain("old").write(out.path(), "r").unwrap();
        if notes {
            fs::write(folder.join("notes.svg"), "mine").unwrap();
        }
        plain("new").write(out.path(), "r").unwrap();
        let after = files(&folder);
        assert!(after.contains_key("new.svg") && !after.contains_key("old.svg"));
        assert_eq!(after.contains_key("notes.svg"), notes);
        assert_eq!(fs::read_dir(out.path()).unwrap().count(), 1, "staging is left behind");
    }
}

#[test]
fn somebody_elses_readme_is_never_replaced() {
    let out = tempdir().unwrap();
    fs::create_dir(out.path().join("docs")).unwrap();
    for path in ["README.md", "docs/README.md"] {
        fs::write(out.path().join(path), "mine").unwrap();
    }
    let error = plain("x").write(out.path(), "docs").unwrap_err();
    assert!(format!("{error:#}").contains("README.md is not from an earlier report"));
    write_index(out.path()).unwrap();
    assert_eq!(files(out.path())["README.md"], "mine");
    assert_eq!(Vec::from_iter(files(&out.path().join("docs")).into_values()), ["mine"]);
}

#[test]
fn the_index_lists_every_report_present_by_kind() {
    let out = tempdir().unwrap();
    Report::new(Kind::Plan, "Sized", "Use 12.").write(out.path(), "a").unwrap();
    write_index(out.path()).unwrap();
    Report::new(Kind::Simulation, "Run", "Fast.").write(out.path(), "b").unwrap();
    write_index(out.path()).unwrap();
    let index = &files(out.path())["README.md"];
    let at = |text| index.find(text).unwrap();
    assert!(at("| Fast. |") < at("Capacity plans") && at("Capacity plans") < at("| Use 12. |"));
}

#[test]
fn any_numbers_give_a_drawable_chart() {
    let out = tempdir().unwrap();
    let awkward = [0.0, -5.0, 1e-12, 1e18, f64::NAN, f64::INFINITY];
    for values in awkward.iter().flat_map(|&a| awkward.map(|b| [[a, a, b], [a, b, 1.0]])).flatten()
    {
        report("x", values).write(out.path(), "r").unwrap();
        for (name, text) in files(&out.path().join("r")) {
            let broken = ["NaN", "inf", "width=\"-"].iter().any(|word| text.contains(word));
            assert!(!(name.ends_with(".svg") && broken), "{values:?}: {text}");
        }
    }
}
