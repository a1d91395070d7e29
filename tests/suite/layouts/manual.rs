//! The manual's examples are run.

use partition_registrar::config::Config;

use super::{keys::placed, repository_file, source};

#[test]
fn toml_examples_are_valid() {
    for page in ["configuration", "layouts", "moving-from-a-crawler"] {
        let text = repository_file(&format!("docs/{page}.md"));
        let examples: Vec<_> = text.split("```").filter_map(|block| block.strip_prefix("toml\n")).collect();
        assert!(!examples.is_empty(), "{page}");
        for example in examples {
            Config::parse(example, None).unwrap_or_else(|error| panic!("{page}: {error}"));
        }
    }
}

#[test]
fn every_key_and_choice_is_documented() {
    let page = repository_file("docs/configuration.md");
    let settings = "x = 1|csv.x = 1|formats = ['x']|on_schema_change = 'x'|on_delete = 'x'".split('|');
    let others = ["x = 1", "athena.x = 1", "[[classifier]]\nx = 1"].map(str::to_owned);
    for toml in settings.map(|setting| source("", setting)).chain(others) {
        let error = Config::parse(&toml, Some("db")).unwrap_err().to_string();
        for choice in error.split_once("expected one of ").unwrap().1.split(", ") {
            assert!(page.contains(choice), "{choice}");
        }
    }
}

#[test]
fn example_keys_go_where_the_tables_say() {
    let page = repository_file("docs/layouts.md");
    let tables = page.split("\n\n").filter(|block| block.contains("| Key | Table | Partition |"));
    let rows: Vec<_> = tables.flat_map(|table| table.lines().skip(2)).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`'])).collect();
        let [_, layout @ .., key, table, partition, _] = cells.as_slice() else { panic!("{row}") };
        let toml: String = layout.iter().map(|layout| source("", &format!("layout = '{layout}'"))).collect();
        let (found, partition) = (placed(&toml, key), partition.replace("none", ""));
        assert!(
            found.starts_with(&format!("{table} /")) && found.ends_with(&format!("[{partition}]")),
            "{row}: {found}"
        );
    }
}
