//! From a scenario file to the [`Scenario`] of each of its points.
//!
//! The file is parsed once into a tree. A point lays its overrides on a copy, fills defaults,
//! decodes it and checks it. Only a fault is traced back to its line.

mod blame;
mod decode;
mod document;
mod event;
mod fault;
mod overrides;
mod settings;
mod source;
mod sweep;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

pub(crate) use decode::{decode, plain_word};
pub(crate) use document::Document;
pub use document::MAIN;
pub(crate) use fault::{Fault, Key, key};
pub(crate) use overrides::{Origin, Override, SERVICE_TABLES, fill};
pub use source::parse_value;
pub(crate) use source::{FORMAT, Source};
pub use sweep::CASE;
use sweep::Sweep;

use crate::error::suggest;
use crate::*;

/// Dotted scenario keys and their values, as the user wrote them.
pub type Params = IndexMap<String, Value>;

/// One combination of the swept values.
#[derive(Clone, Debug, PartialEq)]
pub struct SweepPoint {
    /// In sweep order, with `case` last.
    pub params: Params,
    pub scenario: Scenario,
}

/// A scenario file with its `--set` overrides applied.
///
/// ```
/// let text = "workload.rate = '100k'\nsweep.client.pool.max = [50, 100]";
/// let file = resplan_scenario::ScenarioFile::parse(text, &["network.rtt=1ms".into()])?;
/// assert_eq!(file.points()?.len(), 2);
/// assert_eq!(file.resolve([("server.shards", 4)])?.server.shards, 4);
/// # Ok::<(), resplan_scenario::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScenarioFile {
    /// The file's name without its folder and extension.
    pub name: String,
    pub title: String,
    /// Empty if there is none.
    pub description: String,
    /// The measurement files, as paths that can be opened.
    pub measured: Vec<PathBuf>,
    pub report: ReportSettings,
    pub plan: PlanSettings,
    source: Source,
    /// Without the sweep and the cases.
    tree: Value,
    sets: Vec<Override>,
    sweep: Sweep,
    profile_folder: PathBuf,
    profiles: Arc<Mutex<BTreeMap<String, Profile>>>,
}

impl ScenarioFile {
    /// Reads the file and checks its keys. Each of `sets` is `KEY=VALUE`.
    pub fn load(path: &Path, sets: &[String]) -> Result<Self> {
        Self::new(path, read_text(path, MAX_FILE)?, sets)
    }

    /// The same from text, whose paths are relative to the working folder.
    pub fn parse(text: &str, sets: &[String]) -> Result<Self> {
        Self::new(Path::new("scenario.toml"), text.into(), sets)
    }

