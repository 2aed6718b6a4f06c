//! The main job: Claude Code in a pane, its calls through the gate, and a person's answers.

mod commands;
mod conversation;
mod dialogs;
mod doctor;
mod launch_settings;
mod lifecycle;
mod overlay;
mod plans;
