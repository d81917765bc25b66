//! Runs a scenario's points for real, with the client machines that the simulation uses.
//!
//! A machine's speed drifts, so each point is measured in many short repetitions, in rounds that
//! visit every point, with a reference load in between.

mod cores;
mod fleet;
mod generator;
mod guard;
mod hops;
mod info;
mod job;
mod provenance;
mod relay;
mod repetition;
mod summary;
mod throwaway;

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cores::Cores;
use fleet::Fleet;
pub use hops::Hop;
use job::Job;
use repetition::Timing;
use resplan_scenario::{CASE, Measurements, Params, ScenarioFile, Transport};
use summary::{Drift, Sample};
use throwaway::Throwaway;

use crate::Target;
use crate::control::runtime;

/// The points that tell a calibration the most, for those who bring no scenario.
pub const CALIBRATION_POINTS: &str = include_str!("../../../../scenarios/calibration/fit.toml");

#[derive(Clone, Debug)]
pub struct Options {
    /// One for each shard. Without any, throwaway servers are started.
    pub targets: Vec<Target>,
    /// The throwaway server's program. Default: redis-server or valkey-server, from PATH.
    pub server: Option<PathBuf>,
    /// A point's `duration` is divided among them, unless it has events.
    pub repetitions: NonZeroU32,
    /// Accepts a target that holds data or serves other clients.
    pub allow_shared: bool,
}

/// What was measured, even if not everything was.
pub struct Outcome {
    /// One for each scenario file. A point that never ran has no row.
    pub files: Vec<Measured>,
    pub end: End,
}

pub struct Measured {
    pub measurements: Measurements,
    /// For each row, the keys that its point sweeps.
    pub swept: Vec<Params>,
    /// For each row, the objectives that its median repetition missed.
    pub slo_missed: Vec<Vec<String>>,
}

impl Measured {
    /// Without its `case` column, the file can be used with any scenario.
    pub fn forget_cases(&mut self) {
        self.measurements.rows.iter_mut().for_each(|row| _ = row.params.shift_remove(CASE));
    }
}

pub enum End {
    Complete,
    Interrupted,
    Failed(anyhow::Error),
}

struct Session<'a> {
    options: &'a Options,
    cores: Cores,
    fleets: Vec<Fleet>,
    jobs: Vec<Job>,
    /// For each job.
    samples: Vec<Vec<Sample>>,
    reference: Option<Job>,
    drift: Drift,
}

/// Measures every point of `files` in one interleaved run, which ends early once `interrupt` is
/// ready. `progress` is given the repetitions done and the number in all.
pub fn measure(
    files: &[ScenarioFile],
    options: &Options,
    interrupt: impl Future<Output = ()>,
    progress: impl FnMut(usize, usize),
) -> Result<Outcome> {
    resplan_net::real::raise_open_file_limit();
    let run = async {
        let mut session = Session::new(options);
        let end = tokio::select! {
            biased;
            () = interrupt => Ok(End::Interrupted),
            ended = session.run(files, progress) => ended.map(|()| End::Complete),
        };
        for fleet in &mut session.fleets {
            fleet.remove_keys().await;
        }
        match end {
            Err(error) if session.samples.iter().all(Vec::is_empty) => Err(error),
            end => Ok(Outcome {
                files: (0..files.len()).map(|file| session.results(file, &files[file])).collect(),
                end: end.unwrap_or_else(End::Failed),
            }),
        }
    };
    runtime()?.block_on(run)
}

impl<'a> Session<'a> {
    fn new(options: &'a Options) -> Self {
        Self {
            options,
            cores: if options.targets.is_empty() { Cores::divide() } else { Cores::default() },
            fleets: Vec::new(),
            jobs: Vec::new(),
            samples: Vec::new(),
            reference: None,
            drift: Drift::default(),
        }
    }

