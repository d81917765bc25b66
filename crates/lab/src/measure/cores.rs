//! Which core each process runs on, and how much of it a thread has used.

use rustix::time::{ClockId, clock_gettime};

/// The cores to divide. With none, the system places everything.
#[derive(Clone, Debug, Default)]
pub(super) struct Cores(Vec<usize>);

/// Lets the thread use all the cores again when it is dropped.
pub(super) struct Pinned(Vec<usize>);

impl Cores {
    pub fn divide() -> Self {
        Self(Some(affinity::allowed()).filter(|cores| cores.len() > 1).unwrap_or_default())
    }

    pub fn are_pinned(&self) -> bool {
        !self.0.is_empty()
    }

    /// The generator has the first core to itself.
    pub fn pin_generator(&self) -> Pinned {
        pin(self.0.get(..1).unwrap_or_default());
        Pinned(self.0.clone())
    }

    /// `count` of the other cores, from the `first`. They are handed out again once they run out.
    pub fn others(&self, first: usize, count: usize) -> Vec<usize> {
        let others = self.0.get(1..).unwrap_or_default();
        others.iter().cycle().skip(first).take(count).copied().collect()
    }

    /// Whether that many processes beside the generator must share cores.
    pub fn are_too_few(&self, processes: usize) -> bool {
        self.are_pinned() && processes >= self.0.len()
    }

    pub fn all(&self) -> Vec<usize> {
        self.0.clone()
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        pin(&self.0);
    }
}

/// Confines this thread, and what it starts from now on. An empty list changes nothing.
pub(super) fn pin(cores: &[usize]) {
    if !cores.is_empty() {
        affinity::confine(cores);
    }
}

#[cfg(target_os = "linux")]
mod affinity {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    pub fn allowed() -> Vec<usize> {
        let allowed = sched_getaffinity(None).unwrap_or_default();
        (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core)).collect()
    }

    pub fn confine(cores: &[usize]) {
        let mut set = CpuSet::new();
        cores.iter().for_each(|core| set.set(*core));
        // A container may forbid it, and the measurement is then only noisier.
        let _ = sched_setaffinity(None, &set);
    }
}

#[cfg(not(target_os = "linux"))]
mod affinity {
    pub fn allowed() -> Vec<usize> {
        Vec::new()
    }

    pub fn confine(_: &[usize]) {}
}

pub(super) fn thread_cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
