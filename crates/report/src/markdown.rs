//! The README.md that a git host shows.

use crate::index::{SIGNATURE, Section};
use crate::{Code, Report, Table};

pub fn report(report: &Report, chart_files: &[String]) -> String {
    let mut blocks = vec![format!("# {}", text(&report.title))];
    blocks.push(format!("**{}**", text(&report.answer)));
    blocks.push(text(&report.about));
    blocks.push(list(&report.findings));
    blocks.extend(report.warnings.iter().map(|warning| format!("> **Note:** {}", text(warning))));
    for code in &report.snippets {
        blocks.extend([format!("## {}", text(&code.title)), fenced(code)]);
    }
    for (chart, file) in report.charts.iter().zip(chart_files) {
        blocks.extend([format!("![{}]({file})", text(&chart.title)), text(&chart.caption)]);
    }
    for each in &report.tables {
        blocks.extend([format!("## {}", text(&each.title)), table(each)]);
    }
    if !report.assumptions.is_empty() {
        blocks.extend(["## Assumptions".into(), list(&report.assumptions)]);
    }
    for code in &report.sources {
        let title = crate::svg::escaped(&code.title);
        blocks
            .push(format!("<details><summary>{title}</summary>\n\n{}\n\n</details>", fenced(code)));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

pub fn index(sections: &[Section]) -> String {
    let mut page = format!("{SIGNATURE}\n\n# Reports\n");
    for section in sections {
        page += &format!("\n## {}\n\n| Report | Answer |\n|---|---|\n", section.heading);
        for (folder, manifest) in &section.reports {
            let (title, answer) = (text(&manifest.title), text(&manifest.answer));
            page += &format!("| [{title}](<{}/README.md>) | {answer} |\n", text(folder));
        }
    }
    page
}

/// One line in which nothing is markup.
fn text(plain: &str) -> String {
    let plain = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut line = String::new();
    let mut previous = ' ';
    for (at, c) in plain.char_indices() {
        let starts_list = match c {
            '-' | '+' => at == 0,
            '.' | ')' => {
                plain[at + 1..].starts_with(' ') && plain[..at].bytes().all(|b| b.is_ascii_digit())
            }
            _ => false,
        };
        let starts_emphasis = c == '_' && !previous.is_alphanumeric();
        if starts_list || starts_emphasis || "\\`*[]<>|&#~$".contains(c) {
            line.push('\\');
        }
        line.push(c);
        previous = c;
    }
    line
}

fn list(items: &[String]) -> String {
    items.iter().map(|item| format!("- {}", text(item))).collect::<Vec<_>>().join("\n")
}

fn fenced(code: &Code) -> String {
    let longest_run = code.text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{}\n{}\n{fence}", code.language, code.text.trim_end())
}

fn table(table: &Table) -> String {
    let row = |cells: &Vec<String>| {
        format!("| {} |", cells.iter().map(|cell| text(cell)).collect::<Vec<_>>().join(" | "))
    };
    let rule = |column| if table.is_numeric(column) { "--:|" } else { "---|" };
    let rules: String = (0..table.header.len()).map(rule).collect();
    let head = [row(&table.header), format!("|{rules}")];
    head.into_iter().chain(table.rows.iter().map(row)).collect::<Vec<_>>().join("\n")
}
