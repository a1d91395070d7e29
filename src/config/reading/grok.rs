//! Grok patterns as Glue writes them: `%{PATTERN:field:type}`.
//!
//! The `grok` crate gives the syntax and the named patterns. They are expanded here because its matcher
//! sorts the fields by name, and a table needs them in the order of the line.

use std::collections::HashMap;

use ::grok::parser::{GrokComponent, grok_split};

use super::bounded::{BoundedRegex, TooMuchWork, WorkBudget};
use crate::schema::{MAX_DEPTH, Type};

const MAX_EXPANDED_BYTES: usize = 256 * 1024;
/// Starts the names of the groups that the expansion makes, which end in an index into its fields.
const GROUP_PREFIX: &str = "_field_";

#[derive(Debug)]
pub struct Grok {
    pub pattern: String,
    pub custom_patterns: String,
    pub fields: Vec<GrokField>,
    regex: BoundedRegex,
}

#[derive(Debug)]
pub struct GrokField {
    pub name: String,
    pub ty: Type,
    group: usize,
}

impl Grok {
    pub fn new(pattern: &str, custom_patterns: &str) -> Result<Self, String> {
        let mut expansion = Expansion { definitions: definitions(custom_patterns)?, ..Expansion::default() };
        expansion.expand(pattern, 0)?;
        let regex = BoundedRegex::new(&expansion.regex)
            .map_err(|error| format!("the Grok pattern is not a regular expression: {error}"))?;
        let mut fields: Vec<GrokField> = Vec::new();
        for (group, name) in regex.group_names().enumerate() {
            let Some(name) = name else { continue };
            let made = name.strip_prefix(GROUP_PREFIX).and_then(|index| index.parse::<usize>().ok());
            let (name, ty) =
                made.and_then(|index| expansion.fields.get(index).cloned()).unwrap_or((name, Type::String));
            if fields.iter().all(|field| field.name != name) {
                fields.push(GrokField { name: name.to_owned(), ty, group });
            }
        }
        if fields.is_empty() {
            return Err("the Grok pattern names no field; write %{PATTERN:field}".to_owned());
        }
        Ok(Self { pattern: pattern.to_owned(), custom_patterns: custom_patterns.to_owned(), fields, regex })
    }

    /// Whether the pattern is found in the line, with a value of the right type in each typed field.
    pub fn reads(&self, line: &str, budget: &mut WorkBudget) -> Result<bool, TooMuchWork> {
        if self.fields.iter().all(|field| field.ty == Type::String) {
            return self.regex.is_match(line, budget);
        }
        self.capture(line, budget, &mut Vec::new())
    }

    /// As [`Self::reads`], and adds the value of each field to `values`.
    pub fn capture<'l>(
        &self,
        line: &'l str,
        budget: &mut WorkBudget,
        values: &mut Vec<Option<&'l str>>,
    ) -> Result<bool, TooMuchWork> {
        let Some(captures) = self.regex.captures(line, budget)? else { return Ok(false) };
        Ok(self.fields.iter().all(|field| {
            let value = captures.get(field.group).map(|value| value.as_str());
            values.push(value);
            value.is_none_or(|value| fits(value, &field.ty))
        }))
    }
}

fn fits(text: &str, ty: &Type) -> bool {
    match (ty.integer_range(), ty) {
        _ if text.is_empty() || text == "-" => true,
        (Some(range), _) => text.parse().is_ok_and(|number| range.contains(&number)),
        (_, Type::Float | Type::Double) => text.parse::<f64>().is_ok(),
        _ => true,
    }
}

fn definitions(custom_patterns: &str) -> Result<HashMap<&str, &str>, String> {
    let mut definitions: HashMap<_, _> = ::grok::patterns().iter().copied().collect();
    for line in
        custom_patterns.lines().map(str::trim_start).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let (name, pattern) = line
            .split_once(char::is_whitespace)
            .ok_or_else(|| format!("the custom pattern {line:?} is not a name, a space and a pattern"))?;
        definitions.insert(name, pattern.trim_start());
    }
    Ok(definitions)
}

#[derive(Default)]
struct Expansion<'a> {
    definitions: HashMap<&'a str, &'a str>,
    regex: String,
    fields: Vec<(&'a str, Type)>,
}

impl<'a> Expansion<'a> {
    fn expand(&mut self, pattern: &'a str, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH || self.regex.len() > MAX_EXPANDED_BYTES {
            return Err("a Grok pattern refers to itself, or expands too far".to_owned());
        }
        for component in grok_split(pattern) {
            match component {
                GrokComponent::RegularExpression { string, .. } => self.regex.push_str(string),
                GrokComponent::GrokPattern { name, alias, extract, definition, .. } => {
                    let known = self.definitions.get(name).copied();
                    let inner =
                        Some(definition).filter(|inline| !inline.is_empty()).or(known).ok_or_else(|| {
                            format!("there is no Grok pattern {name}; define it in `custom_patterns`")
                        })?;
                    if alias.is_empty() {
                        self.regex.push_str("(?:");
                    } else {
                        self.regex.push_str(&format!("(?<{GROUP_PREFIX}{}>", self.fields.len()));
                        self.fields.push((alias, field_type(extract)?));
                    }
                    self.expand(inner, depth + 1)?;
                    self.regex.push(')');
                }
                GrokComponent::PatternError(_) => {
                    return Err(format!("{pattern:?} has a `%{{` that is not %{{PATTERN:field:type}}"));
                }
            }
        }
        Ok(())
    }
}

fn field_type(name: &str) -> Result<Type, String> {
    Ok(match name {
        "" | "string" => Type::String,
        "boolean" => Type::Boolean,
        "byte" => Type::TinyInt,
        "short" => Type::SmallInt,
        "int" => Type::Int,
        "long" => Type::BigInt,
        "float" => Type::Float,
        "double" => Type::Double,
        _ => {
            return Err(format!(
                "{name:?} is not a Grok type; use string, boolean, byte, short, int, long, float or double"
            ));
        }
    })
}
