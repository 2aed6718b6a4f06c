//! Decides which git folders a call may write. Their settings and hooks stay read-only.

use std::fs;
use std::path::{Path, PathBuf};

use crate::call::{Access, Walls};
use crate::confine::inventory::Inventory;
use crate::confine::places::real;
use crate::confine::planted::guarded_in;
use crate::confine::policy::{Exposure, Policy};
use crate::project::git_folders;

/// The git folders of the checkout and of the repositories inside it, if this call may write them. Outer ones come first.
pub fn writable_git_folders(walls: &Walls, inventory: &Inventory) -> Vec<PathBuf> {
    if walls.access != Access::WorkWithGit {
        return Vec::new();
    }
    let own_folders = folders_of_project(walls);
    // Any file can point at a folder, so a submodule's must also look like one.
    let is_submodules = |folder: &Path| {
        let lies_among_modules = own_folders.iter().any(|own| folder.starts_with(own.join("modules")));
        lies_among_modules && folder.join("HEAD").is_file() && folder.join("objects").is_dir()
    };
    let is_nested_checkouts = |folder: &Path| {
        let is_among_settings = inventory.settings.iter().any(|setting| folder.starts_with(setting));
        folder.ends_with(".git") && folder.starts_with(&walls.project.worktree) && !is_among_settings
    };
    let inner = inventory.git_folders.iter().filter(|folder| is_submodules(folder) || is_nested_checkouts(folder));
    let mut folders: Vec<_> = own_folders.iter().chain(inner).cloned().collect();
    folders.sort();
    folders.dedup();
    folders
}

/// The shared git folder and the checkout's own, unless they belong to another project.
fn folders_of_project(walls: &Walls) -> Vec<PathBuf> {
    let project = &walls.project;
    let Ok((own, common)) = git_folders(&project.worktree) else { return Vec::new() };
    // The checkout may itself be a submodule, whose git folder lies in that of a checkout above it.
    let is_submodule = project.worktree.ancestors().any(|above| common.starts_with(above.join(".git/modules")));
    let is_the_projects = common.starts_with(&project.root) || is_submodule;
    if is_the_projects && common.is_dir() { vec![common, own] } else { Vec::new() }
}

pub fn place(policy: &mut Policy, walls: &Walls, inventory: &Inventory) {
    let own_folders = git_folders(&walls.project.worktree).ok();
    if let Some((own, common)) = &own_folders {
        policy.show_all([common, own]);
    }
    for folder in &inventory.git_folders {
        policy.protect(folder);
    }
    for folder in writable_git_folders(walls, inventory) {
        // Otherwise a call could make one with hooks in it, and the next commit outside would run them at once.
        if folder.join("objects").is_dir() {
            _ = fs::create_dir(folder.join("hooks"));
        }
        policy.set(&folder, Exposure::Writable);
        for entry in guarded_in(&folder) {
            policy.protect(&entry);
        }
    }
    // Git LFS stores a copy of each large file that it merely compares.
    if let Some((_, common)) = own_folders.filter(|_| walls.access == Access::Work) {
        let large_files = common.join("lfs");
        if large_files.is_dir() && real(&large_files) == large_files {
            policy.set(&large_files, Exposure::Writable);
        }
    }
}
