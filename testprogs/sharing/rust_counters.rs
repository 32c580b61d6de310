//! A counter for each thread, side by side in a Box.
mod harness;

use harness::{expect_false_sharing, run_threads, running, OnALine};
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
#[cfg_attr(fixed, repr(align(64)))]
struct Counter(AtomicU64);

#[inline(never)]
fn make_counters() -> Box<OnALine<[Counter; 2]>> {
    Box::new(OnALine(Default::default()))
}

#[inline(never)]
fn count(counter: &Counter) {
    while running() {
        counter.0.fetch_add(1, Ordering::Relaxed);
    }
}

fn main() {
    let counters = make_counters();
    expect_false_sharing(&*counters);
    run_threads(2, |worker| count(&counters.0[worker]));
}
