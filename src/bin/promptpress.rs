//! The `promptpress` program.

fn main() -> std::process::ExitCode {
    promptpress::cli::main()
}
