//! A progress bar and Ctrl-C, for commands that take long.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, screen::remark_on_stderr};
use crate::{
    ops::{self, Progress, Scope},
    pipeline::Registrar,
};

const COUNTING: &str = "{spinner} {human_pos} objects in {elapsed}";
const COUNTED: &str = "{bar:30} {human_pos} of {human_len} objects in {elapsed}, {eta} left";
const TICK: Duration = Duration::from_millis(200);

/// The first Ctrl-C lets work in flight finish, and the second does not wait.
pub fn stop_on_ctrl_c() -> Progress {
    let progress = Progress::default();
    let stoppable = progress.clone();
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            stoppable.stop();
            remark_on_stderr("Finishing what is in flight; Ctrl-C again stops at once.");
            if tokio::signal::ctrl_c().await.is_ok() {
                std::process::exit(Exit::Failed as i32);
            }
        }
    });
    progress
}

/// Draws on standard error while `work` runs, if that is a terminal. A second listing finds the total.
pub async fn with_bar<T>(
    registrar: &Registrar,
    scope: &Scope,
    progress: &Progress,
    work: impl Future<Output = T>,
) -> T {
    let bar = ProgressBar::no_length();
    if bar.is_hidden() {
        return work.await;
    }
    let restyle =
        |template| ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
    restyle(COUNTING);
    let mut counting =
        Some(tokio::spawn(ops::count_objects(registrar.services().store.clone(), scope.clone())));
    let mut work = std::pin::pin!(work);
    let result = loop {
        if let Ok(result) = tokio::time::timeout(TICK, &mut work).await {
            break result;
        }
        if let Some(count) = counting.take_if(|count| count.is_finished())
            && let Ok(Ok(total)) = count.await
        {
            bar.set_length(total);
            restyle(COUNTED);
        }
        bar.set_position(progress.done());
        bar.tick();
    };
    counting.inspect(|count| count.abort());
    bar.finish_and_clear();
    result
}
