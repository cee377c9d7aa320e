use std::time::{Duration, Instant};

const ROUNDS: usize = 15;
const TURN: Duration = Duration::from_millis(60);

/// Prints and returns each contender's median speed in MB/s. They take turns, so that noise hits them alike.
pub fn race<const N: usize>(
    bytes: usize,
    mut contenders: [(&str, &mut dyn FnMut()); N],
) -> [f64; N] {
    contenders.iter_mut().for_each(|(_, warm_up)| warm_up());
    let mut speeds = [[0.0; ROUNDS]; N];
    for round in 0..ROUNDS {
        for ((_, work), speeds) in contenders.iter_mut().zip(&mut speeds) {
            let (start, mut runs) = (Instant::now(), 0);
            while start.elapsed() < TURN {
                work();
                runs += 1;
            }
            speeds[round] = (bytes * runs) as f64 / start.elapsed().as_secs_f64() / 1e6;
        }
    }
    std::array::from_fn(|index| {
        speeds[index].sort_by(f64::total_cmp);
        let median = speeds[index][ROUNDS / 2];
        println!("  {:<44}{median:>8.1} MB/s", contenders[index].0);
        median
    })
}
