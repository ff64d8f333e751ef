use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks even after a panic in another thread, so that running engines can still be wound down.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
