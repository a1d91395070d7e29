//! What has been seen at each position of the records.

use indexmap::IndexMap;
use jiter::{Jiter, Peek};

use super::{
    keys,
    walk::{WalkError, too_deep},
};
use crate::{
    finding::Finding,
    format::{Containers, FileField, FileType, Kind, Values, reading::too_many_fields},
    schema::{MAX_DEPTH, MAX_FIELDS, Type},
};

/// With this many keys, an object that looks like a map stops keeping them apart.
const KEYS_TO_DECIDE: usize = 16;
/// With this many keys, an object is a map whatever they look like, if they hardly ever come back.
const KEYS_THAT_VARY: usize = 500;
/// Bounds the memory of fields that may yet fold into a map's value; the exact count comes at the end.
const MAX_FIELDS_MADE: usize = 10 * MAX_FIELDS;

#[derive(Default)]
pub struct Tree {
    columns: Object,
    context: Context,
}

#[derive(Default)]
struct Context {
    line: Option<u64>,
    fields_made: usize,
}

#[derive(Default)]
struct Node {
    scalars: Values,
    element: Option<Box<Node>>,
    object: Option<Box<Object>>,
    first_container_line: Option<u64>,
}

#[derive(Default)]
struct Object {
    fields: IndexMap<Box<str>, Node, foldhash::fast::RandomState>,
    data_keys: usize,
    /// How many objects were seen, and how many keys in them all.
    seen: usize,
    keys_seen: usize,
    /// Set once the object is known to be a map, and `fields` is then empty.
    map_value: Option<Node>,
}

impl Tree {
    /// Consumes the record that the parser is at.
    pub fn observe(&mut self, jiter: &mut Jiter, line: Option<u64>) -> Result<(), WalkError> {
        self.context.line = line;
        self.columns.read(jiter, &mut self.context, 0)
    }

    pub fn into_fields(self) -> Result<Vec<FileField>, Finding> {
        let mut count = 0;
        let fields = self.columns.into_fields(&mut count);
        if count > MAX_FIELDS { Err(too_many_fields()) } else { Ok(fields) }
    }
}

