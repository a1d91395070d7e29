//! The patterns and columns of well-known logs.
//!
//! Tables store these patterns, and a table is recognised as ours by its pattern's exact text. They repeat no
//! group, because Java recurses on each repetition and overflows its stack on long lines.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::{format::lines, schema::Type};

/// Its piece of the pattern, and a column for each group: `name`, or `name:type` unless it is a string.
type Field = (&'static str, &'static str);

const WORD: &str = "([^ ]+)";
/// Cannot be the end of a quoted value.
const BARE_WORD: &str = r#"([^ "]+)"#;
const WORD_IN_ANY_QUOTING: &str = r#""?([^ "]+)"?"#;
const UNKNOWN_FIELDS: &str = "(?: .*)?";
const QUOTED: &str = r#""([^"]*)""#;
/// Clients put quotes of their own into these.
const FREE_TEXT: &str = r#"(?:"(.*?)"|-)"#;
const ADDRESS: &str = "(?:([^ ]+):([0-9]+)|-)";
const NUMBER: &str = "(-|-?[0-9.]+)";
const BRACKETED_TIME: &str = r"\[([0-9]+/[^\]]+)\]";

/// The first lines are searched this far for a sign of the log, so that other files compile no pattern.
const GLANCE_LINES: usize = 3;
const GLANCE_BYTES: usize = 256;

#[derive(Debug)]
pub struct Log {
    /// The name of its format.
    pub name: &'static str,
    sign: fn(&str) -> bool,
    required: &'static [&'static [Field]],
    /// Fields that were added over the years. With `Some`, unknown ones may follow them.
    later: Option<&'static [Field]>,
    /// Whether unknown fields may follow only the last known one. Otherwise they could be the rest of a user agent
    /// that was taken to end at a quote inside it.
    has_strict_end: bool,
    /// Whether a line that does not match continues the message before it.
    pub has_multiline_messages: bool,
    pattern: OnceLock<String>,
    regex: OnceLock<Option<Regex>>,
}

impl Log {
    const fn new(
        name: &'static str,
        sign: fn(&str) -> bool,
        required: &'static [&'static [Field]],
        later: Option<&'static [Field]>,
    ) -> Self {
        Self {
            name,
            sign,
            required,
            later,
            has_strict_end: false,
            has_multiline_messages: false,
            pattern: OnceLock::new(),
            regex: OnceLock::new(),
        }
    }

    const fn with_strict_end(mut self) -> Self {
        self.has_strict_end = true;
        self
    }

    const fn with_multiline_messages(mut self) -> Self {
        self.has_multiline_messages = true;
        self
    }

    pub fn could_start(&self, text: &str) -> bool {
        let start = &text[..text.floor_char_boundary(GLANCE_LINES * 4 * GLANCE_BYTES)];
        lines::each(start)
            .take(GLANCE_LINES)
            .any(|line| (self.sign)(&line[..line.floor_char_boundary(GLANCE_BYTES)]))
    }

    pub fn pattern(&self) -> &str {
        self.pattern.get_or_init(|| {
            let required: Vec<_> = self.required.iter().copied().flatten().map(|field| field.0).collect();
            let (inside, after) =
                if self.has_strict_end { (UNKNOWN_FIELDS, "") } else { ("", UNKNOWN_FIELDS) };
            let later = self.later.map(|fields| {
                fields.iter().rfold(inside.to_owned(), |inner, (piece, _)| format!("(?: {piece}{inner})?"))
                    + after
            });
            required.join(" ") + &later.unwrap_or_default()
        })
    }

    pub fn columns(&self) -> impl Iterator<Item = (&'static str, Type)> {
        let fields = self.required.iter().copied().chain(self.later).flatten();
        fields.flat_map(|field| field.1.split(' ')).map(|column| {
            let (name, ty) = column.split_once(':').unwrap_or((column, "string"));
            (name, ty.parse().unwrap_or(Type::String))
        })
    }

    pub fn is_match(&self, line: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(line.as_bytes()))
    }

    /// Matches whole lines. It is compiled on first use, and for bytes, which is quicker.
    pub fn regex(&self) -> Option<&Regex> {
        let build =
            || RegexBuilder::new(&format!("(?s)^(?:{})$", self.pattern())).unicode(false).build().ok();
        self.regex.get_or_init(build).as_ref()
    }
}

