//! The memory and processor time of processes: exact from `/proc`, and coarser from `ps` on macOS.

#[derive(Clone, Copy)]
pub enum Memory {
    /// What is not mapped from files, and so cannot be dropped.
    Private,
    /// The proportional set, which adds the program's own code, and counts shared pages once.
    Proportional,
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use super::Memory;

    pub fn kilobytes(pid: i32, memory: Memory) -> Option<f64> {
        let label = match memory {
            Memory::Private => "Pss_Anon:",
            Memory::Proportional => "Pss:",
        };
        let totals = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        totals.lines().find_map(|line| line.strip_prefix(label))?.trim_end_matches("kB").trim().parse().ok()
    }

    pub fn processor_ms(pid: i32) -> Option<f64> {
        let nanoseconds = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
        };
        Some(fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().filter_map(nanoseconds).sum::<f64>() / 1e6)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::process::Command;

    fn column(pid: i32, name: &str) -> Option<String> {
        let listing = Command::new("ps").args(["-o", name, "-p", &pid.to_string()]).output().ok()?;
        Some(String::from_utf8_lossy(&listing.stdout).trim().into())
    }

    /// `ps` knows only the resident size, which stands in for both kinds.
    pub fn kilobytes(pid: i32, _: super::Memory) -> Option<f64> {
        column(pid, "rss=")?.parse().ok()
    }

    pub fn processor_ms(pid: i32) -> Option<f64> {
        column(pid, "time=")?.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()? * 1e3))
    }
}

pub fn megabytes(pids: &[i32], memory: Memory) -> f64 {
    pids.iter().filter_map(|&pid| system::kilobytes(pid, memory)).sum::<f64>() / 1024.0
}

pub fn processor_ms(pids: &[i32]) -> f64 {
    pids.iter().filter_map(|&pid| system::processor_ms(pid)).sum()
}
