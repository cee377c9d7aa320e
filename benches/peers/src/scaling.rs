//! Whether the speed holds as bodies grow, and as threads share one detector.

use crate::{rewrite_and_judge, timing::race};
use promptpress::{Rewriter, cut::Detector};
use serde_json::json;

fn body(results: usize, records: usize) -> String {
    let result = format!(
        "{:#}",
        json!(vec![
            json!({"id": 1234, "state": "shipped on time"});
            records
        ])
    );
    let call = json!({"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "get", "arguments": "{}"}}]});
    let turn = format!(
        "{call},{}",
        json!({"role": "tool", "tool_call_id": "c", "content": result})
    );
    format!(r#"{{"messages":[{}]}}"#, vec![turn; results].join(","))
}

/// The body that comes nearest to a size from below.
fn body_of_size(bytes: usize, with_count: impl Fn(usize) -> String) -> String {
    let (one, two) = (with_count(1).len(), with_count(2).len());
    with_count(1 + (bytes - one) / (two - one))
}

/// The ratio is the median of the three sizes'.
pub fn sizes() {
    let rewriter = Rewriter::new(promptpress::Settings::new().max_result_bytes(usize::MAX));
    let detector = Detector::default();
    println!("\nsafe and cut detection, when every result changes");
    let mut ratios = Vec::new();
    for bytes in [80_000, 2_000_000, 30_000_000] {
        let small = &body_of_size(bytes, |count| body(count, 1));
        let large = &body_of_size(bytes, |count| body(1, count));
        let kilobytes = large.len() / 1000;
        let [small_speed, large_speed] = race(
            large.len(),
            [
                (&format!("{kilobytes} KB, many small messages"), &mut || {
                    rewrite_and_judge(&rewriter, &detector, small)
                }),
                (&format!("{kilobytes} KB, one message"), &mut || {
                    rewrite_and_judge(&rewriter, &detector, large)
                }),
            ],
        );
        ratios.push(small_speed / large_speed);
    }
    ratios.sort_by(f64::total_cmp);
    println!("ratio small-vs-large {:.2}", ratios[ratios.len() / 2]);
}

pub fn threads(bodies: &[String]) {
    let (rewriter, detector) = (Rewriter::default(), Detector::default());
    let most = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(8);
    let work = |passes| {
        (0..passes).for_each(|_| {
            bodies
                .iter()
                .for_each(|body| rewrite_and_judge(&rewriter, &detector, body))
        })
    };
    println!("\nthreads that share a rewriter and a detector");
    race(
        4 * most * bodies.iter().map(String::len).sum::<usize>(),
        [
            ("1", &mut || work(4 * most)),
            (&most.to_string(), &mut || {
                std::thread::scope(|scope| (0..most).for_each(|_| drop(scope.spawn(|| work(4)))))
            }),
        ],
    );
}
