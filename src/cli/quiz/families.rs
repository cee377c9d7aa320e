//! The kinds of layout that the quiz asks about.

use super::scene::*;
use fastrand::Rng;
use serde_json::{Value, json};
use std::ops::Range;

pub struct LayoutFamily {
    pub name: &'static str,
    pub scene: fn(&mut Rng) -> Scene,
}

macro_rules! families {
    ($($name:ident),* $(,)?) => {
        &[$(LayoutFamily { name: stringify!($name), scene: $name }),*]
    };
}

pub static FAMILIES: &[LayoutFamily] = families![
    narrow_records,
    wide_records,
    envelope,
    wrapped_output,
    repeated_result,
    changed_page,
    paths,
    matches,
    file_view,
    log,
    tree,
    tool_parameters,
    linked_records,
    repeated_blocks,
];

fn narrow_records(rng: &mut Rng) -> Scene {
    let items = Inventory::new(rng, 4, 8);
    Scene::of_tool("list_items", items.json(), items.questions)
}

fn wide_records(rng: &mut Rng) -> Scene {
    let items = Inventory::new(rng, 10, 8);
    Scene::of_tool("list_items", items.json(), items.questions)
}

fn envelope(rng: &mut Rng) -> Scene {
    let items = Inventory::new(rng, 4, 3);
    let rows = items.rows(", ", |key, value| format!("{key}: \"{}\"", plain(value)));
    let text = rows.join("\n") + "\nend of list\n";
    let result = json!({"content": [{"type": "text", "text": text}], "isError": false});
    Scene::of_tool("list_items", result.to_string(), items.questions)
}

fn wrapped_output(rng: &mut Rng) -> Scene {
    let items = Inventory::new(rng, 4, 8);
    let rows = items.rows(" ", |key, value| format!("{key}=\"{}\"", plain(value)));
    let result = json!({"output": rows.join("\n") + "\n", "metadata": {"exit_code": 0}});
    Scene::of_command("stockctl list", result.to_string(), items.questions)
}

