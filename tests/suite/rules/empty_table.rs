//! A table is deprecated for as long as it has no files.

use partition_registrar::{internals::plan::state::DEPRECATED_SINCE_KEY, model::ObjectEvent};

use super::lake::{Lake, path};

const FILE: &str = r#"{"a":1}"#;

async fn is_deprecated(lake: &Lake) -> bool {
    lake.table("t").await.parameters.contains_key(DEPRECATED_SINCE_KEY)
}

#[tokio::test]
async fn the_last_removal_sets_the_mark_and_the_next_file_clears_it() {
    for [first, last] in [["t/p=1/a.json", "t/p=2/a.json"], ["t/a.json", "t/b.json"]] {
        for settings in ["", r#"on_delete = "delete""#] {
            let lake = Lake::new(settings);
            lake.registers(first, FILE).await;
            lake.registers(last, FILE).await;
            lake.put("t/_SUCCESS", "");
            lake.process([lake.delete(first)]).await;
            assert!(!is_deprecated(&lake).await);
            lake.process([lake.delete(last)]).await;
            assert!(is_deprecated(&lake).await);

            // Repeated and late events prove nothing.
            assert_eq!(lake.process([ObjectEvent::created(path(last), Some(7))]).await.changes, []);
            lake.registers(first, FILE).await;
            lake.process([ObjectEvent::removed(path(first))]).await;
            assert!(!is_deprecated(&lake).await);
        }
    }
}

#[tokio::test]
async fn a_table_that_is_not_ours_to_change_or_ignores_removals_gets_no_mark() {
    for (settings, is_ours) in [(r#"on_delete = "ignore""#, true), ("", false)] {
        let lake = Lake::new(settings);
        lake.registers("t/p=1/a.json", FILE).await;
        if !is_ours {
            lake.disown("t", &[]).await;
        }
        assert_eq!(lake.process([lake.delete("t/p=1/a.json")]).await.changes, []);
    }
}
