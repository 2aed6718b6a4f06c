//! Drives the built programs from outside, as a user and the agents do. One binary, so that it links once.

mod agents;
mod audit;
mod away;
mod confine;
mod day;
mod faults;
mod gate;
mod hosts;
mod http;
mod install;
mod main_job;
mod model;
mod multiplexer;
mod outside;
mod rules;
mod support;
mod tasks;
mod undo;
