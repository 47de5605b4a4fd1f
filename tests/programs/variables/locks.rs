// Prints the name that each of its locks should get, and the lock's address.
use std::sync::{Condvar, Mutex};

struct Queue {
    jobs: Mutex<u64>,
    filled: Condvar,
}

static QUEUE: Queue = Queue { jobs: Mutex::new(0), filled: Condvar::new() };

fn main() {
    println!("{:p} locks::QUEUE.jobs", &QUEUE.jobs);
    println!("{:p} locks::QUEUE.filled", &QUEUE.filled);
}
