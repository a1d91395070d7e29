use partition_registrar::{
    config::{Config, preset::Preset},
    event::{Disposition, Invocation},
    internals::{
        hive::ddl::add_partitions,
        layout::{Placement, place},
    },
    model::Column,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::{
    ddl::{partition, table},
    events::{batch, contents, event_bridge, notification, sqs},
    parsed, path, repository_file, source,
};

const TEXT: &str = r#"([a-fA-F0-9%+ /=:'"\\`${};#?é漢😀]|%[0-9A-F]{2}){1,12}"#;

fn joined(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces.split('|').collect::<Vec<_>>()), 0..most).prop_map(|all| all.concat())
}

fn keys() -> impl Strategy<Value = String> {
    const PIECES: &str = "/|/|t/|é|=|a=1/|%|%3A|.|_|-|\n|2024|2024/09/05/|10/|AWSLogs/123456789012/|CloudTrail/|\
                          data/BILLING_PERIOD=|metadata/|_delta_log/|manifest|{stream}|f.csv";
    joined(PIECES, 10)
}

fn hive_escaped(value: &str) -> String {
    let escape =
        |c: char| if "\"#%'*/:=?\\{[]^".contains(c) { format!("%{:02X}", c as u8) } else { c.into() };
    value.chars().map(escape).collect()
}

/// Reads one literal as Hive does, and returns it with what follows it.
fn read_literal(text: &str) -> (String, &str) {
    let (mut value, mut chars) = (String::new(), text.strip_prefix('\'').unwrap().chars());
    loop {
        value.push(match chars.next().unwrap() {
            '\'' => return (value, chars.as_str()),
            '\\' => match chars.next().unwrap() {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                first @ '0'..='1' => {
                    let digits: String = [first].into_iter().chain(chars.by_ref().take(2)).collect();
                    u8::from_str_radix(&digits, 8).unwrap().into()
                }
                other => other,
            },
            other => other,
        });
    }
}

fn place_and_fit(config: &Config, key: &str) {
    if let Placement::Data(route) = place(config, &path(key)) {
        assert!(
            key.starts_with(&route.partition_ref.location.key)
                && route.partition_ref.location.below(&route.root).is_some()
        );
        assert_eq!(route.fit(&path(key), &route.root, &route.keys).as_ref(), Ok(&route.partition_ref));
        assert!(route.names().take(5).all(|name| !name.is_empty()));
        let keys = [Column::new("a", "int"), Column::new("year", "date")];
        for root in std::iter::successors(Some(route.root.clone()), |root| root.parent()) {
            assert_eq!(
                route.fit(&path(key), &root, &keys).map_or(2, |partition_ref| partition_ref.values.len()),
                2
            );
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_route_gives_back_the_key(key in TEXT) {
        let form = utf8_percent_encode(&key, NON_ALPHANUMERIC).to_string().replace("%20", "+");
        let events = [notification(&form), batch(&form), event_bridge("Object Created", &key)];
        for payload in events.iter().flat_map(|event| [event.clone(), sqs(std::slice::from_ref(event))]) {
            prop_assert_eq!(contents(&payload.to_string()), format!("Created {key}"));
        }
    }

    #[test]
    fn every_writers_escaping_gives_back_the_value(value in TEXT) {
        for written in [hive_escaped(&value), utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string()] {
            let location = format!("t/p={written}/");
            let Placement::Data(route) = place(&parsed(""), &path(&format!("{location}f"))) else { panic!("{location}") };
            prop_assert_eq!((route.partition_ref.values, route.partition_ref.location.key), (vec![value.clone()], location));
        }
    }

    #[test]
    fn no_text_leaves_its_literal(value in prop_oneof![TEXT, "(?s).{0,12}"], location in TEXT) {
        let (statement, _) = add_partitions(&table(), &[partition(&value, &location)]).remove(0);
        prop_assert!(!statement.contains("${"), "{}", statement);
        let (read, rest) = read_literal(statement.split_once("`date` = ").unwrap().1);
        prop_assert_eq!((read, read_literal(rest.strip_prefix(") LOCATION ").unwrap())), (value, (location, "")));
    }

    #[test]
    fn any_key_is_placed_consistently_under_any_preset(key in keys()) {
        place_and_fit(&parsed(""), &key);
        for preset in Preset::all() {
            for root in ["", "; table = 't'", "; table_level = 2"] {
                place_and_fit(&parsed(&source("", &format!("preset = '{}'{root}", preset.name))), &key);
            }
        }
    }

    #[test]
    fn any_layout_or_glob_is_refused_or_works(
        text in joined("/|/|{a}|{a}|{year:4}|{table}|{b/b}|*|é|-|a=|{|}|[|]|\\|?|,", 6),
        keys in prop::collection::vec(keys(), 8),
    ) {
        for setting in [format!("layout = '{text}'"), format!("exclude = ['{text}']")] {
            match Config::parse(&source("", &setting), Some("db")) {
                Ok(config) => keys.iter().for_each(|key| place_and_fit(&config, key)),
                Err(error) => prop_assert!(error.to_string().contains("line 3") && !error.to_string().contains("regex"), "{}", error),
            }
        }
    }

    #[test]
    fn a_damaged_event_still_gets_an_answer(
        name in select(vec!["s3-put", "sqs-sns", "sqs-eventbridge", "batch-operations-1"]),
        at in 0..1200usize, cut in 0..9usize, added in r#"[\[\]{}",:\\0]{0,2}"#,
    ) {
        let mut payload = repository_file(&format!("events/{name}.json"));
        let at = at % payload.len();
        payload.replace_range(at..payload.len().min(at + cut), &added);
        let invocation = Invocation::parse(&payload);
        prop_assert!(!invocation.messages.is_empty());
        prop_assert!(invocation.reply(&vec![Disposition::Done; invocation.messages.len()]).is_ok());
    }
}
