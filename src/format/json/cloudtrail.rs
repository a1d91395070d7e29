//! CloudTrail log files, which have an input format of their own and fixed columns.

use jiter::{Jiter, JiterError, Peek};

use super::records::{Framed, RecordReader, Records};
use crate::{
    config::reading::Step,
    finding::Code,
    format::{
        FileField, FileFormat, FileType,
        reading::Stop,
        scanner::{Attempt, Input, Layout, Pass, Scanner, Summary, TextFormat, scan_sample},
    },
    schema::{Field, Type},
};

pub static FORMAT: TextFormat = TextFormat::new("cloudtrail", detect);

/// As in Athena's guide. What differs from one API call to the next stays a string of JSON.
const COLUMNS: &str = "struct<eventversion:string,\
    useridentity:struct<type:string,principalid:string,arn:string,accountid:string,invokedby:string,\
        accesskeyid:string,username:string,onbehalfof:struct<userid:string,identitystorearn:string>,\
        sessioncontext:struct<attributes:struct<mfaauthenticated:string,creationdate:string>,\
            sessionissuer:struct<type:string,principalid:string,arn:string,accountid:string,username:string>,\
            ec2roledelivery:string,\
            webidfederationdata:struct<federatedprovider:string,attributes:map<string,string>>>>,\
    eventtime:string,eventsource:string,eventname:string,awsregion:string,sourceipaddress:string,\
    useragent:string,errorcode:string,errormessage:string,requestparameters:string,responseelements:string,\
    additionaleventdata:string,requestid:string,eventid:string,\
    resources:array<struct<arn:string,accountid:string,type:string>>,\
    eventtype:string,apiversion:string,readonly:string,recipientaccountid:string,serviceeventdetails:string,\
    sharedeventid:string,vpcendpointid:string,vpcendpointaccountid:string,eventcategory:string,\
    addendum:struct<reason:string,updatedfields:string,originalrequestid:string,originaleventid:string>,\
    sessioncredentialfromconsole:string,edgedevicedetails:string,\
    tlsdetails:struct<tlsversion:string,ciphersuite:string,clientprovidedhostheader:string>>";

/// Each set has a key in every event. S3 notifications lack the last, and stream records the second.
const EVENT_KEYS: [&[&str]; 4] =
    [&["eventVersion"], &["eventTime"], &["eventSource"], &["eventID", "userAgent"]];

fn detect(&Input { text, .. }: &Input) -> Attempt {
    let mut jiter = Jiter::new(text.head.as_bytes());
    if !matches!(jiter.next_object(), Ok(Some("Records"))) || jiter.peek() != Ok(Peek::Array) {
        return Ok(None);
    }
    let first_is_event = match jiter.known_array() {
        Ok(Some(Peek::Object)) => is_event(&mut jiter).ok(),
        _ => None,
    };
    let scan = || scan_sample(CloudTrail { path: [Step::Key("Records".to_owned())] }, text);
    match first_is_event {
        Some(true) => scan().map(Some),
        Some(false) => Ok(None),
        // With no event to go by, the name decides.
        None => match scan() {
            Err(Stop::Grow) => Err(Stop::Grow),
            scanned if text.name.text.contains("_CloudTrail_") => scanned.map(Some),
            _ => Ok(None),
        },
    }
}

fn is_event(jiter: &mut Jiter) -> Result<bool, JiterError> {
    let mut found = EVENT_KEYS.map(|_| false);
    let mut next = jiter.known_object()?;
    while let Some(key) = next {
        for (found, keys) in found.iter_mut().zip(EVENT_KEYS) {
            *found |= keys.contains(&key);
        }
        jiter.next_skip()?;
        next = jiter.next_key()?;
    }
    Ok(!found.contains(&false))
}

#[derive(Debug)]
struct CloudTrail {
    path: [Step; 1],
}

impl Layout for CloudTrail {
    fn scanner(&self, pass: Pass) -> Box<dyn Scanner + '_> {
        Box::new(Records::new(Events, &self.path, pass))
    }
}

/// The columns are fixed, so events need only be valid.
struct Events;

impl RecordReader for Events {
    fn finish(self, framed: Framed) -> Result<Summary, Stop> {
        let fields = match COLUMNS.parse() {
            Ok(Type::Struct(columns)) => declared_fields(columns),
            _ => Vec::new(),
        };
        let mut findings = framed.findings.0;
        findings.retain(|finding| finding.code == Code::MALFORMED_JSON);
        let reason = "a `Records` array of CloudTrail events".to_owned();
        Ok(Summary { file_format: FileFormat::CloudTrail, fields, findings, certainty: 1.0, reason })
    }
}

fn declared_fields(fields: Vec<Field>) -> Vec<FileField> {
    fields.into_iter().map(|Field { name, ty }| FileField { name, ty: declared(ty) }).collect()
}

fn declared(ty: Type) -> FileType {
    match ty {
        Type::Array(element) => FileType::Array(Box::new(declared(*element))),
        Type::Map(key, value) => FileType::Map(Box::new(declared(*key)), Box::new(declared(*value))),
        Type::Struct(fields) => FileType::Struct(declared_fields(fields)),
        scalar => FileType::Declared(scalar),
    }
}
