//! True sharing: a Mutex, and the total that it holds.
mod harness;

use harness::{expect, run_threads, running, OnALine};
use std::sync::Mutex;

static TOTAL: OnALine<Mutex<u64>> = OnALine(Mutex::new(0));

#[inline(never)]
fn deposit() {
    while running() {
        *TOTAL.0.lock().unwrap() += 1;
    }
}

fn main() {
    expect("true", &TOTAL);
    run_threads(2, |_| deposit());
}
