//! Another Rust static library, as an app may have one. It unwinds, as ours can.

#[unsafe(no_mangle)]
pub extern "C" fn second_library_catches_a_panic() -> bool {
    std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).is_err()
}
