//! Waits for a std::sync::Mutex, which is a raw futex, and says for how long.
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

static LEDGER: Mutex<u32> = Mutex::new(0);

#[inline(never)]
#[no_mangle]
fn contend() {
    let start = Instant::now();
    *LEDGER.lock().unwrap() += 1;
    println!("truth contend {}", start.elapsed().as_secs_f64());
}

fn main() {
    let guard = LEDGER.lock().unwrap();
    let contender = thread::spawn(contend);
    thread::sleep(Duration::from_millis(400));
    drop(guard);
    contender.join().unwrap();
}
