use anyhow::Result;

use crate::{
    cli::{
        Exit,
        args::{Common, Doctor},
        context::{Access, Context},
        screen::{Screen, Tone},
        view::count,
    },
    ops::doctor::{self, Check, Status},
};

pub async fn run(args: Doctor, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options, &args.targets).await?;
    let prefixes = context.prefixes(&args.targets)?;
    let registrar = context.registrar(Access::Read).await?;
    let sdk = if context.is_local() { None } else { Some(context.sdk().await) };
    let checks = doctor::examine(&registrar, &prefixes, sdk).await;

    let with = |status| checks.iter().filter(|check| check.status == status).count() as u64;
    screen.present(&serde_json::json!({ "checks": checks }), |screen| {
        for checks in checks.chunk_by(|a, b| a.subject == b.subject) {
            screen.toned(Tone::Strong, &checks[0].subject);
            checks.iter().for_each(|check| draw(screen, check));
        }
        screen.gap();
        screen.tagged(
            Tone::Strong,
            format!(
                "{}, {}.",
                count(with(Status::Problem), "problem"),
                count(with(Status::Warning), "warning")
            ),
            if sdk.is_some() {
                " These checks used your credentials, not the function's role, and wrote nothing."
            } else {
                ""
            },
        );
    })?;
    Ok(Exit::of(with(Status::Problem) > 0, false))
}

fn draw(screen: &mut Screen, check: &Check) {
    let tone = match check.status {
        Status::Ok => Tone::Good,
        Status::Warning => Tone::Warning,
        Status::Problem => Tone::Bad,
    };
    screen.tagged(tone, format!("  {:9}", check.status), format!("{}: {}", check.check, check.detail));
    check.fix.iter().for_each(|fix| screen.line(format!("  {:9}Fix: {fix}", "")));
}
