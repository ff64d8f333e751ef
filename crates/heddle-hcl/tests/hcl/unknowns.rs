use heddle_hcl::Val;

use crate::evaluate;

/// The forms that a string can take while every variable is unknown.
fn forms(text: &str) -> String {
    let shapes = evaluate(text, &Val::Unknown).unwrap().shapes();
    shapes.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | ")
}

#[test]
fn the_known_parts_of_a_string_survive() {
    for (text, expected) in [
        (r#""${var.a}${var.b}/net.tfstate""#, "*/net.tfstate"),
        (r#"format("env/%s/%d.json", lower("X${var.a}"), var.n)"#, "env/x*/*.json"),
        (r#"join("/", ["a", var.a, "b"])"#, "a/*/b"),
        (r#""${coalesce("", var.a)}/vpc""#, "*/vpc"),
        (r#""${var.on ? "live" : "test"}/vpc""#, "live/vpc | test/vpc"),
        (r#"{ a = { key = "x" }, b = { key = "y" } }[var.env].key"#, "x | y"),
        (r#"trimsuffix(var.on ? "a.json" : "b.json", ".json")"#, "a | b"),
        (r#"try(var.a.key, "fallback")"#, "* | fallback"),
        (r#"try({ a = "x" }[var.env], "y")"#, "x | y"),
        (r#"merge({ key = "k" }, { region = var.a }).key"#, "k"),
        (r#""p-${var.a}" == "" ? "blank" : "set""#, "set"),
        ("bcrypt(\"x\")", "*"),
    ] {
        assert_eq!(forms(text), expected, "{text}");
    }
}

#[test]
fn runaway_expressions_end_as_unknown() {
    let doubling = (0..30).fold("\"ab\"".to_owned(), |inner, _| {
        format!("[for s in [{inner}] : \"${{s}}${{s}}\"][0]")
    });
    let loops = "[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : c]]]";
    let growing = r#"replace(join("", range(1000)), "", join("", range(1000)))"#;
    for text in [&doubling, loops, growing] {
        assert!(!evaluate(text, &Val::Unknown).unwrap().is_known(), "{text}");
    }
}
