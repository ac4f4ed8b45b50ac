//! A file of external events: messages to create, and links that go up and down.

use std::path::{Path, PathBuf};

use muletrain_core::{Bytes, NodeId, Span, Time};
use muletrain_files::text::TextLine;
use muletrain_files::{Error, Result, Text, quoted};
use muletrain_formats::trace::OneEvent;

use super::{Id, Letter, LetterKind};
use crate::settings::number;

/// The most names of interfaces in a file.
const INTERFACE_LIMIT: usize = 64;

/// A link goes up or down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LinkSwitch {
    pub time: Time,
    /// In the order written.
    pub ends: [NodeId; 2],
    pub up: bool,
    /// The position of its interface among the file's, if it names one.
    pub interface: Option<u8>,
    pub line: u32,
}

#[derive(Debug, Default)]
pub(crate) struct EventFile {
    pub path: PathBuf,
    /// In order of time, as are the switches.
    pub letters: Vec<Letter>,
    pub switches: Vec<LinkSwitch>,
    pub interfaces: Vec<String>,
    pub(super) first_out_of_order: Option<u64>,
    /// For each host that is named before any higher one: the earliest time at which it is, and the line.
    mentions: rustc_hash::FxHashMap<NodeId, (Time, u64)>,
    /// The time of the last line, and the highest host so far.
    latest: Time,
    highest: Option<NodeId>,
}

/// A host's address, with or without its group's letters before it.
fn address(word: &str, line: &TextLine) -> Result<NodeId> {
    let digits = word.trim_start_matches(|c: char| !c.is_ascii_digit());
    digits.parse().map(NodeId).map_err(|_| line.error(format!("{} is not a host", quoted(word)), "write 7, or p7"))
}

/// Takes from one to `most` digits off `rest`. Gives their value, and how many they are.
#[inline]
fn digits(rest: &mut &[u8], most: u32) -> Option<(i64, u32)> {
    let (mut value, mut count) = (0, 0);
    while let [digit @ b'0'..=b'9', after @ ..] = *rest
        && count < most
    {
        (value, count, *rest) = (value * 10 + i64::from(digit - b'0'), count + 1, after);
    }
    (count > 0).then_some((value, count))
}

/// The short cut for nearly every line of a long file: the first of `bytes` and its length, if it is spelt just like
/// `12.5 CONN 3 p7 up`.
#[inline]
fn plain_switch(bytes: &[u8], line: u32) -> Option<(LinkSwitch, usize)> {
    let mut rest = bytes;
    let mut time = Time::ZERO + Span::SECOND * digits(&mut rest, 10)?.0;
    if let Some(fraction) = rest.strip_prefix(b".") {
        rest = fraction;
        time += digits(&mut rest, 6).map(|(value, count)| Span(value * 10_i64.pow(6 - count)))?;
    }
    rest = rest.strip_prefix(b" CONN ")?;
    let mut ends = [NodeId(0); 2];
    for end in &mut ends {
        rest = &rest[rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()..];
        *end = NodeId(digits(&mut rest, 9)?.0 as u32);
        rest = rest.strip_prefix(b" ")?;
    }
    let up = rest.starts_with(b"up");
    rest = if up { &rest[2..] } else { rest.strip_prefix(b"down")? };
    rest = rest.strip_prefix(b"\n").or_else(|| rest.strip_prefix(b"\r\n"))?;
    Some((LinkSwitch { time, ends, up, interface: None, line }, bytes.len() - rest.len()))
}

impl EventFile {
    pub(super) fn read(path: &Path) -> Result<Self> {
        Self::from_text(Text::open(path)?)
    }

    fn from_text(mut text: Text) -> Result<Self> {
        let mut file = Self { path: text.file().to_owned(), ..Self::default() };
        loop {
            let line = text.line().number + 1;
            let take_plain = |bytes: &[u8]| {
                let (switch, length) = plain_switch(bytes, line as u32)?;
                file.add_switch(switch);
                file.mention(switch.time, switch.ends, line);
                Some(length)
            };
            if text.take_line(take_plain) {
                continue;
            }
            let Some(line) = text.next_line()? else { break };
            let mut words = line.text.split_ascii_whitespace();
            let Some(first) = words.next().filter(|first| !first.starts_with('#')) else { continue };
            let time = Time::parse_seconds(first).filter(|time| *time >= Time::ZERO).ok_or_else(|| {
                line.error(format!("{} is not a time", quoted(first)), "start with the seconds, from 0, or with #")
            })?;
            let hosts = file.add(time, std::array::from_fn(|_| words.next()), &line)?;
            file.mention(time, hosts, line.number);
        }
        if file.first_out_of_order.is_some() {
            file.letters.sort_by_key(|letter| letter.created);
            file.switches.sort_by_key(|switch| switch.time);
        }
        Ok(file)
    }

