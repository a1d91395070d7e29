use partition_registrar::internals::format::LinePattern;

use super::*;

const ALB: &str = r#"https 2025-03-01T10:00:00.1Z app/shop/50dc 203.0.113.9:2817 10.0.0.1:80 0.001 0.002 0.000 200 200 34 366 "GET https://shop.example:443/a b HTTP/1.1" "curl \"8\"" ECDHE-RSA TLSv1.2 arn:tg "Root=1-5" "shop.example" "arn:cert" 1 2025-03-01T09:59:59Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-""#;
const S3: &str = r#"79a5 lake [06/Feb/2025:00:00:38 +0000] 192.0.2.3 - 3E57 REST.GET.OBJECT a.csv "GET /a.csv HTTP/1.1" 304 - - 113 7 - "-" "aws-cli/2" -"#;
const APACHE: &str = r#"203.0.113.9 - al [10/Oct/2025:13:55:36 -0700] "GET /a.gif HTTP/1.0" 200 2326"#;

/// The values that the pattern gives an engine for these columns of the file's last line.
fn extract(text: &str, columns: &str) -> String {
    let shape = file("log", text).shape();
    let FileFormat::Log { pattern: LinePattern::Regex(pattern), classification } = &shape.file_format else {
        panic!("{shape:?}")
    };
    assert_eq!(shape.findings, []);
    let captures = regex::Regex::new(&format!("^(?:{pattern})$"))
        .unwrap()
        .captures(text.lines().last().unwrap())
        .unwrap();
    let value = |name| {
        let group = shape.fields.iter().position(|field| field.name == name).unwrap() + 1;
        captures.get(group).map_or("NULL", |value| value.as_str())
    };
    format!("{classification}: {}", columns.split(' ').map(value).collect::<Vec<_>>().join("|"))
}

#[test]
fn alb_lines_may_grow() {
    let columns =
        "client_port request_url user_agent classification_reason conn_trace_id request_transform_status";
    let start = r#"alb: 2817|https://shop.example:443/a b|curl \"8\"|-"#;
    assert_eq!(extract(ALB, columns), format!("{start}|NULL|NULL"));
    let grown = format!("{ALB}\n{ALB} TID_1\n{ALB} TID_2 \"h\" \"u\" \"ok\" \"new\" 7");
    assert_eq!(extract(&grown, columns), format!("{start}|TID_2|ok"));
    let refused = ALB
        .replace("10.0.0.1:80 0.001", "- -1")
        .replace("GET https://shop.example:443/a b HTTP/1.1", "- - - ");
    assert_eq!(
        extract(&refused, "target_ip request_processing_time request_url trace_id"),
        "alb: NULL|-1|-|Root=1-5"
    );
}

