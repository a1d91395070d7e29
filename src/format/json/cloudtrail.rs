//! CloudTrail log files, which have an input format of their own and fixed columns.

use jiter::{Jiter, Peek};

use super::{
    records::{RecordReader, Records},
    walk::WalkError,
};
use crate::{
    config::reading::Step,
    finding::Code,
    format::{
        FileField, FileFormat, FileType,
        chain::{Attempt, Recognised, Stop},
        text::Text,
    },
    schema::{Field, Type},
};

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

pub fn read(text: &Text) -> Attempt {
    let head = text.head.as_bytes();
    let mut jiter = Jiter::new(head);
    if !matches!(jiter.next_object(), Ok(Some("Records"))) || jiter.peek() != Ok(Peek::Array) {
        return Ok(None);
    }
    let mut records = Records::new(Events::default());
    let scanned = records.scan(head, &[Step::Key("Records".to_owned())], Some(1), text.whole);
    match records.reader.first_is_event {
        Some(true) => scanned?,
        None if !text.whole && scanned.is_ok() && !records.findings.has(Code::MALFORMED_JSON) => {
            return Err(Stop::Grow);
        }
        None if text.name.text.contains("_CloudTrail_") => scanned?,
        _ => return Ok(None),
    }
    let Ok(Type::Struct(columns)) = COLUMNS.parse() else { return Ok(None) };
    let mut findings = records.findings.0;
    findings.retain(|finding| finding.code == Code::MALFORMED_JSON);
    let reason = "a `Records` array of CloudTrail events".to_owned();
    Ok(Some(Recognised {
        file_format: FileFormat::CloudTrail,
        fields: declared_fields(columns),
        findings,
        certainty: 1.0,
        reason,
    }))
}

#[derive(Default)]
struct Events {
    first_is_event: Option<bool>,
}

impl RecordReader for Events {
    fn record(&mut self, jiter: &mut Jiter, _: Option<u64>) -> Result<(), WalkError> {
        if self.first_is_event.is_some() {
            return Ok(jiter.known_skip(Peek::Object)?);
        }
        let mut found = EVENT_KEYS.map(|_| false);
        let mut next = jiter.known_object()?;
        while let Some(key) = next {
            for (found, keys) in found.iter_mut().zip(EVENT_KEYS) {
                *found |= keys.contains(&key);
            }
            jiter.next_skip()?;
            next = jiter.next_key()?;
        }
        self.first_is_event = Some(!found.contains(&false));
        Ok(())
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
