use heddle_source::Location;
use heddle_yaml::{Dialect, Node, ParseOptions, emit, parse, parse_with};
use serde_json::{Value, json};

fn document(text: &str) -> Node {
    parse(text, "a.yaml").unwrap().remove(0)
}

fn error(text: &str) -> String {
    parse(text, "a.yaml").unwrap_err().to_string()
}

#[test]
fn values_stand_at_their_key_and_aliases_at_their_anchor() {
    let text = "\u{feff}# é\r\na: &x 1\r\nb:\r\n  - c: |\r\n      text\r\nd: *x\r\n";
    let node = document(text);
    let block = node.get("b").unwrap().items()[0].get("c").unwrap();
    assert_eq!((block.text(), block.location.to_string().as_str()), (Some("text\n"), "a.yaml:4"));
    assert_eq!(["a", "b", "d"].map(|key| node.get(key).unwrap().location.line), [2, 3, 2]);
}

#[test]
fn a_block_stands_at_its_header_and_an_omitted_value_has_no_text() {
    let node = document("- |\n  a\n- >-\n\n  b\n- &x |\n  c\n- *x\n-\n- ~\n");
    let lines: Vec<_> = node.items().iter().map(|item| item.location.line).collect();
    assert_eq!(lines[..4], [1, 3, 6, 6]);
    assert_eq!([4, 5].map(|index| &*node.items()[index].as_scalar().unwrap().text), ["", "~"]);
}

#[test]
fn empty_documents_are_skipped() {
    assert_eq!(parse("---\n# nothing\n---\na: 1\n---\n---\nb: 2\n", "a.yaml").unwrap().len(), 2);
}

#[test]
fn explicit_keys_win_over_merged_ones_and_earlier_over_later() {
    let node = document("a: &a {x: 1, w: 1}\nb: &b {w: 2, z: 2}\nc: {x: 0, <<: [*a, *b]}");
    assert_eq!(node.to_json(Dialect::Resource)["c"], json!({"x": 0, "w": 1, "z": 2}));
}

#[test]
fn the_dialects_differ_on_booleans_and_dates() {
    let node = document("[on, 2024-01-02, 0755, 0o17, 1_000, 089, 1e3, 1.10, 12:30, '1', !!str 2]");
    let expect =
        |on: Value, date: &str| json!([on, date, 493, 15, 1000, 89, 1000, 1.1, "12:30", "1", "2"]);
    assert_eq!(node.to_json(Dialect::Resource), expect("on".into(), "2024-01-02T00:00:00Z"));
    assert_eq!(node.to_json(Dialect::Yaml11), expect(true.into(), "2024-01-02"));
    assert_eq!(emit(&document("Y: no").normalized(Dialect::Yaml11)), "\"true\": false\n");
}

#[test]
fn repeated_keys_are_refused_unless_allowed() {
    assert!(error("a: 1\na: 2").contains("`a` is repeated\n  at a.yaml:2"));
    let options = ParseOptions { allow_duplicate_keys: true, line_offset: 10 };
    let node = parse_with("a: 1\na: 2", "a.yaml", options).unwrap().remove(0);
    assert_eq!((node.text_at(&["a"]), node.get("a").unwrap().location.line), (Some("2"), 12));
}

#[test]
fn bombs_cycles_and_deep_nesting_are_refused() {
    let chain = |line: fn(usize) -> String| {
        format!("a0: &a0 x\n{}", (1..300).map(line).collect::<String>())
    };
    assert!(error(&chain(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))).contains("16 MiB"));
    assert!(error(&chain(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1))).contains("200 levels"));
    assert!(error(&"- ".repeat(100_000)).contains("a.yaml:1"));
    assert!(error(&"[".repeat(100_000)).contains("a.yaml:1"));
    assert!(error("a: &a [*a]").contains("inside its own anchor"));
}

#[test]
fn printing_sorts_quotes_and_folds() {
    let long = "word ".repeat(17);
    let node = document(&format!("k10: [[1.0], {{}}]\nk2: \"yes\"\nb: \"x\\n\"\na: {long}end"));
    let folded = format!("a: {}\n  word end\n", long[5..].trim_end());
    assert_eq!(emit(&node), format!("{folded}b: |\n  x\nk2: \"yes\"\nk10:\n- - 1\n- {{}}\n"));
}

fn random_text(random: &mut fastrand::Rng) -> String {
    const PIECES: &[&str] = &[
        " ",
        " ",
        "\n",
        "\t",
        "a",
        "1",
        "0",
        "-",
        ":",
        "#",
        "'",
        "\"",
        "\\",
        "é",
        "😀",
        "yes",
        ".",
        "{",
        "some longer words that reach the margin",
        "\r",
        "2024-01-02",
        "_",
        "?",
        "|",
    ];
    (0..random.usize(..9)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn random_json(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u32(..if depth < 3 { 6 } else { 3 }) {
        0 => json!(random.i64(..)),
        1 | 2 => random_text(random).into(),
        3 => (0..random.u32(..4)).map(|_| random_json(random, depth + 1)).collect(),
        _ => (0..random.u32(..4))
            .map(|_| (random_text(random), random_json(random, depth + 1)))
            .collect(),
    }
}

#[test]
fn what_is_printed_reads_back_the_same_in_both_dialects() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let json = json!({"value": random_json(&mut random, 0)});
        let text = emit(&Node::from_json(&json, &Location::new("a.yaml", 1)));
        let node = parse(&text, "a.yaml").unwrap_or_else(|error| panic!("{error}\n{text}"));
        for dialect in [Dialect::Resource, Dialect::Yaml11] {
            assert_eq!(node[0].to_json(dialect), json, "{text}");
        }
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        match parse(&(random_text(&mut random) + &random_text(&mut random)), "a.yaml") {
            Ok(nodes) => nodes.iter().for_each(|node| assert!(emit(node).ends_with('\n'))),
            Err(error) => assert!(error.location.is_some()),
        }
    }
}
