//! The days that a report covers, in the user's time zone.

use anyhow::{Result, ensure};
use clap::Args;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use std::time::SystemTime;

const DATE_FORM: &str = "YYYY-MM-DD";

#[derive(Args)]
pub struct PeriodFlags {
    /// The first day to count, in your time zone
    #[arg(long, value_name = DATE_FORM, value_parser = date)]
    since: Option<Date>,
    /// The last day to count
    #[arg(long, value_name = DATE_FORM, value_parser = date)]
    until: Option<Date>,
}

fn date(text: &str) -> Result<Date, String> {
    // jiff would also take a time, and drop it.
    let date = text.parse().ok().filter(|_| text.len() <= DATE_FORM.len());
    date.ok_or_else(|| format!("write a day of the calendar as {DATE_FORM}, such as 2026-05-04"))
}

pub struct Period {
    since: Option<Date>,
    until: Option<Date>,
    zone: TimeZone,
}

impl Period {
    pub fn new(flags: &PeriodFlags) -> Result<Self> {
        let PeriodFlags { since, until } = *flags;
        if let Some((since, until)) = since.zip(until) {
            ensure!(since <= until, "--since {since} is after --until {until}");
        }
        Ok(Self {
            since,
            until,
            zone: TimeZone::system(),
        })
    }

    pub fn is_limited(&self) -> bool {
        self.since.or(self.until).is_some()
    }

    /// What the user's clock showed.
    pub fn local(&self, time: Option<SystemTime>) -> Option<DateTime> {
        Some(self.zone.to_datetime(Timestamp::try_from(time?).ok()?))
    }

    /// A request without a time is in no limited period.
    pub fn holds(&self, time: Option<SystemTime>) -> bool {
        let is_within = |time: DateTime| {
            (self.since.unwrap_or(Date::MIN)..=self.until.unwrap_or(Date::MAX))
                .contains(&time.date())
        };
        !self.is_limited() || self.local(time).is_some_and(is_within)
    }

    /// A zone that is given by its rules has no name.
    pub fn zone_name(&self) -> &str {
        match self.zone.iana_name() {
            Some(name) => name,
            None if self.zone.is_unknown() => "UTC",
            None => "local time",
        }
    }
}
