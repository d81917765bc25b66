//! Each format, from small files written for these tests. Whatever is private in them says `secret`.

mod benchmarks;
mod series;
mod server;

use resplan_lab::import::{Basis, Import, Input, Options};
use resplan_scenario::{MAIN, Scenario};
use serde_json::Value;

fn try_import(texts: &[&str], options: &Options) -> anyhow::Result<Import> {
    let input = |(index, text): (usize, &&str)| Input {
        name: format!("file{index}"),
        text: text.to_string(),
    };
    let import = Import::read(texts.iter().enumerate().map(input).collect(), &[], options)?;
    let scenario = import.to_scenario(None);
    assert!(scenario.parse::<Scenario>()?.services[MAIN].slo.is_some());
    let csv =
        import.to_measurements().map(|measurements| measurements.to_csv()).unwrap_or_default();
    let everything = format!("{}{scenario}{csv}", serde_json::to_string(&import)?);
    assert!(
        !everything.to_lowercase().contains("secret") && !everything.contains("10.0.0."),
        "{everything}"
    );
    Ok(import)
}

fn import(texts: &[&str]) -> Import {
    try_import(texts, &Options::default()).unwrap()
}

fn setting(sets: &[&str]) -> Options {
    Options { sets: sets.iter().map(|set| set.to_string()).collect(), ..Options::default() }
}

fn refusal(texts: &[&str], options: &Options) -> String {
    try_import(texts, options).err().expect("an error").to_string()
}

#[track_caller]
fn assert_setting(import: &Import, key: &str, value: impl Into<Value>, basis: Basis) {
    let fact =
        import.settings.0.get(key).unwrap_or_else(|| panic!("no {key} in {:?}", import.settings));
    assert_eq!((&fact.value, fact.basis), (&value.into(), basis), "{key}");
}

fn fact(import: &Import, name: &str) -> Value {
    import.sources[0].facts.get(name).cloned().unwrap_or_default()
}

fn flags(import: &Import) -> Vec<&str> {
    import.missing.iter().map(|missing| missing.flag.as_str()).collect()
}

fn warns(import: &Import, words: &str) -> bool {
    import.warnings.iter().any(|warning| warning.contains(words))
}

#[test]
fn an_unknown_file_is_refused_without_being_quoted() {
    let options = Options::default();
    let message = refusal(&["requirepass secret\n"], &options);
    assert!(
        message.contains("no format that import knows") && !message.contains("secret"),
        "{message}"
    );
    assert!(
        refusal(&["NOAUTH Authentication required.\n"], &options)
            .contains("holds an error (NOAUTH)")
    );
    assert!(refusal(&["\n"], &options).contains("file0 is empty"));
    assert!(refusal(&["{\"configuration\": {"], &options).contains("not valid JSON"));
}

#[test]
fn each_listed_flag_is_accepted_and_clears_its_entry() {
    let text = "total_commands_processed:9000\nuptime_in_seconds:3\n";
    let first = import(&[text]);
    let sets: Vec<_> =
        flags(&first).iter().map(|flag| flag.strip_prefix("--set ").unwrap()).collect();
    assert!(sets.contains(&"network.rtt=500us"), "{sets:?}");
    assert!(sets.contains(&"plan.growth=1.25"), "{sets:?}");
    let second = try_import(&[text], &setting(&sets)).unwrap();
    assert_eq!(flags(&second), [""; 0]);
    assert_setting(&second, "network.rtt", "500us", Basis::Given);
    assert!(refusal(&[text], &setting(&["network.rtt=2"])).contains("--set:1:13"));
    assert!(refusal(&[text], &setting(&["calls.get.value=2"])).contains("use one of calls.main"));
}