    /// Takes note of a line's time and hosts.
    #[inline]
    fn mention(&mut self, time: Time, hosts: [NodeId; 2], line: u64) {
        if time < std::mem::replace(&mut self.latest, time) {
            self.first_out_of_order.get_or_insert(line);
        }
        for host in hosts {
            if Some(host) > self.highest || self.first_out_of_order.is_some() {
                self.highest = self.highest.max(Some(host));
                let mention = self.mentions.entry(host).or_insert((time, line));
                *mention = (time, line).min(*mention);
            }
        }
    }

    #[inline]
    fn add_switch(&mut self, switch: LinkSwitch) {
        if switch.ends[0] != switch.ends[1] {
            self.switches.push(switch);
        }
    }

    /// Takes the words after the time, and gives the hosts that they name.
    fn add(&mut self, time: Time, words: [Option<&str>; 6], line: &TextLine) -> Result<[NodeId; 2]> {
        match OneEvent::parse(words).map_err(|error| line.error(error.problem(), error.remedy()))? {
            OneEvent::Link { ends: [a, b], up, interface } => {
                let ends = [address(a, line)?, address(b, line)?];
                let interface = interface.map(|name| self.interface(name, line)).transpose()?;
                self.add_switch(LinkSwitch { time, ends, up, interface, line: line.number as u32 });
                Ok(ends)
            }
            OneEvent::Message { id, ends: [from, to], size, response } => {
                let (from, to) = (address(from, line)?, address(to, line)?);
                let bytes = |size| {
                    let whole = number(size).filter(|size| *size >= 0.0 && size.fract() == 0.0);
                    let wrong = || {
                        line.error(format!("{} is not a size", quoted(size)), "write whole bytes, as in 500000 or 500k")
                    };
                    whole.map(|size| Bytes(size as u64)).ok_or_else(wrong)
                };
                let response = response.map(bytes).transpose()?.filter(|size| *size > Bytes::ZERO);
                let (size, purpose) = (bytes(size)?, response.map_or(LetterKind::Plain, LetterKind::Request));
                self.letters.push(Letter { id: Id::whole(id), created: time, from, to, size, purpose });
                Ok([from, to])
            }
            OneEvent::Routed(action) => {
                let problem =
                    format!("`{action}` replays what a router did, and Muletrain's routers decide for themselves");
                Err(line.error(problem, "keep only the lines with C and CONN"))
            }
        }
    }

    fn interface(&mut self, name: &str, line: &TextLine) -> Result<u8> {
        let position = self.interfaces.iter().position(|known| known == name).unwrap_or_else(|| {
            self.interfaces.push(name.to_owned());
            self.interfaces.len() - 1
        });
        let too_many = || line.error("what follows up or down is taken for an interface", "remove it");
        (position < INTERFACE_LIMIT).then_some(position as u8).ok_or_else(too_many)
    }

    /// Refuses a file that names, by `end`, a host that there is not.
    pub(super) fn check_hosts(&self, hosts: usize, end: Time) -> Result<()> {
        let absent = self.mentions.iter().filter(|(host, (time, _))| host.index() >= hosts && *time <= end);
        let Some((host, (_, line))) = absent.max_by_key(|(host, _)| **host) else { return Ok(()) };
        let problem = format!("it names host {}, but there are only {hosts} hosts, counted from 0", host.0);
        Err(self.error(*line, problem, format!("make the groups add up to {}", u64::from(host.0) + 1)))
    }

    pub fn error(&self, line: u64, problem: String, remedy: impl Into<String>) -> Error {
        Error::new(problem, remedy).in_file(&self.path).at_line(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_reads_what_the_long_way_does() {
        let times = ["0", "007", "12.5", "12.", "0.000001", "0.0000015", "9999999999", "99999999999", "1e3"];
        let hosts = ["0", "3", "p07", "p", "3p", "999999999", "4294967296"];
        let mut short_cuts = 0;
        for (time, host) in times.iter().flat_map(|time| hosts.map(|host| (time, host))) {
            for end in ["up\n", "down\r\n", "up\r", "upon\n", "DOWN\n", "up wifi\n", "down"] {
                let lines = format!("5 CONN 1 2 up\n{time} CONN 3 {host} {end}");
                let read = |lines: &str| {
                    let file = EventFile::from_text(Text::new("events.txt", lines.as_bytes()).unwrap());
                    file.map(|it| (it.switches, it.mentions, it.first_out_of_order)).map_err(|error| error.to_string())
                };
                assert_eq!(read(&lines), read(&lines.replace(' ', "\t")), "{lines}");
                short_cuts += usize::from(plain_switch(&lines.as_bytes()[14..], 2).is_some());
            }
        }
        assert_eq!(short_cuts, 5 * 4 * 2);
    }
}
