//! A grouped line always stands under its own file.

use crate::generate::pick;
use crate::harm::run;
use crate::properties::seeds;
use promptpress::Profile;

const NAMES: [&str; 7] = [
    "app.log",
    "app.log-2026-05-03",
    "web.log-2026-05-04",
    "lib-1.2-3-rc.txt",
    "tide-2-4-chart.rs",
    "notes.v2-10-final",
    "main.rs",
];

#[test]
fn whatever_the_names_and_lines_hold() {
    let mut grouped = 0;
    for mut rng in seeds(600) {
        let mut names = NAMES;
        rng.shuffle(&mut names);
        let odd_line = pick(&mut rng, &["x-1-y", "    a.rs:3:b", "a.rs:3:b", "10:30:45"]);
        let (mut text, mut owners) = (String::new(), Vec::new());
        for name in &names[..3] {
            for number in 10..16 {
                let sign = if number % 3 == 1 { ':' } else { '-' };
                let line = pick(&mut rng, &["tide late", odd_line]);
                text += &format!("var/log/harbour/north/{name}{sign}{number}{sign}{line}\n");
                owners.push(*name);
            }
            text += "--\n";
        }
        let out = run(Profile::Dense2, "grep -rn -C1 tide var", &text);
        let Some(group) = out.strip_prefix("[the next ") else {
            assert_eq!(out, text);
            continue;
        };
        let count: usize = group.split(' ').next().unwrap().parse().unwrap();
        let (mut heading, mut owners) = ("", owners.into_iter());
        for line in group
            .lines()
            .skip(1)
            .take(count)
            .filter(|line| *line != "--")
        {
            if line.starts_with(|c: char| c.is_ascii_digit()) {
                assert_eq!(Some(heading), owners.next(), "{out}");
            } else {
                heading = line;
            }
        }
        grouped += 1;
    }
    assert!(grouped > 30, "{grouped}");
}

#[test]
fn lines_near_a_match_may_have_a_longer_path() {
    let file = |name: &str| {
        let near = (3..9).map(|number| format!("/home/dev/harbour/src/{name}-{number}-near\n"));
        format!("src/{name}:2:tide\n{}", near.collect::<String>())
    };
    let out = run(Profile::Dense2, "rg tide", &(file("a.rs") + &file("b.rs")));
    assert!(
        out.contains("\nsrc/b.rs\n2:tide\n/home/dev/harbour/src/b.rs\n3-near\n"),
        "{out}"
    );
}
