//! The world of a recorded trace.

use std::borrow::Cow;
use std::path::Path;
use std::sync::OnceLock;

use muletrain_core::contact::Endings;
use muletrain_core::{Bytes, Contact, LinkChange, LinkEvent, NodeId, Rate, Span, Time};
use muletrain_files::{Notes, Result, counted};
use muletrain_formats::trace::{Trace, TraceFormat, TraceOptions};

use super::{LinkSource, LinkStream, World, groups};
use crate::settings::Group;
use crate::{Scenario, scene};

struct Recorded {
    contacts: Vec<Contact>,
    bytes: Option<Vec<Bytes>>,
    rates: Option<Vec<Rate>>,
    top_rate: Option<Rate>,
    endings: OnceLock<Endings>,
}

impl LinkSource for Recorded {
    fn stream(&self) -> LinkStream<'_> {
        let events = self.endings.get_or_init(|| Endings::of(&self.contacts)).stream(&self.contacts);
        let Some(mut rates) = self.rates.as_ref().map(|rates| rates.iter().copied()) else { return Box::new(events) };
        Box::new(events.map(move |event| match event.change {
            LinkChange::Down => event,
            _ => LinkEvent { rate: rates.next(), ..event },
        }))
    }

    fn top_rate(&self) -> Option<Rate> {
        self.top_rate
    }

    fn contacts(&self, _: Time) -> Cow<'_, [Contact]> {
        Cow::Borrowed(&self.contacts)
    }

    fn bytes(&self) -> Option<&[Bytes]> {
        self.bytes.as_deref()
    }
}

pub(super) fn world(scenario: &Scenario, file: &Path, notes: &mut Notes) -> Result<World> {
    scene::refuse_on_a_trace(scenario)?;
    let given = &scenario.settings.contacts;
    let radio = scenario.radios_of(&Group::default())?[0].radio;
    let options = TraceOptions {
        columns: scenario.settings.columns.clone(),
        format: given.format.map(|format| format.0),
        scan_period: given.scan_period.0,
        rate: radio.rate,
        passers_by: given.passers_by,
    };
    let trace = Trace::read(file, &options, notes)?;
    let (start, end) = (trace.start(), trace.end());
    let Trace { format, nodes: met, mut contacts, bytes, rates, rows } = trace;
    // Ideal links keep their one rate where a trace has only bytes, which may be no more than there was to send.
    let carried = bytes.as_ref().filter(|_| radio.medium.is_shared()).map(|bytes| {
        let rate = |(contact, bytes): (&Contact, &Bytes)| {
            let micros = contact.duration().0.max(1) as u128;
            (u128::from(bytes.0) * 8 * Span::SECOND.0 as u128).div_ceil(micros).min(u64::MAX.into()) as u64
        };
        contacts.iter().zip(bytes).map(rate).map(Rate::at_least_one).collect()
    });
    if bytes.is_some() && carried.is_none() && format == TraceFormat::Csv {
        notes.about(file, "on ideal links its bytes limit nothing; give a `rate` column, or a --link");
    }
    let rates: Option<Vec<Rate>> =
        rates.map(|rates| rates.into_iter().map(|rate| scenario.settings.scaled(rate)).collect()).or(carried);
    let (nodes, group_of) = groups::assign(scenario, &met)?;
    if nodes.len() > met.len() {
        // Adding names keeps the order of the rest, so the contacts stay sorted.
        let numbers: Vec<NodeId> = met.iter().filter_map(|(_, name)| nodes.id(name)).collect();
        for contact in &mut contacts {
            (contact.a, contact.b) = (numbers[contact.a.index()], numbers[contact.b.index()]);
        }
    }
    let name = file.file_name().unwrap_or(file.as_os_str()).display();
    let title = format!("{name}: {}, {}", counted(met.len(), "node"), counted(contacts.len(), "contact"));
    let top_rate = rates.iter().flatten().copied().max();
    let links = Box::new(Recorded { contacts, bytes, rates, top_rate, endings: OnceLock::new() });
    Ok(World { nodes, group_of, start, end, links, title, trace: Some((format, rows)), scene: None })
}