    async fn run(
        &mut self,
        files: &[ScenarioFile],
        mut progress: impl FnMut(usize, usize),
    ) -> Result<()> {
        self.prepare(files).await?;
        let _pinned = self.cores.pin_generator();
        if self.jobs.iter().any(|job| job.is_emulated) {
            let server = &self.fleets[0].targets(Transport::Tcp)?[0];
            let overhead = hops::relay_overhead(server, &self.cores).await?;
            self.fleets.iter_mut().for_each(|fleet| fleet.relay_overhead = overhead);
        }
        let (rounds, count) = (self.options.repetitions.get() as usize, self.jobs.len());
        let mut order: Vec<usize> = (0..count).collect();
        for round in 0..rounds {
            for (place, &index) in order.iter().enumerate() {
                progress(round * count + place, rounds * count);
                self.take_reference().await?;
                let job = &self.jobs[index];
                let timing = Timing::of(&job.scenario, rounds as u64, &self.samples[index]);
                let fleet = &mut self.fleets[job.fleet];
                let sample = repetition::run(job, fleet, &self.cores, timing, round as u64).await;
                self.samples[index].push(sample.with_context(|| job.to_string())?);
            }
            // No point should always follow the same one.
            let scatter = |index: &usize| ((index + 1) * (round + 1)) as u32;
            order.sort_by_key(|index| scatter(index).wrapping_mul(0x9e37_79b9));
        }
        self.take_reference().await
    }

    async fn prepare(&mut self, files: &[ScenarioFile]) -> Result<()> {
        let mut points = Vec::new();
        for (index, file) in files.iter().enumerate() {
            for point in file.points()? {
                job::check(&point.scenario, self.options).with_context(|| file.name.clone())?;
                points.push((index, point));
            }
        }
        let length = |(_, point): &(_, resplan_scenario::SweepPoint)| {
            point.scenario.warmup.0 + point.scenario.duration.0
        };
        let longest = points.iter().map(length).max().unwrap_or(0);
        for (file, point) in points {
            let fleet = match self.fleets.iter().position(|fleet| fleet.suits(&point.scenario)) {
                Some(fleet) => fleet,
                None => {
                    ensure!(
                        self.fleets.len() < fleet::MOST_FLEETS,
                        "the sweep needs more than {} differently configured servers",
                        fleet::MOST_FLEETS
                    );
                    let fleet = Fleet::open(&point.scenario, self.options, &self.cores, longest);
                    self.fleets.push(fleet.await?);
                    self.fleets.len() - 1
                }
            };
            let place = job::Place { file, fleet };
            let job = Job::new(&files[file], point, place, &mut self.fleets[fleet], &self.cores);
            self.jobs.push(job?);
            self.samples.push(Vec::new());
        }
        // The reference runs flat out, which a server that others use should be spared.
        if self.jobs.len() > 1 && self.options.repetitions.get() > 2 && !self.options.allow_shared {
            self.reference = Some(Job::reference(&mut self.fleets[0], &self.cores)?);
        }
        for fleet in &mut self.fleets {
            fleet.store_keys().await?;
        }
        Ok(())
    }

    async fn take_reference(&mut self) -> Result<()> {
        let Some(job) = &self.reference else { return Ok(()) };
        let timing = Timing::of(&job.scenario, 1, &[]);
        let sample = repetition::run(job, &mut self.fleets[0], &self.cores, timing, 0).await;
        self.drift.add(&sample.context("the reference load")?);
        Ok(())
    }

    fn results(&self, index: usize, file: &ScenarioFile) -> Measured {
        let jobs = self.jobs.iter().zip(&self.samples);
        let jobs = jobs.filter(|(job, samples)| job.file == index && !samples.is_empty());
        let levelled: Vec<_> =
            jobs.map(|(job, samples)| (job, self.drift.level(job, samples))).collect();
        let rows = levelled.iter().map(|(job, samples)| summary::row(job, samples)).collect();
        Measured {
            measurements: Measurements {
                name: file.name.clone(),
                provenance: provenance::lines(self, file, &levelled),
                rows,
            },
            swept: levelled.iter().map(|(job, _)| job.swept.clone()).collect(),
            slo_missed: levelled.iter().map(|(_, samples)| summary::slo_missed(samples)).collect(),
        }
    }
}
