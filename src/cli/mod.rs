//! The `registrar` command: its arguments and what it prints.

mod args;
mod commands;
mod context;
mod local;
mod progress;
mod screen;
mod view;

use std::process::ExitCode;

use clap::Parser;

use self::{args::Arguments, screen::Screen};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean = 0,
    /// Something was held or has drifted.
    Attention = 1,
    /// The command could not run, or could not finish.
    Failed = 2,
}

impl Exit {
    fn of(needs_attention: bool, failed: bool) -> Self {
        match (failed, needs_attention) {
            (true, _) => Self::Failed,
            (false, true) => Self::Attention,
            (false, false) => Self::Clean,
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let mut screen = Screen::new(common.json);
    let result = crate::runtime::start().map_err(anyhow::Error::from).and_then(|runtime| {
        let result = runtime.block_on(commands::run(command, common, &mut screen));
        // A listing that runs ahead of a finished command is not worth waiting for.
        runtime.shutdown_background();
        result
    });
    let exit = result.and_then(|exit| screen.flush().map(|()| exit)).unwrap_or_else(|error| {
        screen.error(&error);
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
