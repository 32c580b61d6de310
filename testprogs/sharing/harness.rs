//! What harness.h is to the C programs. `--cfg fixed` makes a program's twin.
#![allow(dead_code)]

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

#[repr(align(64))]
pub struct OnALine<T>(pub T);

static STOPPED: OnALine<AtomicBool> = OnALine(AtomicBool::new(false));

#[inline]
pub fn running() -> bool {
    !STOPPED.0.load(Ordering::Relaxed)
}

pub fn expect<T>(verdict: &str, place: &T) {
    println!("expect {} {:#x}", verdict, place as *const T as usize / 64 * 64);
}

pub fn expect_false_sharing<T>(place: &T) {
    if cfg!(fixed) {
        println!("expect none");
    } else {
        expect("false", place);
    }
}

pub fn run_threads(count: usize, work: impl Fn(usize) + Sync) {
    let seconds = std::env::args().nth(1).map_or(1.0, |text| text.parse().expect("the seconds to run"));
    let work = &work;
    thread::scope(|scope| {
        for worker in 0..count {
            let builder = thread::Builder::new().name(format!("worker-{}", worker));
            builder.spawn_scoped(scope, move || work(worker)).expect("a thread");
        }
        thread::sleep(Duration::from_secs_f64(seconds));
        STOPPED.0.store(true, Ordering::Relaxed);
    });
}