#[test]
fn each_log_gives_its_values() {
    let nlb = "tls 2.0 2025-01-01T02:59:40 net/a/c6 g3 2001:db8::1:51341 10.0.0.1:443 5 - 98 246 - arn - AES tlsv12 - a.example";
    for (text, columns, values) in [
        (
            S3,
            "requestdatetime bytessent objectsize useragent hostid",
            "s3-access: 06/Feb/2025:00:00:38 +0000|-|113|aws-cli/2|NULL",
        ),
        (&S3.replace(r#""GET /a.csv HTTP/1.1" 304"#, "- -"), "request_uri httpstatus", "s3-access: NULL|-"),
        (nlb, "client_ip tls_handshake_time_ms domain_name", "nlb: 2001:db8::1|-|a.example"),
        (APACHE, "auth verb request httpversion bytes", "apache-common: al|GET|/a.gif|1.0|2326"),
        (&APACHE.replace("GET /a.gif HTTP/1.0", "-"), "verb rawrequest", "apache-common: NULL|-"),
        (&format!(r#"{APACHE} "-" "a \"b\" c" 0.2"#), "referrer agent", r#"apache-combined: -|a \"b\" c"#),
        (
            "Mar  7 04:02:16 web1 sshd[42]: Accepted, at last",
            "logsource program pid message",
            "syslog: web1|sshd|42|Accepted, at last",
        ),
        ("2025-03-07T04:02:16.1+01:00 web1 kernel: up", "program pid message", "syslog: kernel|NULL|up"),
        (
            "<34>1 2025-03-07T04:02:16Z web1 su - ID47 [a b=\"c\"] failed",
            "priority structured_data message",
            "syslog: 34|[a b=\"c\"]|failed",
        ),
    ] {
        assert_eq!(extract(text, columns), values);
    }
}

#[test]
fn a_line_that_does_not_match_is_held() {
    assert_eq!(
        file("log", format!("{APACHE}\n\nrestarting\n{APACHE}\n")).codes(),
        "blank-lines@2 unmatched-line@3"
    );
}

#[test]
fn delimited_aws_logs_have_their_documented_types() {
    let cases = [
        (
            "#Version: 1.0\n#Fields: date sc-status cs(Host) time-taken\n2025-01-01\t000\ta.example\t0.001\n",
            r"\t skip=2 | date:string sc-status:bigint cs(Host):string time-taken:double",
        ),
        (
            "account-id srcaddr bytes log-status\n123456789012 - - NODATA\n",
            "space skip=1 | account-id:string srcaddr:string bytes:bigint log-status:string",
        ),
    ];
    assert_all(&cases, |text| file("a.log.gz", gzip(text)).summary());
}

#[test]
fn a_tables_own_pattern_is_verified() {
    let under = |pattern: LinePattern, text: &str| file("log", text).under(ReadHint::Log(pattern)).summary();
    let regex = |pattern: &str| LinePattern::Regex(pattern.to_owned());
    assert_eq!(
        under(regex(r#"(\d++) \"(.*)\""#), "1 \"a\"\n2 \"b\" c\n"),
        "table | :string :string | unmatched-line@2"
    );
    assert_eq!(under(regex(r"(\d+)"), "{\"a\":1}\n"), "Lines | a:Integer");
    assert_eq!(under(regex(r"(\d+)"), "words\n"), "table | :string | unmatched-line@1");
    assert_eq!(under(regex("(a"), "a\n"), "table | unchecked-pattern");
    let grok =
        LinePattern::Grok { pattern: "%{INT:n:int} %{WORD:w}".to_owned(), custom_patterns: String::new() };
    assert_eq!(under(grok, "1 a\n"), "table | n:int w:string");
    let ours = file("log", APACHE).shape();
    let FileFormat::Log { pattern, .. } = ours.file_format.clone() else { panic!() };
    assert_eq!(file("log", APACHE).under(ReadHint::Log(pattern)).shape(), ours);
}

#[test]
fn a_quote_in_the_agent_shifts_no_field() {
    let tail = "s9lz= SigV4 ECDHE AuthHeader lake.s3.amazonaws.com TLSv1.2 - - us-east-1";
    let long = format!(r#"a" {}z"#, "word ".repeat(14));
    for agent in [r#"Mozilla/5.0 (Tablet 10" wide) B/1.0"#, r#"a" b" - - c"#, r#""x""#, &long] {
        let line = S3.replace("aws-cli/2", agent);
        assert_eq!(extract(&line, "useragent versionid hostid"), format!("s3-access: {agent}|-|NULL"));
        assert_eq!(
            extract(&format!("{line} {tail} \"new\" 7"), "useragent versionid sigv sourceregion"),
            format!("s3-access: {agent}|-|SigV4|us-east-1")
        );
        let elb = format!("{ELB} \"{agent}\" DHE-RSA-AES128-SHA TLSv1.2");
        assert_eq!(extract(&elb, "user_agent ssl_protocol"), format!("elb: {agent}|TLSv1.2"));
    }
}

const ELB: &str = r#"2025-05-13T23:39:43.945958Z shop 192.0.2.9:2817 10.0.0.1:80 0.000073 0.001048 0.000057 200 200 0 29 "GET http://shop.example:80/ HTTP/1.1""#;

#[test]
fn load_balancers_give_their_newest_and_oldest_fields() {
    let alb = format!(r#"{ALB} TID_1 "-" "-" "-" 10.0.0.9 - Timeout"#);
    assert_eq!(extract(&alb, "ip_address target_error_code elb_error_code"), "alb: 10.0.0.9|-|Timeout");
    let tcp = r#"2025-05-13T23:39:43.945958Z shop 192.0.2.9:2817 - -1 -1 -1 - - 82 305 "- - - " "-" - -"#;
    assert_eq!(extract(tcp, "request_port backend_ip sent_bytes ssl_cipher"), "elb: 2817|NULL|305|-");
    assert_eq!(extract(ELB, "url user_agent"), "elb: http://shop.example:80/|NULL");
}

#[test]
fn a_time_and_a_message_are_not_cut_at_commas() {
    for time in ["2024-05-01T10:00:00.000Z", "2024-05-01 10:00:00,123", "2024-05-01T10:00:00+02:00"] {
        let message = r#"INFO {"code":200,"msg":"all good"}"#;
        let text = format!("{time} {message}\n").repeat(2);
        assert_eq!(extract(&text, "timestamp message"), format!("cloudwatch-export: {time}|{message}"));
    }
    assert_eq!(file("log", "INFO {\"code\":200,\"n\":1}\n".repeat(3)).summary(), "unknown-format");
    assert_eq!(
        file("a", "2024-05-01T10:00:00.000Z,5,a b\n".repeat(3)).summary(),
        ", | :IsoTimestamp :Integer :Text"
    );

    let trace =
        file("0", "2024-05-01T10:00:00.000Z failed, badly\n  at a\n  at b\n \n2024-05-01T10:00:01.000Z ok\n");
    assert_eq!(trace.codes(), "unmatched-line@2 blank-lines@4");
    assert_eq!(
        trace.copied().unwrap().1,
        ["2024-05-01T10:00:00.000Z|failed, badly\n  at a\n  at b", "2024-05-01T10:00:01.000Z|ok"]
    );
}

#[test]
fn a_table_of_values_between_spaces_keeps_its_files() {
    assert!(matches!(file("log", ALB).under(table(' ', 0, "a b")).shape().file_format, FileFormat::Csv(_)));
}

#[test]
fn a_pattern_that_takes_too_much_work_is_not_checked() {
    let grok = |pattern: &str, line: String, count| {
        file("log", line.repeat(count)).with(&format!("classifier = [{{ name = 'g', grok = '{pattern}' }}]"))
    };
    let greedy = "%{GREEDYDATA:a} %{GREEDYDATA:b} %{GREEDYDATA:c} took %{NUMBER:ms}";
    for words in [100, 1000] {
        let slow = grok(greedy, format!("a b c took 5 {}\n", "word ".repeat(words)), 4000);
        let findings = slow.findings();
        assert_eq!(
            findings.iter().map(|finding| finding.code.to_string()).collect::<Vec<_>>(),
            ["unchecked-pattern"]
        );
        assert!(findings[0].line < Some(50), "{findings:?}");
    }
    let quick = grok(
        "^%{WORD:a} %{GREEDYDATA:c} took %{NUMBER:ms}",
        format!("a took 5 took 5 {}\n", "word ".repeat(300)),
        50,
    );
    assert_eq!(quick.summary(), "g | a:string c:string ms:string");
}

#[test]
fn a_table_with_the_pattern_of_an_earlier_release_keeps_it() {
    let earlier = LinePattern::Regex(include_str!("s3-access-0.1.0.regex").trim_end().to_owned());
    let shape = file("log", S3).under(ReadHint::Log(earlier.clone())).shape();
    let expected = FileFormat::Log { classification: "s3-access".to_owned(), pattern: earlier };
    assert_eq!((codes(&shape.findings).as_str(), shape.file_format), ("outdated-pattern", expected));
}
