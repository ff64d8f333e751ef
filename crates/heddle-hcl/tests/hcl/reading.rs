use heddle_hcl::hcl_edit::Span;
use heddle_hcl::syntax::Body;
use heddle_hcl::{config_files, json_to_native, parse};

#[test]
fn each_engine_loads_its_own_files() {
    let names = [
        "z.tf",
        "override.tf",
        "a_override.tofu",
        "main.tf",
        "main.tofu",
        "main.tf.json",
        ".#x.tf",
        "x.tf~",
        "#x.tf#",
        "b.tf.json",
        "b.tofu.json",
        "UPPER.TF",
        "x.tfvars",
    ];
    let tofu =
        ["b.tofu.json", "main.tf.json", "main.tofu", "z.tf", "a_override.tofu", "override.tf"];
    assert_eq!(config_files(names, true), tofu);
    let terraform = ["b.tf.json", "main.tf", "main.tf.json", "z.tf", "override.tf"];
    assert_eq!(config_files(names, false), terraform);
}

#[test]
fn spans_hold_after_a_repeated_key() {
    let text = "a = { \"é\" = 1, \"é\" = 2 }\r\nb = data.x.y\r\n";
    let body = parse("main.tf", text).unwrap();
    assert_eq!(&text[body.get_attribute("b").unwrap().value.span().unwrap()], "data.x.y");
}

#[test]
fn json_items_keep_their_lines() {
    let json = r#"{
  "module": {
    "a": {
      "source": "../a"
    },
    "b": {
      "source": "../b"
    }
  }
}"#;
    let body = Body::parse("main.tf.json", json).unwrap();
    let lines: Vec<_> =
        body.blocks.iter().map(|it| (it.line, it.body.attributes[0].line)).collect();
    assert_eq!(lines, [(3, 4), (6, 7)]);
}

#[test]
fn errors_name_the_line_and_never_quote_it() {
    let deep = format!("\na = {}1{}", "[".repeat(100_000), "]".repeat(100_000));
    let deep_json = format!("\n{}", "[".repeat(100_000));
    let many_repeats = format!("\na = {{ {} }}", "hunter2 = 1, ".repeat(100_000));
    let cases = [
        ("main.tf", "a = 1\nb = \"hunter2\" x\n", "invalid HCL"),
        ("main.tf", &deep, "an expression is nested too deeply"),
        ("main.tf", &many_repeats, "invalid HCL"),
        ("main.tf.json", "{\n\"hunter2\" }", "invalid JSON configuration"),
        ("main.tf.json", "{\n\"module\": \"hunter2\" }", "invalid JSON configuration"),
        ("main.tf.json", &deep_json, "invalid JSON configuration"),
    ];
    for (file, text, summary) in cases {
        let error = Body::parse(file, text).unwrap_err();
        assert_eq!((&*error.summary, error.location.as_ref().unwrap().line), (summary, 2));
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn damaged_text_never_panics() {
    let json = r#"{"locals": {"a": "é${f(\"}é\\\"\", {b = \"$${\"})}", "b": [1, {"c": null}]}, "module": [{"m": {}}]}"#;
    let native = json_to_native("main.tf.json", json).unwrap()
        + "x = <<-E\n é${~ a[*].b }\n E\ny = { é = 1, é = 2 }\n";
    let mut random = fastrand::Rng::with_seed(3);
    let mut rejected = 0;
    for (file, text) in [("main.tf.json", json), ("main.tf", &native)].repeat(1500) {
        let mut letters: Vec<_> = text.chars().collect();
        for _ in 0..random.usize(1..4) {
            let (from, to) = (random.usize(..letters.len()), random.usize(..letters.len()));
            letters[to] = letters[from];
        }
        rejected += usize::from(Body::parse(file, &String::from_iter(letters)).is_err());
    }
    assert!((1000..2990).contains(&rejected), "{rejected}");
}
