//! A schema; after a NUL, the tool's description.

use promptpress::{JsonError, Profile, Rewriter};

pub fn check(data: &[u8]) {
    let Ok(data) = str::from_utf8(data) else {
        return;
    };
    let (schema, description) = data.split_once('\0').unwrap_or((data, ""));
    for &profile in Profile::ALL {
        let rewriter = Rewriter::new(profile);
        let Ok(once) = rewriter.minify_tool("t", description, schema) else {
            return assert!(serde_json::from_str::<serde_json::Value>(schema).is_err());
        };
        let twice = rewriter
            .minify_tool("t", &once.description, &once.schema)
            .expect("the output is JSON");
        assert!(JsonError::check(&twice.schema).is_ok());
        if profile != Profile::Classic {
            assert_eq!(
                (&twice.description, &twice.schema),
                (&once.description, &once.schema),
                "not idempotent"
            );
            assert!(
                once.schema.len() <= schema.len() && once.description.len() <= description.len()
            );
        }
        if profile == Profile::Safe {
            assert!(
                once.description
                    .split_ascii_whitespace()
                    .eq(description.split_ascii_whitespace())
            );
        }
    }
}
