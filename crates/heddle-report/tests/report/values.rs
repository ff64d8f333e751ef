use heddle_report::text;
use insta::assert_snapshot;

use super::*;

/// The rows of one update.
fn rows(attributes: Json) -> String {
    let update = change(Action::Update, "x.a", attributes);
    let report = plain(&text::change_set(&set(vec![changed("a", vec![update])])));
    let rows = report.lines().skip(2).take_while(|line| !line.is_empty());
    rows.map(|line| format!("{}\n", &line[6..])).collect()
}

fn diff(before: impl Into<Json>, after: impl Into<Json>) -> String {
    rows(json!([{"path": "v", "before": before.into(), "after": after.into()}]))
}

#[test]
fn scalars_secrets_and_unknowns() {
    assert_snapshot!(rows(json!([
        {"path": "type", "before": 1, "after": "1"},
        {"path": "emptied", "before": "x", "after": ""},
        {"path": "added", "after": []},
        {"path": "removed", "before": {"a": [1, 2]}},
        {"path": "id", "before": "i-1", "unknown": true},
        {"path": "key", "secret": true},
        {"path": "old_key", "secret": true, "removed": true},
        {"path": "next_key", "secret": true, "unknown": true},
        {"path": "long", "before": "a".repeat(50), "after": "b".repeat(50)},
        {"path": "script", "before": "one\ntwo\n", "unknown": true},
    ])), @r#"
    ~ type     = 1 → "1"
    ~ emptied  = "x" → ""
    + added    = []
    - removed  = {a: [1, 2]}
    ~ id       = "i-1" → (known after apply)
    ~ key      = (secret) → (another secret)
    - old_key  = (secret)
    ~ next_key = (secret) → (secret, known after apply)
    ~ long
      - │ "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
      + │ "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
    ~ script
      - │ one
      - │ two
      + │ (known after apply)
    "#);
}

#[test]
fn a_yaml_item_is_not_a_deletion() {
    let before: String = (1..=20).map(|n| format!("- item {n}\n")).collect();
    assert_snapshot!(diff(&*before, before.replace("item 10", "item ten")), @r"
    ~ v
        … 6 unchanged lines
        │ - item 7
        │ - item 8
        │ - item 9
      - │ - item 10
      + │ - item ten
        │ - item 11
        │ - item 12
        │ - item 13
        … 7 unchanged lines
    ");
}

#[test]
fn whitespace_is_named_and_visible() {
    let changes = [("a\nb\n", "a \nb\r\n"), ("a\n\tb\n", "a\n    b"), ("a b", "a  b"), ("", "\n")];
    assert_snapshot!(changes.map(|(before, after)| diff(before, after)).concat(), @r#"
    ~ v (only whitespace changes)
      - │ a
      - │ b
      + │ a·
      + │ b\r
    ~ v (only whitespace changes)
        │ a
      - │ ⇥   b
      + │     b
      - (newline at the end)
    ~ v = "a b" → "a  b" (only whitespace changes)
    ~ v (only whitespace changes)
      + │
    "#);
}

#[test]
fn json_is_compared_inside() {
    let policy = |statements: Json| json!({"Version": "2012-10-17", "Statement": statements});
    let read = |actions: Json| json!({"Effect": "Allow", "Action": actions, "Resource": "arn:b/*"});
    let before = policy(json!([read(json!(["s3:GetObject"]))]));
    let after = policy(json!([
        {"Effect": "Deny", "Action": "*"},
        read(json!(["s3:GetObject", "s3:PutObject"])),
    ]));
    assert_snapshot!(diff(before.to_string(), format!("{after:#}")), @r#"
    ~ v (JSON)
        │ {
        │   Statement: [
      + │     {Effect: "Deny", Action: "*"}
        │     {
        │       Action: [
        │         "s3:GetObject"
      + │         "s3:PutObject"
        │       ]
        │       Effect: "Allow"
        │       Resource: "arn:b/*"
        │     }
        │   ]
        │   Version: "2012-10-17"
        │ }
    "#);
}

#[test]
fn json_that_means_the_same_is_said_to() {
    let changes =
        [(r#"{"a":[1]}"#, "{\n \"a\": [ 1 ]\n}"), (r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#)];
    assert_snapshot!(changes.map(|(before, after)| diff(before, after)).concat(), @r#"
    ~ v (JSON, only whitespace changes)
    ~ v (the same JSON, written differently)
      - │ {"a":1,"b":2}
      + │ {"b":2,"a":1}
    "#);
}

#[test]
fn json_that_parsing_would_alter_is_compared_as_text() {
    let changes = [
        (r#"{"a":1,"a":2,"b":1}"#, r#"{"a":7,"a":2,"b":2}"#),
        ("[123456789012345678901234]", "[123456789012345678901235]"),
    ];
    assert_snapshot!(changes.map(|(before, after)| diff(before, after)).concat(), @r#"
    ~ v = "{\"a\":1,\"a\":2,\"b\":1}" → "{\"a\":7,\"a\":2,\"b\":2}"
    ~ v = "[123456789012345678901234]" → "[123456789012345678901235]"
    "#);
}

#[test]
fn lists_are_compared_by_item() {
    let ports: Vec<_> = (1..=12).collect();
    let rule = |port: u32| json!({"port": port, "protocol": "tcp", "run": format!("a\n{port}\n")});
    let shown = diff(&ports[..], [&[0], &ports[..11]].concat())
        + &diff(json!(["1"]), json!(["2"]))
        + &diff(json!(["a", "b"]), json!(["b", "a"]))
        + &diff(json!([rule(80)]), json!([rule(81)]));
    assert_snapshot!(shown, @r#"
    ~ v
        │ [
      + │   0
        │   1
        │   2
        │   3
        │   … 5 unchanged items
        │   9
        │   10
        │   11
      - │   12
        │ ]
    ~ v = ["1"] → ["2"]
    ~ v (only the order changes)
        │ [
      + │   "b"
        │   "a"
      - │   "b"
        │ ]
    ~ v
        │ [
        │   {
      - │     port: 80
      + │     port: 81
        │     protocol: "tcp"
        │     run: (text)
        │       │ a
      - │       │ 80
      + │       │ 81
        │   }
        │ ]
    "#);
}

fn random(rng: &mut fastrand::Rng, depth: usize, words: &mut Vec<String>) -> Json {
    let mut word = || {
        words.push(format!("w{}w", rng.u8(..40)));
        words[words.len() - 1].clone()
    };
    let (first, second) = (word(), word());
    match rng.u8(..if depth == 0 { 2 } else { 4 }) {
        0 => format!("{first} {second}").into(),
        1 => format!("{first}\n{second}\n").into(),
        2 => {
            let rest = (0..rng.u8(..12)).map(|_| random(rng, depth - 1, words));
            [json!(first), json!(second)].into_iter().chain(rest).collect()
        }
        _ => json!({"a": first, "b": second, "c": random(rng, depth - 1, words)}),
    }
}

#[test]
fn whatever_only_one_side_holds_is_shown_with_its_sign() {
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut old_words, mut new_words) = (Vec::new(), Vec::new());
        let mut side = |words: &mut Vec<_>| {
            let list = json!([random(&mut rng, 2, words), random(&mut rng, 2, words)]);
            if seed % 2 == 0 { list } else { list.to_string().into() }
        };
        let shown = diff(side(&mut old_words), side(&mut new_words));
        for (sign, own, other) in [('-', &old_words, &new_words), ('+', &new_words, &old_words)] {
            for word in own.iter().filter(|word| !other.contains(word)) {
                let shows = |line: &str| line.trim_start().starts_with(sign) && line.contains(word);
                assert!(shown.lines().any(shows), "seed {seed}: no {sign}{word} in\n{shown}");
            }
        }
    }
}

#[test]
fn a_huge_value_keeps_its_small_diff() {
    let before: String = (0..100_000).map(|n| format!("line {n}\n")).collect();
    let after = before.replace("line 10\n", "ten\n").replace("line 99990\n", "");
    let shown = diff(before, after);
    let marked: Vec<_> = shown.lines().filter(|line| line.contains(['+', '-'])).collect();
    assert_eq!(marked, ["  - │ line 10", "  + │ ten", "  - │ line 99990"]);
}
