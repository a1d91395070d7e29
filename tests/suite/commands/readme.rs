//! Runs the documented commands that need no account, in the order in which a reader meets them.

use super::*;

/// The arguments of each command in a shell block that works on the sample lake or a catalog file.
fn local_commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(Path::new(PROJECT).join(page)).unwrap().replace("\\\n", " ");
    let blocks = text.split("```").skip(1).step_by(2);
    let shell = blocks
        .filter(|block| ["sh\n", "shell\n", "bash\n", "console\n"].iter().any(|tag| block.starts_with(tag)));
    let commands = shell.flat_map(str::lines).filter_map(|line| {
        let line = line.trim().trim_start_matches("$ ");
        let by_cargo = line.strip_prefix("cargo run").and_then(|rest| Some(rest.split_once(" -- ")?.1));
        by_cargo.or(line.strip_prefix("registrar "))
    });
    let is_offline = |arguments: &&str| {
        ["sample-lake", "--catalog"].iter().any(|word| arguments.contains(word))
            || arguments.starts_with("explain") && !arguments.contains("--config")
    };
    commands.filter(is_offline).map(str::to_owned).collect()
}

#[cfg(unix)]
#[test]
fn the_documented_local_commands_succeed() {
    for page in ["README.md", "docs/commands.md"] {
        let (desk, commands) = (Desk::with_samples(), local_commands(page));
        assert!(!commands.is_empty(), "{page} has no local command");
        for arguments in commands {
            println!("{page}: registrar {arguments}");
            run(desk.program("/bin/sh").args(["-c", &format!("\"$0\" {arguments}"), &binary()]), 0);
        }
        assert!(desk.aws.take_calls().is_empty(), "{page} reached for AWS");
    }
}
