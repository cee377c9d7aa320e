//! Terminal codes go only where the screen would look the same without them, colour apart.

use crate::harm::run;
use promptpress::Profile;

#[test]
fn codes_that_do_nothing_go_and_a_links_address_stays() {
    for (text, plain) in [
        ("\x1b[2K\x1b[1Gdone\x1b[?25h\n", "done\n"),
        ("\x1b[01m\x1b[Ka.c\x1b[m\x1b[K: note\r\n", "a.c: note\r\n"),
        ("a\x1b[2Db\n\x1b[2Kc\n", "a\x1b[2Db\nc\n"),
        (
            "see \x1b]8;;https://a.test\x1b\\docs\x1b]8;;\x1b\\\n",
            "see docs (https://a.test)\n",
        ),
    ] {
        assert_eq!(run(Profile::Lean, "CI=1 make", text), plain);
    }
}

#[test]
fn moves_and_erasures_stay() {
    for text in [
        "left\x1b[20Gright\n",
        "services:\n\x1b[2Cweb:\n",
        "failed\r\x1b[Kok\n",
        "failed\x1b[2K\x1b[1Gok\n",
        "12\x08\x1b[K\n",
        "failed\nwaiting\n\x1b[2A\x1b[2Kok\n\x1b[2K\n",
        "old\n\x1b[2J\x1b[Hnew\n",
        "\x1b7old\n\x1b8\x1b[Knew\n",
        "\x1b[?1049hmenu\x1b[?1049l\n",
    ] {
        for profile in [Profile::Lean, Profile::Dense2] {
            assert_eq!(run(profile, "make", text), text);
        }
    }
    assert_eq!(
        run(Profile::Lean, "make", "failed\r\x1b[0m\x1b[Kok\n"),
        "failed\r\x1b[Kok\n"
    );
}
