//! Faults on request.

use std::time::{Duration, Instant};

use super::{ACCOUNT, Call, Refusal, StandIn, http::Delivery};

#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    Throttle,
    ServerError,
    Deny,
    /// This status and code.
    Refuse(u16, &'static str),
    Delay(Duration),
    /// The call takes effect, and the connection closes before any answer.
    HangUp,
    /// The call takes effect, and the connection closes halfway through the body.
    Cut,
    /// The call takes effect, and no answer comes.
    Stall,
    /// The call takes effect, and the body stops halfway.
    StallBody,
    /// An item of a Glue or SQS batch fails with this code. Chances and times count items.
    ItemError(&'static str),
    /// A key of BatchGetPartition is left unprocessed. Chances and times count keys.
    Unprocessed,
    /// An Athena statement fails with this category (1 system, 2 user) and reason.
    QueryFails(i32, &'static str),
}

/// Applies to every call until it is narrowed.
#[derive(Clone, Debug)]
pub struct Rule {
    trouble: Trouble,
    action: String,
    resource: String,
    chance: f64,
    times: usize,
}

impl Trouble {
    /// For actions that start with this: `glue:GetTable`, `glue:` or nothing.
    pub fn on(self, action: &str) -> Rule {
        Rule {
            trouble: self,
            action: action.to_owned(),
            resource: String::new(),
            chance: 1.0,
            times: usize::MAX,
        }
    }

    pub(super) fn refusal(&self, Call { action, resource, .. }: &Call) -> Option<Refusal> {
        let service = action.split(':').next().unwrap_or_default();
        let (status, code, message) = match (self, service) {
            (Self::Throttle, "s3") => (503, "SlowDown", "Reduce your request rate".to_owned()),
            (Self::Throttle, "sqs") => (403, "RequestThrottled", "Rate exceeded".to_owned()),
            (Self::Throttle, _) => (400, "ThrottlingException", "Rate exceeded".to_owned()),
            (Self::ServerError, "s3" | "sqs") => (500, "InternalError", String::new()),
            (Self::ServerError, _) => (500, "InternalServiceException", String::new()),
            (Self::Deny, "s3" | "sqs") => (403, "AccessDenied", "Access Denied".to_owned()),
            (Self::Deny, _) => {
                let role = format!("arn:aws:sts::{ACCOUNT}:assumed-role/test");
                (
                    400,
                    "AccessDeniedException",
                    format!("User: {role} is not authorized to perform: {action} on {resource}"),
                )
            }
            (&Self::Refuse(status, code), _) => (status, code, String::new()),
            _ => return None,
        };
        Some(Refusal(status, code, message))
    }

    pub(super) fn delivery(&self) -> Delivery {
        match self {
            Self::HangUp => Delivery::Broken { half: false, silent: false },
            Self::Cut => Delivery::Broken { half: true, silent: false },
            Self::Stall => Delivery::Broken { half: false, silent: true },
            Self::StallBody => Delivery::Broken { half: true, silent: true },
            _ => Delivery::Whole,
        }
    }

    fn is_inside_an_answer(&self) -> bool {
        matches!(self, Self::ItemError(_) | Self::Unprocessed | Self::QueryFails(..))
    }
}

impl Rule {
    /// Only for resources that contain this.
    pub fn at(self, resource: &str) -> Self {
        Self { resource: resource.to_owned(), ..self }
    }

    pub fn chance(self, chance: f64) -> Self {
        Self { chance, ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }
}

pub(super) struct Rules {
    rules: Vec<Rule>,
    random: fastrand::Rng,
    rate_limit: Option<RateLimit>,
}

/// A token bucket that holds one second's worth of calls.
struct RateLimit {
    action: String,
    per_second: f64,
    tokens: f64,
    filled: Instant,
    throttled: usize,
}

impl RateLimit {
    fn throttles(&mut self, call: &Call) -> bool {
        if !call.action.starts_with(&self.action) {
            return false;
        }
        let elapsed = std::mem::replace(&mut self.filled, Instant::now()).elapsed();
        self.tokens = self.per_second.min(self.tokens + elapsed.as_secs_f64() * self.per_second);
        let throttles = self.tokens < 1.0;
        if throttles {
            self.throttled += 1;
        } else {
            self.tokens -= 1.0;
        }
        throttles
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self { rules: Vec::new(), random: fastrand::Rng::with_seed(1), rate_limit: None }
    }
}

impl Rules {
    pub fn pick(&mut self, call: &Call) -> Option<Trouble> {
        if self.rate_limit.as_mut().is_some_and(|limit| limit.throttles(call)) {
            return Some(Trouble::Throttle);
        }
        self.dice(call).roll(|trouble| (!trouble.is_inside_an_answer()).then(|| trouble.clone()))
    }

    pub fn dice<'a>(&'a mut self, call: &'a Call) -> Dice<'a> {
        Dice { rules: self, call }
    }
}

/// Decides what goes wrong inside one call.
pub(super) struct Dice<'a> {
    rules: &'a mut Rules,
    call: &'a Call,
}

impl Dice<'_> {
    /// The first rule that `wanted` accepts and that strikes this time.
    pub fn roll<T>(&mut self, wanted: impl Fn(&Trouble) -> Option<T>) -> Option<T> {
        let (Rules { rules, random, .. }, call) = (&mut *self.rules, self.call);
        rules.iter_mut().find_map(|rule| {
            let applies = rule.times > 0
                && call.action.starts_with(&rule.action)
                && call.resource.contains(&rule.resource);
            let found = wanted(&rule.trouble).filter(|_| applies && random.f64() < rule.chance)?;
            rule.times -= 1;
            Some(found)
        })
    }

    pub fn item_error(&mut self) -> Option<&'static str> {
        self.roll(|trouble| if let Trouble::ItemError(code) = trouble { Some(*code) } else { None })
    }

    pub fn denies(&self, action: &str) -> bool {
        self.rules.rules.iter().any(|rule| rule.trouble == Trouble::Deny && rule.action == action)
    }
}

impl StandIn {
    /// Rules are tried in the order in which they were added.
    pub fn inject(&self, rule: Rule) {
        self.state().troubles.rules.push(rule);
    }

    /// Throttles the actions that start with this, once they pass the rate together.
    pub fn limit_rate(&self, action: &str, per_second: f64) {
        let (action, filled) = (action.to_owned(), Instant::now());
        self.state().troubles.rate_limit =
            Some(RateLimit { action, per_second, tokens: per_second, filled, throttled: 0 });
    }

    /// How many calls the rate limit has refused.
    pub fn throttled(&self) -> usize {
        self.state().troubles.rate_limit.as_ref().map_or(0, |limit| limit.throttled)
    }

    pub fn seed(&self, seed: u64) {
        self.state().troubles.random.seed(seed);
    }

    /// Removes every rule.
    pub fn heal(&self) {
        self.state().troubles.rules.clear();
    }
}
