//! Finding links on another core, ahead of the run that takes them.

use std::ops::RangeInclusive;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use muletrain_core::LinkEvent;

use super::LinkStream;

/// How many events cross between the threads at a time.
const BATCH: usize = 2048;
/// How many batches there may be, from 256 kB to 32 MB. The finder works in bursts, and a run's load comes and goes; but
/// fresh memory is dear, so a run earns one more for so many that it has used.
const BATCHES: RangeInclusive<usize> = 4..=512;
const USES_FOR_ONE_MORE: usize = 8;

type Batch = Vec<LinkEvent>;

/// Gives `take` the links that `find` makes: on a thread of their own if one is `spare`, and can be had.
pub fn find_ahead<'a, T>(
    spare: bool,
    find: impl Fn() -> LinkStream<'a> + Sync,
    take: impl FnOnce(LinkStream) -> T,
) -> T {
    let find = &find;
    // If the finder panics, the stream only seems to end: the scope passes the panic on.
    thread::scope(|scope| {
        let finder = spare.then(|| {
            let ((to_run, full), (to_finder, used)) = (channel(), channel());
            let finder = thread::Builder::new().spawn_scoped(scope, move || send_all(find(), &to_run, &used));
            finder.map(|_| receive_all(full, to_finder))
        });
        match finder {
            Some(Ok(links)) => take(Box::new(links)),
            _ => take(find()),
        }
    })
}

/// Sends the links in batches, until they end or the run has stopped and listens no more.
fn send_all(mut links: LinkStream, to_run: &Sender<Batch>, used: &Receiver<Batch>) -> Option<()> {
    let mut made = 0;
    for sent in 0.. {
        let mut batch = match used.try_recv() {
            Ok(batch) => batch,
            Err(_) if made < (BATCHES.start() + sent / USES_FOR_ONE_MORE).min(*BATCHES.end()) => {
                made += 1;
                Vec::with_capacity(BATCH)
            }
            Err(_) => used.recv().ok()?,
        };
        batch.clear();
        batch.extend(links.by_ref().take(BATCH));
        if batch.is_empty() {
            break;
        }
        to_run.send(batch).ok()?;
    }
    Some(())
}

fn receive_all(full: Receiver<Batch>, to_finder: Sender<Batch>) -> impl Iterator<Item = LinkEvent> {
    let (mut batch, mut taken) = (Batch::new(), 0);
    std::iter::from_fn(move || {
        if taken == batch.len() {
            let used = std::mem::replace(&mut batch, full.recv().ok()?);
            if std::mem::take(&mut taken) > 0 {
                // The finder may have finished.
                let _ = to_finder.send(used);
            }
        }
        taken += 1;
        Some(batch[taken - 1])
    })
}
