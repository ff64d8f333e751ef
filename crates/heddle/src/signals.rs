//! While engines run, a signal is heddle's to pass on. At other times it ends heddle as usual.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use heddle_engines::Processes;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::{Handle, Signals};

const SIGNALS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// Ends the forwarding, on a panic too.
struct Forwarding(Handle, &'static AtomicBool);

impl Drop for Forwarding {
    fn drop(&mut self) {
        self.0.close();
        self.1.store(true, Ordering::SeqCst);
    }
}

pub fn forwarded<T>(
    processes: &Processes,
    say: &(dyn Fn(&str) + Sync),
    work: impl FnOnce() -> T,
) -> io::Result<T> {
    static IS_IDLE: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let is_idle = IS_IDLE.get_or_init(|| {
        let is_idle = Arc::new(AtomicBool::new(true));
        for signal in SIGNALS {
            let _ = signal_hook::flag::register_conditional_default(signal, is_idle.clone());
        }
        is_idle
    });
    let mut signals = Signals::new(SIGNALS)?;
    is_idle.store(false, Ordering::SeqCst);
    Ok(std::thread::scope(|scope| {
        let _forwarding = Forwarding(signals.handle(), is_idle);
        scope.spawn(move || {
            let mut presses = 0;
            for signal in signals.forever() {
                // Only a person kills: a CI system that sends several signals does not mean to.
                presses += usize::from(signal == SIGINT);
                if !processes.is_interrupted() {
                    processes.interrupt();
                    say(
                        "Stopping. Nothing new starts, and running engines are saving their state.",
                    );
                } else if presses < 3 {
                    say("Still waiting. A third Ctrl-C kills the engines, which can lose state.");
                } else {
                    processes.kill();
                }
            }
        });
        work()
    }))
}