/// Three facts about a server, and the text that states them.
fn server_state(rng: &mut Rng) -> ([(&'static str, String); 3], String) {
    let facts = [
        ("version", format!("{}.{}", rng.u8(2..10), rng.u8(10..100))),
        ("port", rng.u32(2000..10_000).to_string()),
        ("region", cities(rng, 1)[0].to_owned()),
    ];
    let mut text = String::new();
    for (key, value) in &facts {
        text += &format!("The {key} of this server is {value}, as set in its configuration.\n");
    }
    text +=
        "All of its health checks have passed since the last restart.\nNo maintenance is planned.";
    (facts, text)
}

fn ask_about_server(server: &str, facts: &[(&str, String)]) -> Vec<Question> {
    let ask = |(key, value): &(&str, String)| {
        question(format!("What is the {key} of the server {server}?"), value)
    };
    facts.iter().map(ask).collect()
}

fn repeated_result(rng: &mut Rng) -> Scene {
    let servers = names(rng, 4);
    let mut states: Vec<_> = (0..3).map(|_| server_state(rng)).collect();
    states.push(states[rng.usize(..3)].clone());
    let questions = ask_about_server(servers[3], &states[3].0);
    let calls = servers
        .iter()
        .zip(states)
        .map(|(server, (_, result))| SceneCall {
            tool: "get_server",
            arguments: json!({"server": server}),
            result,
        });
    Scene::of_calls(calls.collect(), questions)
}

fn repeated_blocks(rng: &mut Rng) -> Scene {
    let servers = names(rng, 3);
    let mut states: Vec<_> = (0..2).map(|_| server_state(rng)).collect();
    states.push(states[rng.usize(..2)].clone());
    let blocks = servers.iter().zip(&states);
    let result = blocks.map(|(server, (_, text))| format!("Server {server}:\n{text}\n"));
    Scene::of_tool(
        "list_servers",
        result.collect(),
        ask_about_server(servers[2], &states[2].0),
    )
}

fn changed_page(rng: &mut Rng) -> Scene {
    const LINES: usize = 13;
    let first = numbered_names(rng, LINES);
    let mut repriced = |lines: Range<usize>| {
        let mut page = first.clone();
        for (_, price) in &mut page[lines] {
            *price = rng.u32(100..1000);
        }
        page
    };
    let other = repriced(0..LINES);
    let last = repriced(6..8);
    let shops = cities(rng, 3);
    let questions = ask_about(rng, &last, |(name, price)| {
        question(
            format!("What is the price of {name} in the {} shop?", shops[2]),
            price,
        )
    });
    // Lines that start alike would get another rule's note instead.
    let line = |(name, price)| {
        format!("{name}, sold by the piece and sent within three days, costs {price}\n")
    };
    let calls = shops
        .iter()
        .zip([first, other, last])
        .map(|(shop, page)| SceneCall {
            tool: "open_shop",
            arguments: json!({"shop": shop}),
            result: page.into_iter().map(line).collect(),
        });
    Scene::of_calls(calls.collect(), questions)
}

/// Six files in each of two folders.
fn source_files(rng: &mut Rng) -> Vec<String> {
    let services = names(rng, 2);
    let path = |(index, name)| {
        format!(
            "services/{}/internal/handlers/{name}.go",
            services[index / 6]
        )
    };
    names(rng, 12).into_iter().enumerate().map(path).collect()
}

fn paths(rng: &mut Rng) -> Scene {
    let files = source_files(rng);
    let questions = ask_about(rng, &files, |path| {
        let name = path.rsplit('/').next().unwrap_or(path);
        question(format!("What is the full path of {name}?"), path)
    });
    Scene::of_command("find services -type f", files.join("\n") + "\n", questions)
}

fn matches(rng: &mut Rng) -> Scene {
    let files = source_files(rng);
    let mut found = Vec::new();
    for (index, name) in cities(rng, 12).into_iter().enumerate() {
        found.push((
            &files[4 + index / 3],
            100 * (index % 3) + rng.usize(10..100),
            name,
        ));
    }
    let mut asked = 0;
    let questions = ask_about(rng, &found, |(path, line, name)| {
        asked += 1;
        if asked < QUESTIONS_PER_SCENE {
            question(
                format!("What is the full path of the file that defines handle{name}?"),
                path,
            )
        } else {
            question(format!("On which line is handle{name} defined?"), line)
        }
    });
    let line = |(path, line, name)| format!("{path}:{line}:func handle{name}(w Writer) error {{\n");
    Scene::of_command(
        "grep -rn 'func handle' services",
        found.into_iter().map(line).collect(),
        questions,
    )
}

fn file_view(rng: &mut Rng) -> Scene {
    let lines: Vec<_> = (rng.u32(1..80)..).zip(numbered_names(rng, 16)).collect();
    let mut asked = 0;
    let questions = ask_about(rng, &lines, |(number, (name, value))| {
        asked += 1;
        if asked < QUESTIONS_PER_SCENE {
            question(format!("On which line is {name}_limit set?"), number)
        } else {
            question(format!("What is the value of {name}_limit?"), value)
        }
    });
    let line = |(number, (name, value))| format!("{number:6}\t    {name}_limit = {value}\n");
    let call = SceneCall {
        tool: "read_file",
        arguments: json!({"path": "limits.py"}),
        result: lines.into_iter().map(line).collect(),
    };
    Scene::of_calls(vec![call], questions)
}

fn log(rng: &mut Rng) -> Scene {
    let minute = format!("{}:{}", rng.u8(10..24), rng.u8(10..60));
    let mut seconds = sample(rng, 10..60, 10);
    seconds.sort_unstable();
    let times = seconds.iter().map(|second| format!("{minute}:{second}"));
    let jobs: Vec<_> = times.zip(names(rng, 10)).collect();
    let questions = ask_about(rng, &jobs, |(time, name)| {
        question(
            format!("At what time, as HH:MM:SS, did the job {name} start?"),
            time,
        )
    });
    let line = |(time, name)| {
        format!("orders-worker-7f9c 2026-03-04T{time}Z \x1b[32mINFO\x1b[0m started job {name}\n")
    };
    Scene::of_tool("get_logs", jobs.into_iter().map(line).collect(), questions)
}

fn tree(rng: &mut Rng) -> Scene {
    let groups = cities(rng, 6);
    let links = names(rng, 12);
    let mut result = "- main [ref=e1]:\n".to_owned();
    let mut places = Vec::new();
    for (group, links) in groups.into_iter().zip(links.chunks(2)) {
        result += &format!("\t- group \"{group}\":\n");
        for link in links {
            result += &format!("\t\t- list:\n\t\t\t- link \"{link}\"\n");
            places.push((link, group));
        }
    }
    let questions = ask_about(rng, &places, |(link, group)| {
        question(format!("In which group is the link {link}?"), group)
    });
    Scene::of_tool("browser_snapshot", result, questions)
}

fn tool_parameters(rng: &mut Rng) -> Scene {
    let limits = numbered_names(rng, 6);
    let questions = ask_about(rng, &limits, |(name, limit)| {
        let text =
            format!("Call no tool. What is the largest amount that order_plants takes for {name}?");
        question(text, limit)
    });
    let property = |(name, limit): (&str, u32)| {
        let description = format!("How many to order. The largest amount is {limit}.");
        (
            name.to_owned(),
            json!({"type": "integer", "default": null, "description": description}),
        )
    };
    let properties: Value = limits.into_iter().map(property).collect();
    let function = json!({
        "name": "order_plants",
        "description": "Orders plants.",
        "parameters": {"type": "object", "properties": properties},
    });
    Scene {
        tools: vec![json!({"type": "function", "function": function})],
        calls: Vec::new(),
        questions,
    }
}

fn linked_records(rng: &mut Rng) -> Scene {
    let link = |id: u32| format!("https://shop.example/api/v2/items/{id}/reviews");
    let items = numbered_names(rng, 8);
    let questions = ask_about(rng, &items, |&(name, id)| {
        question(format!("What is the reviews_url of {name}?"), link(id))
    });
    let record = |(name, id)| json!({"id": id, "name": name, "reviews_url": link(id)});
    let records: Value = items.into_iter().map(record).collect();
    Scene::of_tool("list_items", records.to_string(), questions)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::Rewriter;
    use crate::settings::Settings;
    use crate::settings::profile::Profile;
    use crate::settings::rules::Rule;

    fn rewritten(family: &LayoutFamily, settings: Settings) -> Vec<u8> {
        let body = (family.scene)(&mut Rng::with_seed(1))
            .request("m")
            .to_string();
        let route = settings.admit("POST", "/v1/chat/completions", []).unwrap();
        Rewriter::new(settings)
            .rewrite(&route, body.as_bytes())
            .body
            .into_owned()
    }

    #[test]
    fn each_rule_that_a_profile_adds_to_the_layout_changes_a_family() {
        // These take out only keywords and words that no question could ask about.
        let without_layout = [
            Rule::NullableTypes,
            Rule::SingleUseDefinitions,
            Rule::RestatedNames,
            Rule::RepeatedArgs,
        ];
        for (profile, earlier) in [
            (Profile::Lean, Profile::Safe),
            (Profile::Dense2, Profile::Lean),
        ] {
            let is_added = |rule: &&Rule| {
                rule.is_in(profile) && !rule.is_in(earlier) && !without_layout.contains(rule)
            };
            for &rule in Rule::ALL.iter().filter(is_added) {
                let without = Settings::from(profile).rule(rule, false);
                let needs_rule = |family| {
                    rewritten(family, profile.into()) != rewritten(family, without.clone())
                };
                assert!(FAMILIES.iter().any(needs_rule), "{rule}");
            }
        }
    }

    #[test]
    fn each_answer_stands_in_its_scene() {
        for family in FAMILIES {
            for seed in 0..50 {
                let scene = (family.scene)(&mut Rng::with_seed(seed));
                let request = scene.request("m").to_string();
                assert_eq!(scene.questions.len(), QUESTIONS_PER_SCENE);
                for question in scene.questions {
                    assert!(request.contains(&question.answer), "{}", family.name);
                }
            }
        }
    }
}