pub static LOGS: [Log; 9] = [
    Log::new("alb", is_alb, &[ALB], Some(ALB_LATER)),
    Log::new("nlb", |line| line.starts_with("tls "), &[NLB], Some(NLB_LATER)),
    Log::new("elb", is_elb, &[ELB], None),
    Log::new("s3-access", |line| has_time_at(line, 2), &[S3_ACCESS], Some(S3_ACCESS_LATER)).with_strict_end(),
    Log::new("apache-combined", |line| has_time_at(line, 3), &[APACHE, APACHE_CLIENT], Some(&[])),
    Log::new("apache-common", |line| has_time_at(line, 3), &[APACHE], None),
    Log::new("syslog", |line| line.starts_with('<') && line.contains(">1 "), &[SYSLOG_5424], None),
    Log::new("syslog", is_bsd_syslog, &[SYSLOG_BSD], None),
    Log::new("cloudwatch-export", is_time_and_message, &[TIME_AND_MESSAGE], None).with_multiline_messages(),
];

/// The patterns that tables of earlier releases have. Such a table keeps its pattern until it is redefined.
pub const EARLIER_PATTERNS: [(&str, &str); 2] = [
    (
        "alb",
        r#"([^ ]+) ([^ ]+) ([^ ]+) (?:([^ ]+):([0-9]+)|-) (?:([^ ]+):([0-9]+)|-) (-|-?[0-9.]+) (-|-?[0-9.]+) (-|-?[0-9.]+) (-|-?[0-9.]+) ([^ ]+) (-|-?[0-9.]+) (-|-?[0-9.]+) "([^ ]*) (.*?) ([^ "]*) ?" (?:"(.*?)"|-) ([^ "]+) ([^ "]+) ([^ "]+) "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: ([^ ]+)(?: ([^ ]+)(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)"(?: ([^ ]+)(?: "([^"]*)"(?: "([^"]*)"(?: "([^"]*)")?)?)?)?)?)?)?)?)?)?)?)?)?)?)?(?: .*)?"#,
    ),
    (
        "s3-access",
        r#"([^ ]+) ([^ ]+) \[([0-9]+/[^\]]+)\] ([^ ]+) ([^ ]+) ([^ ]+) ([^ ]+) ([^ ]+) (?:"(.*?)"|-) (-|-?[0-9.]+) ([^ ]+) (-|-?[0-9.]+) (-|-?[0-9.]+) (-|-?[0-9.]+) (-|-?[0-9.]+) (?:"(.*?)"|-) (?:"(.*?)"|-) ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+)(?: ([^ ]+))?)?)?)?)?)?)?)?(?: .*)?"#,
    ),
];

fn is_elb(line: &str) -> bool {
    let mut words = line.split(' ');
    words.next().is_some_and(|time| time.ends_with('Z'))
        && words.nth(1).is_some_and(|client| client.contains(':'))
}

/// CloudWatch Logs exports each event as its time to the millisecond, a space and the message. Other logs of a time
/// and a message are read the same way if the message holds JSON, whose commas could pass for delimiters.
fn is_time_and_message(line: &str) -> bool {
    let is_export = matches!(line.as_bytes().get(19..25), Some([b'.', _, _, _, b'Z', b' ']));
    line.starts_with(|c: char| c.is_ascii_digit()) && (is_export || line.contains(" {\""))
}

fn is_alb(line: &str) -> bool {
    line.split_once(' ')
        .is_some_and(|(kind, _)| ["http", "https", "h2", "grpcs", "ws", "wss"].contains(&kind))
}