    fn new(path: &Path, text: String, sets: &[String]) -> Result<Self> {
        let source = Source { name: path.display().to_string(), text };
        let sets =
            sets.iter().map(|setting| Override::parse(setting)).collect::<Result<Vec<_>>>()?;
        let folder_of = |name: &str| match sets.iter().any(|setting| setting.key == [name]) {
            true => PathBuf::new(),
            false => path.parent().unwrap_or(path).to_owned(),
        };
        let measured_folder = folder_of("measured");
        let mut file = Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            title: String::new(),
            description: String::new(),
            measured: Vec::new(),
            report: ReportSettings::default(),
            plan: PlanSettings::default(),
            tree: source.tree()?,
            source,
            sweep: Sweep::default(),
            profile_folder: folder_of("profile"),
            profiles: Arc::default(),
            sets,
        };
        let document = file.take_tables().map_err(|fault| file.blame(fault, &[]))?;
        file.title = document.title.unwrap_or_else(|| file.name.clone());
        file.description = document.description;
        file.measured = document.measured.iter().map(|path| measured_folder.join(path)).collect();
        (file.report, file.plan) = (document.report, document.plan);
        file.check_vary()?;
        Ok(file)
    }

    /// Applies `--set`, and sets aside what is not part of a point.
    fn take_tables(&mut self) -> Result<Document, Fault> {
        let sets: Vec<_> =
            self.sets.iter().filter(|setting| setting.key != [CASE]).cloned().collect();
        overrides::apply(&mut self.tree, &sets);
        self.sweep = Sweep::take(&mut self.tree, &self.sets)?;
        sweep::flatten_vary(&mut self.tree);
        let mut document = Document::read(self.tree.clone())?;
        limits::check_plan(&document.plan).map_err(|fault| fault.within("plan"))?;
        let is_fixed =
            |dotted: &str| self.sets.iter().any(|setting| setting.displaces(&key(dotted)));
        document.report.x =
            document.report.x.filter(|x| self.sweep.axes.contains_key(x) || !is_fixed(x));
        if let Some(x) = document.report.x.as_ref().filter(|x| !self.sweep.axes.contains_key(*x)) {
            let swept: Vec<_> = self.sweep.axes.keys().collect();
            let help =
                if swept.is_empty() { "add it to [sweep]".into() } else { suggest(x, &swept) };
            return Err(Fault::at(&["report.x"], format!("`{x}` is not swept")).help(help));
        }
        document.plan.vary.retain(|dotted, _| !is_fixed(dotted));
        Ok(document)
    }

    /// Checks the keys of `plan.vary` and the form of their values. Whether a value fits the other
    /// settings is for the planner to find.
    fn check_vary(&self) -> Result<()> {
        for (dotted, vary) in &self.plan.vary {
            for value in vary.extremes() {
                let layer = [self.trace(dotted, value)];
                let mut tree = self.tree.clone();
                overrides::apply(&mut tree, &layer);
                Document::read(tree).map_err(|fault| self.blame(fault, &layer))?;
            }
        }
        Ok(())
    }

    /// The file as it was written.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// The swept keys and their values, with the cases' names as the last axis, `case`.
    pub fn axes(&self) -> &IndexMap<String, Vec<Value>> {
        &self.sweep.axes
    }

    /// A case's `label`, or else its name.
    pub fn case_label<'a>(&'a self, name: &'a str) -> &'a str {
        self.sweep.cases.get(name).and_then(|case| case.label.as_deref()).unwrap_or(name)
    }

    /// What the file or `--set` says for a dotted key, as it was written.
    pub fn written(&self, dotted: &str) -> Option<&Value> {
        key(dotted).iter().try_fold(&self.tree, |table, name| table.get(name))
    }

    /// Every point of the sweep, the last axis changing fastest; one point without a sweep.
    pub fn points(&self) -> Result<Vec<SweepPoint>> {
        let point = |params: Params| {
            let scenario =
                self.resolve(&params).map_err(|error| blame::note_point(error, &params))?;
            Ok(SweepPoint { params, scenario })
        };
        let points =
            self.sweep.combinations().into_iter().map(point).collect::<Result<Vec<_>>>()?;
        limits::check_sweep(points.iter().map(|point| &point.scenario))
            .map_err(|fault| self.blame(fault, &[]))?;
        Ok(points)
    }

    /// The scenario with further overrides, which may name a `case`. The sweep plays no part,
    /// except that a load which is only swept takes its first value.
    pub fn resolve(
        &self,
        overrides: impl IntoIterator<Item = (impl AsRef<str>, impl Serialize)>,
    ) -> Result<Scenario> {
        let traced = overrides
            .into_iter()
            .map(|(dotted, value)| self.trace(dotted.as_ref(), serde_json::json!(value)));
        self.resolve_layer(traced.collect())
    }

    /// The scenario as it stands, without its sweep.
    pub fn base(&self) -> Result<Scenario> {
        self.resolve_layer(Vec::new())
    }

    pub(crate) fn resolve_layer(&self, mut given: Vec<Override>) -> Result<Scenario> {
        let chosen = self.sets.iter().chain(&given).rfind(|setting| setting.key == [CASE]);
        let case = chosen.map_or(Ok(&[][..]), |chosen| self.case(&chosen.value));
        let case = case.map_err(|fault| self.blame(fault, &given))?;
        given.retain(|setting| setting.key != [CASE]);
        let layers = [&self.swept_loads(), case, &given];
        let mut tree = self.tree.clone();
        layers.iter().for_each(|layer| overrides::apply(&mut tree, layer));
        let blame = |fault| self.blame(fault, &layers.concat());

        let document = Document::read(tree).map_err(blame)?;
        let profile =
            self.profile(document.profile.as_deref().unwrap_or(DEFAULT_PROFILE), blame)?;
        let has_services = document.has_services();
        let scenario = document.into_scenario(&self.name, profile).map_err(blame)?;
        limits::check(&scenario, has_services).map_err(blame)?;
        Ok(scenario)
    }

    fn case(&self, name: &Value) -> Result<&[Override], Fault> {
        let name: String = decode(name).map_err(|fault| fault.within(CASE))?;
        let names: Vec<_> = self.sweep.cases.keys().map(String::as_str).collect();
        let help = || {
            if names.is_empty() {
                "add a [cases.NAME] table".into()
            } else {
                suggest(&name, &names)
            }
        };
        let case = self.sweep.cases.get(&name).map(|case| case.overrides.as_slice());
        case.ok_or_else(|| Fault::at(&[CASE], format!("there is no case \"{name}\"")).help(help()))
    }

    fn swept_loads(&self) -> Vec<Override> {
        let is_unloaded = |dotted: &str| {
            let workload = dotted.strip_suffix(".rate").or(dotted.strip_suffix(".callers"));
            workload.is_some_and(|table| {
                ["rate", "callers"]
                    .iter()
                    .all(|load| self.written(&format!("{table}.{load}")).is_none())
            })
        };
        let loads = self.sweep.axes.iter().filter(|(dotted, _)| is_unloaded(dotted));
        loads.map(|(dotted, values)| self.trace(dotted, values[0].clone())).collect()
    }

    fn profile(&self, name: &str, blame: impl Fn(Fault) -> Error) -> Result<Profile> {
        let mut profiles = self.profiles.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !profiles.contains_key(name) {
            let path = self.profile_folder.join(name);
            let profile = match Profile::built_in(name) {
                Some(profile) => profile,
                None if path.exists() => Profile::load(&path)?,
                None => {
                    let cause = format!(
                        "there is no built-in profile \"{name}\", and no file {}",
                        path.display()
                    );
                    return Err(blame(
                        Fault::at(&["profile"], cause)
                            .help(suggest(name, &Profile::built_in_names())),
                    ));
                }
            };
            profiles.insert(name.into(), profile);
        }
        Ok(profiles[name].clone())
    }
}

impl std::str::FromStr for Scenario {
    type Err = Error;

    /// The scenario that the text describes, without its sweep.
    fn from_str(text: &str) -> Result<Self> {
        ScenarioFile::parse(text, &[])?.base()
    }
}
