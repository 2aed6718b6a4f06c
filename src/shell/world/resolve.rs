//! Follows the links in a path, as the system would for the command.

use super::paths::{names_an_entry, step, without_second_root};
use super::{Place, World, below};
use crate::shell::{Entry, names};

const MAX_LINKS: usize = 40;
/// The links that start with these would be this process's, not the command's.
const PER_PROCESS_PREFIXES: [&str; 3] = ["/proc/", "/dev/std", "/dev/fd"];

/// The real path. If the path lies in `known_folder`, only the rest of it is looked up.
pub fn follow_links(world: &World, path: &str, known_folder: &Place) -> String {
    let mut real = String::new();
    let mut rest = path;
    if let Some(inside) = below(path, &known_folder.written) {
        real.push_str(known_folder.real.trim_end_matches('/'));
        rest = inside;
    }

    // The next name is the last of these.
    let mut ahead: Vec<String> = rest.rsplit('/').map(str::to_owned).collect();
    let mut links_followed = 0;
    while let Some(name) = ahead.pop() {
        step(&mut real, &name);
        let is_per_process = PER_PROCESS_PREFIXES.iter().any(|prefix| real.starts_with(prefix));
        if !names_an_entry(&name) || is_per_process {
            continue;
        }
        let usual = without_second_root(&real);
        if usual.len() < real.len() && usual != "/" {
            real = usual.to_owned();
        }
        if links_followed < MAX_LINKS
            && let Some(Entry::Link(target)) = world.entry(&real)
        {
            links_followed += 1;
            step(&mut real, "..");
            if target.is_absolute() {
                real.clear();
            }
            ahead.extend(names::to_text(&target).rsplit('/').map(str::to_owned));
        }
    }
    if real.is_empty() { "/".into() } else { without_second_root(&real).to_owned() }
}
