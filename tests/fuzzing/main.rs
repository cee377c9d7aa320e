//! Runs the fuzz targets on their seeds, and on seeded mutations of those. `run` fuzzes them for real.

mod seeds;
mod targets;

const MUTATIONS: usize = 3000;
const MOST_SEED_BYTES: usize = 4096;
const PIECES: [&str; 14] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    "\n",
    "\n\n",
    "         ",
    "\\u001b[0m",
    "null",
    "\\ud800",
    "é",
];

fn mutate(rng: &mut fastrand::Rng, input: &mut Vec<u8>, other: &[u8]) {
    let span = |rng: &mut fastrand::Rng, length: usize| {
        let start = rng.usize(..=length);
        start..length.min(start + rng.usize(..40))
    };
    let old = span(rng, input.len());
    match rng.u8(..5) {
        0 => drop(input.drain(old)),
        1 => input.insert(old.start, rng.u8(..)),
        2 => drop(input.splice(
            old.start..old.start,
            PIECES[rng.usize(..PIECES.len())].bytes(),
        )),
        3 => drop(input.splice(old.start..old.start, input[old.clone()].to_vec())),
        _ => drop(input.splice(old, other[span(rng, other.len())].to_vec())),
    }
}

#[test]
fn the_checks_hold_on_seeded_mutations() {
    let all = seeds::all();
    for &(name, check) in targets::TARGETS {
        let own = all
            .iter()
            .filter(|(target, seed)| *target == name && seed.len() <= MOST_SEED_BYTES);
        let seeds: Vec<&Vec<u8>> = own.map(|(_, seed)| seed).collect();
        let mut rng = fastrand::Rng::with_seed(1);
        let mutations = (0..MUTATIONS).map(|_| {
            let [mut input, other] = [(); 2].map(|()| seeds[rng.usize(..seeds.len())].clone());
            (0..rng.u8(1..4)).for_each(|_| mutate(&mut rng, &mut input, &other));
            input
        });
        for input in seeds.iter().copied().cloned().chain(mutations) {
            let outcome = std::panic::catch_unwind(|| check(&input));
            assert!(outcome.is_ok(), "{name}: {}", input.escape_ascii());
        }
    }
}

#[test]
#[ignore = "`run` calls it to write the seeds"]
fn write_seeds() {
    let root = std::path::PathBuf::from(std::env::var("FUZZ_SEEDS").unwrap());
    for (number, (target, seed)) in seeds::all().into_iter().enumerate() {
        std::fs::create_dir_all(root.join(target)).unwrap();
        std::fs::write(root.join(target).join(format!("seed-{number}")), seed).unwrap();
    }
}