impl Node {
    fn read(
        &mut self,
        jiter: &mut Jiter,
        peek: Peek,
        context: &mut Context,
        depth: usize,
    ) -> Result<(), WalkError> {
        let line = context.line;
        match peek {
            Peek::Null => jiter.known_null()?,
            Peek::True | Peek::False => {
                let text: &[u8] = if jiter.known_bool(peek)? { b"true" } else { b"false" };
                self.scalars.record(Kind::Boolean, text, line);
            }
            Peek::String => {
                let kind = self.scalars.observe(jiter.known_bytes()?, line);
                self.scalars.in_json_string |=
                    matches!(kind, Kind::Boolean | Kind::Integer | Kind::Fraction | Kind::Digits);
            }
            Peek::Array | Peek::Object if depth >= MAX_DEPTH => return Err(WalkError::Limit(too_deep())),
            Peek::Array => {
                self.first_container_line = self.first_container_line.or(line);
                let element = self.element.get_or_insert_default();
                let mut next = jiter.known_array()?;
                while let Some(peek) = next {
                    element.read(jiter, peek, context, depth + 1)?;
                    next = jiter.array_step()?;
                }
            }
            Peek::Object => {
                self.first_container_line = self.first_container_line.or(line);
                self.object.get_or_insert_default().read(jiter, context, depth + 1)?;
            }
            _ => {
                let number = jiter.known_number_bytes(peek)?;
                if self.scalars.observe_number(number, line) == Kind::Fraction {
                    let has_exponent = number.iter().any(|byte| matches!(byte, b'e' | b'E'));
                    self.scalars.has_exponent |= has_exponent;
                    self.scalars.has_plain_fraction |= !has_exponent;
                }
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        self.scalars.merge(other.scalars);
        self.first_container_line = self.first_container_line.or(other.first_container_line);
        if let Some(element) = other.element {
            self.element.get_or_insert_default().merge(*element);
        }
        if let Some(object) = other.object {
            self.object.get_or_insert_default().merge(*object);
        }
    }

    fn into_type(mut self, count: &mut usize) -> FileType {
        let (has_scalars, has_both) =
            (!self.scalars.examples.is_empty(), self.element.is_some() && self.object.is_some());
        let only_empty_strings = !self.scalars.has_null_marker
            && self.scalars.examples.iter().all(|example| example.kind == Kind::Blank);
        let containers = match (self.element, self.object) {
            (None, None) => return FileType::Text(self.scalars),
            _ if !only_empty_strings => None,
            (Some(element), None) => Some(FileType::Array(Box::new(element.into_type(count)))),
            (Some(element), Some(_)) if !element.is_empty() => None,
            (_, Some(object)) => Some(object.into_type(count)),
        };
        match containers {
            Some(ty) if !has_scalars && !has_both => ty,
            _ => {
                self.scalars.record(Kind::Nested, b"", self.first_container_line);
                self.scalars.containers =
                    containers.map(|ty| Box::new(Containers { ty, has_empty_array: has_both }));
                FileType::Text(self.scalars)
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.scalars.examples.is_empty() && self.element.is_none() && self.object.is_none()
    }
}

impl Object {
    fn read(&mut self, jiter: &mut Jiter, context: &mut Context, depth: usize) -> Result<(), WalkError> {
        self.seen += 1;
        let mut expected = 0;
        let mut next = jiter.known_object()?;
        while let Some(key) = next {
            self.keys_seen += 1;
            // Records nearly always repeat the order of their keys, which saves hashing them.
            let index = match self.fields.get_index(expected) {
                Some((name, _)) if **name == *key => expected,
                _ => self.index_of(key, context, depth)?,
            };
            expected = index + 1;
            let peek = jiter.peek()?;
            match &mut self.map_value {
                Some(value) => value.read(jiter, peek, context, depth)?,
                None => self.fields[index].read(jiter, peek, context, depth)?,
            }
            next = jiter.next_key()?;
        }
        Ok(())
    }

    /// Adds the key if it is new. The index means nothing once the object is a map.
    fn index_of(&mut self, key: &str, context: &mut Context, depth: usize) -> Result<usize, WalkError> {
        if self.map_value.is_some() {
            return Ok(0);
        }
        if let Some(index) = self.fields.get_index_of(key) {
            return Ok(index);
        }
        context.fields_made += 1;
        if context.fields_made > MAX_FIELDS_MADE {
            return Err(WalkError::Limit(too_many_fields()));
        }
        self.data_keys += usize::from(depth > 0 && keys::is_data(key));
        let (index, _) = self.fields.insert_full(key.into(), Node::default());
        if depth > 0 && self.fields.len() >= KEYS_TO_DECIDE && self.is_map() {
            self.fold();
        }
        Ok(index)
    }

    fn is_map(&self) -> bool {
        let keys = self.fields.len();
        // An object has under a tenth of all the keys on average, and a key comes under three times.
        let keys_vary =
            keys >= KEYS_THAT_VARY && self.keys_seen * 10 < keys * self.seen && self.keys_seen < keys * 3;
        self.data_keys * 2 > keys || keys_vary
    }

    fn fold(&mut self) {
        let value = self.map_value.get_or_insert_default();
        for (_, node) in std::mem::take(&mut self.fields) {
            value.merge(node);
        }
    }

    fn merge(&mut self, other: Self) {
        self.seen += other.seen;
        self.keys_seen += other.keys_seen;
        for (key, node) in other.fields {
            self.data_keys += usize::from(!self.fields.contains_key(&key) && keys::is_data(&key));
            self.fields.entry(key).or_default().merge(node);
        }
        if let Some(value) = other.map_value {
            self.map_value.get_or_insert_default().merge(value);
        }
        if self.map_value.is_some() {
            self.fold();
        }
    }

    fn into_type(mut self, count: &mut usize) -> FileType {
        if self.is_map() {
            self.fold();
        }
        match self.map_value.take() {
            Some(value) => {
                FileType::Map(Box::new(FileType::Declared(Type::String)), Box::new(value.into_type(count)))
            }
            None => FileType::Struct(self.into_fields(count)),
        }
    }

    fn into_fields(self, count: &mut usize) -> Vec<FileField> {
        *count += self.fields.len();
        self.fields
            .into_iter()
            .map(|(name, node)| FileField { name: name.into(), ty: node.into_type(count) })
            .collect()
    }
}