fn has_time_at(line: &str, position: usize) -> bool {
    line.split(' ').nth(position).is_some_and(|word| word.starts_with('[') && word.contains('/'))
}

fn is_bsd_syslog(line: &str) -> bool {
    let mut words = line.split_ascii_whitespace();
    let (first, third) = (words.next().unwrap_or_default(), words.nth(1).unwrap_or_default());
    let month = first.rsplit('>').next().unwrap_or_default();
    let has_clock = matches!(third.as_bytes(), [_, _, b':', _, _, b':', _, _]);
    // Applications also start lines with an ISO time, but only rsyslog follows it with a host and `program:`.
    (month.len() == 3 && has_clock) || (first.contains('T') && third.ends_with(':'))
}

const ALB: &[Field] = &[
    (WORD, "type"),
    (WORD, "time"),
    (WORD, "elb"),
    (ADDRESS, "client_ip client_port:int"),
    (ADDRESS, "target_ip target_port:int"),
    (NUMBER, "request_processing_time:double"),
    (NUMBER, "target_processing_time:double"),
    (NUMBER, "response_processing_time:double"),
    (NUMBER, "elb_status_code:int"),
    (WORD, "target_status_code"),
    (NUMBER, "received_bytes:bigint"),
    (NUMBER, "sent_bytes:bigint"),
    (r#""([^ ]*) (.*?) ([^ "]*) ?""#, "request_verb request_url request_proto"),
    (FREE_TEXT, "user_agent"),
    (r#"([^ "]+) ([^ "]+) ([^ "]+)"#, "ssl_cipher ssl_protocol target_group_arn"),
    (QUOTED, "trace_id"),
];

const ALB_LATER: &[Field] = &[
    (QUOTED, "domain_name"),
    (QUOTED, "chosen_cert_arn"),
    (WORD, "matched_rule_priority"),
    (WORD, "request_creation_time"),
    (QUOTED, "actions_executed"),
    (QUOTED, "redirect_url"),
    (QUOTED, "lambda_error_reason"),
    (QUOTED, "target_port_list"),
    (QUOTED, "target_status_code_list"),
    (QUOTED, "classification"),
    (QUOTED, "classification_reason"),
    (WORD, "conn_trace_id"),
    (QUOTED, "transformed_host"),
    (QUOTED, "transformed_uri"),
    (QUOTED, "request_transform_status"),
    (WORD_IN_ANY_QUOTING, "ip_address"),
    (WORD_IN_ANY_QUOTING, "target_error_code"),
    (WORD_IN_ANY_QUOTING, "elb_error_code"),
];

/// The Classic Load Balancer, with the names in Athena's guide.
const ELB: &[Field] = &[
    ("([0-9-]{10}T[0-9:.]+Z)", "timestamp"),
    (WORD, "elb_name"),
    (ADDRESS, "request_ip request_port:int"),
    (ADDRESS, "backend_ip backend_port:int"),
    (NUMBER, "request_processing_time:double"),
    (NUMBER, "backend_processing_time:double"),
    (NUMBER, "client_response_time:double"),
    (NUMBER, "elb_response_code"),
    (NUMBER, "backend_response_code"),
    (NUMBER, "received_bytes:bigint"),
    (NUMBER, "sent_bytes:bigint"),
    (
        // The first logs ended with the request.
        r#""([^ ]*) (.*?) ([^ "]*) ?"(?: "(.*)" ([^ "]+) ([^ "]+))?"#,
        "request_verb url protocol user_agent ssl_cipher ssl_protocol",
    ),
];

const NLB: &[Field] = &[
    (WORD, "type"),
    (WORD, "version"),
    (WORD, "time"),
    (WORD, "elb"),
    (WORD, "listener_id"),
    (ADDRESS, "client_ip client_port:int"),
    (ADDRESS, "target_ip target_port:int"),
    (NUMBER, "tcp_connection_time_ms:double"),
    (NUMBER, "tls_handshake_time_ms:double"),
    (NUMBER, "received_bytes:bigint"),
    (NUMBER, "sent_bytes:bigint"),
    (WORD, "incoming_tls_alert"),
    (WORD, "cert_arn"),
    (WORD, "certificate_serial"),
    (WORD, "tls_cipher_suite"),
    (WORD, "tls_protocol_version"),
    (WORD, "tls_named_group"),
    (WORD, "domain_name"),
];

const NLB_LATER: &[Field] = &[
    (WORD, "alpn_fe_protocol"),
    (WORD, "alpn_be_protocol"),
    (WORD, "alpn_client_preference_list"),
    (WORD, "tls_connection_creation_time"),
];

const S3_ACCESS: &[Field] = &[
    (WORD, "bucketowner"),
    (WORD, "bucket_name"),
    (BRACKETED_TIME, "requestdatetime"),
    (WORD, "remoteip"),
    (WORD, "requester"),
    (WORD, "requestid"),
    (WORD, "operation"),
    (WORD, "key"),
    (FREE_TEXT, "request_uri"),
    (NUMBER, "httpstatus"),
    (WORD, "errorcode"),
    (NUMBER, "bytessent:bigint"),
    (NUMBER, "objectsize:bigint"),
    (NUMBER, "totaltime:bigint"),
    (NUMBER, "turnaroundtime:bigint"),
    (FREE_TEXT, "referrer"),
    (FREE_TEXT, "useragent"),
    (BARE_WORD, "versionid"),
];

const S3_ACCESS_LATER: &[Field] = &[
    (BARE_WORD, "hostid"),
    (r#"(-|Sig[^ "]*)"#, "sigv"),
    (BARE_WORD, "ciphersuite"),
    (BARE_WORD, "authtype"),
    (BARE_WORD, "endpoint"),
    (BARE_WORD, "tlsversion"),
    (BARE_WORD, "accesspointarn"),
    (BARE_WORD, "aclrequired"),
    (BARE_WORD, "sourceregion"),
];

const APACHE: &[Field] = &[
    (WORD, "clientip"),
    (WORD, "ident"),
    (r"([^\[]+)", "auth"),
    (BRACKETED_TIME, "timestamp"),
    (r#""(?:([A-Z]+) ([^ ]+)(?: HTTP/([0-9.]+))?|(.*?))""#, "verb request httpversion rawrequest"),
    (NUMBER, "response:int"),
    (NUMBER, "bytes:bigint"),
];

const APACHE_CLIENT: &[Field] = &[(FREE_TEXT, "referrer"), (r#""(.*?[^\\]|)""#, "agent")];

const SYSLOG_BSD: &[Field] = &[
    (
        "(?:<([0-9]{1,3})>)?([A-Z][a-z]{2} +[0-9]{1,2} [0-9:]{8}|[0-9-]{10}T[0-9:.]+[+-][0-9:]{5})",
        "priority:int timestamp",
    ),
    (WORD, "logsource"),
    (r"(?:([^ :\[]+)(?:\[([0-9]+)\])?: ?)?(.*)", "program pid:bigint message"),
];

const SYSLOG_5424: &[Field] = &[
    ("<([0-9]{1,3})>1", "priority:int"),
    (WORD, "timestamp"),
    (WORD, "logsource"),
    (WORD, "program"),
    (WORD, "procid"),
    (WORD, "msgid"),
    (r"(-|\[.*?[^\\]\])(?: (.*))?", "structured_data message"),
];

const TIME_AND_MESSAGE: &[Field] =
    &[("([0-9-]{10}[T ][0-9:]{8}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?)", "timestamp"), ("(.*)", "message")];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_has_a_column() {
        for log in &LOGS {
            assert_eq!(
                Regex::new(log.pattern()).unwrap().captures_len() - 1,
                log.columns().count(),
                "{}",
                log.name
            );
        }
    }
}
