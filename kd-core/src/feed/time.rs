//! Times in the feed: RFC 3339, in UTC, to the microsecond.

use std::fmt;
use std::time::UNIX_EPOCH;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::time::Stamp;

pub fn parse(text: &str) -> Option<Stamp> {
    let time = humantime::parse_rfc3339(text).ok()?;
    Some(Stamp::default().plus(time.duration_since(UNIX_EPOCH).ok()?))
}

pub fn serialize<S: Serializer>(time: &Stamp, serializer: S) -> Result<S::Ok, S::Error> {
    let time = UNIX_EPOCH + time.since(Stamp::default());
    serializer.collect_str(&humantime::format_rfc3339_micros(time))
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Stamp, D::Error> {
    struct Text;
    impl Visitor<'_> for Text {
        type Value = Stamp;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a time in RFC 3339")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Stamp, E> {
            parse(text).ok_or_else(|| E::custom("it is not a time in RFC 3339"))
        }
    }
    deserializer.deserialize_str(Text)
}

/// The same for a time that may be absent.
pub mod maybe {
    use super::*;

    #[derive(Serialize, Deserialize)]
    struct Time(#[serde(with = "super")] Stamp);

    pub fn serialize<S: Serializer>(time: &Option<Stamp>, to: S) -> Result<S::Ok, S::Error> {
        time.map(Time).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Stamp>, D::Error> {
        Ok(Option::deserialize(from)?.map(|Time(time)| time))
    }
}
