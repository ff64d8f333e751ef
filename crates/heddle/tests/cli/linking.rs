//! Previews against what upstreams will output.

use serde_json::json;

use crate::support::*;

const UPSTREAM: &str = r#"resource "terraform_data" "x" { triggers_replace = 1 }
output "id" { value = terraform_data.x.id }
output "zones" { value = toset(["a", "b"]) }
output "ids" { value = tolist(["fixed", terraform_data.x.id]) }
output "net" { value = { cidr = "10.0.0.0/16 $${not.code} %%{either}", id = terraform_data.x.id } }
"#;

#[test]
fn what_is_known_stays_known_beside_what_is_not() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("a/main.tf", UPSTREAM).write(
            "b/main.tf",
            read("a")
                + r#"locals { a = data.terraform_remote_state.a.outputs }
resource "terraform_data" "zone" { for_each = local.a.zones }
resource "terraform_data" "each" {
  count = length(local.a.ids)
  input = local.a.ids[count.index]
}
resource "terraform_data" "text" {
  depends_on = [data.terraform_remote_state.a]
  input = {
    cidr  = local.a.net.cidr
    words = "data.terraform_remote_state.a"
    doc   = <<-EOT
      é "id": ${data.terraform_remote_state.a.outputs.id}
    EOT
    line  = "é\n${data.terraform_remote_state.a.outputs.id}"
  }
}
"#,
        );
        let set = repo.plan("--all");
        let text = |path| attribute(&set, "b", "terraform_data.text", path);
        assert_eq!(text("input.cidr")["after"], "10.0.0.0/16 ${not.code} %{either}");
        assert_eq!(text("input.words")["after"], "data.terraform_remote_state.a");
        assert!(text("input.doc")["unknown"] == true && text("input.line")["unknown"] == true);
        assert!(actions(&set, "b").contains("create terraform_data.zone[\"b\"]"));
        repo.apply().ok();

        let set = repo.branch("change").edit("a/main.tf", "= 1", "= 2").plan("");
        assert_eq!(actions(&set, "b"), "update terraform_data.each[1], update terraform_data.text");
        repo.apply().ok();
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

#[test]
fn reads_in_modules_under_for_each_and_in_json_are_linked() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("a/main.tf", UPSTREAM)
            .write("still/main.tf", "resource \"terraform_data\" \"x\" {}\noutput \"id\" { value = \"still\" }\n")
            .write(
                "modules/lookup/main.tf",
                "variable \"name\" {}\ndata \"terraform_remote_state\" \"it\" {\n count = 1\n backend = \"local\"\n \
                 config = { path = \"${path.root}/../${var.name}/terraform.tfstate\" }\n}\n\
                 output \"id\" { value = data.terraform_remote_state.it[0].outputs.id }\n",
            )
            .write(
                "by module/main.tf",
                "module \"m\" {\r\n for_each = toset([\"a\", \"still\"])\r\n source = \"../modules/lookup\"\r\n name = each.key\r\n}\r\n\
                 resource \"terraform_data\" \"x\" { input = { for k, m in module.m : k => m.id } }\r\n",
            )
            .write(
                "each/main.tf",
                "\u{feff}data \"terraform_remote_state\" \"all\" {\n for_each = toset([\"a\", \"still\"])\n backend = \"local\"\n \
                 config = { path = \"../${each.key}/terraform.tfstate\" }\n}\n\
                 resource \"terraform_data\" \"x\" { input = { for k, it in data.terraform_remote_state.all : k => it.outputs.id } }\n",
            )
            .write(
                "json/main.tf.json",
                json!({
                    "data": {"terraform_remote_state": {"a": {"backend": "local", "config": {"path": "../a/terraform.tfstate"}}}},
                    "resource": {"terraform_data": {"x": {"input": {"a": "${data.terraform_remote_state.a.outputs.id}"}}}},
                })
                .to_string(),
            );
        let set = repo.deploy().branch("change").edit("a/main.tf", "= 1", "= 2").plan("");
        for id in ["by module", "each", "json"] {
            let attributes =
                &find(&stack(&set, id)["changes"], "address", "terraform_data.x")["attributes"];
            assert_eq!(find(attributes, "path", "input.a")["unknown"], true);
            assert!(list(attributes).iter().all(|it| it["path"] != "input.still"), "{attributes}");
        }
        repo.apply().ok();
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

#[test]
fn a_read_that_the_code_does_not_settle_is_learned_from_the_plan() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("a/main.tf", UPSTREAM)
            .write("names/main.tf", "resource \"terraform_data\" \"x\" {}\noutput \"which\" { value = \"a\" }\n")
            .write(
                "0-reader/main.tf",
                read("names")
                    + &read("a").replace("../a/", "../${data.terraform_remote_state.names.outputs.which}/")
                    + "resource \"terraform_data\" \"x\" { input = data.terraform_remote_state.a.outputs.id }\n",
            );
        let set = repo.deploy().branch("change").edit("a/main.tf", "= 1", "= 2").plan("");
        assert_eq!(statuses(&set), "a changed, 0-reader changed");
        assert_eq!(attribute(&set, "0-reader", "terraform_data.x", "input")["unknown"], true);
        repo.apply().ok();
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

#[test]
fn a_read_inside_a_downloaded_module_is_linked_and_a_moved_module_is_refused() {
    let repo = repository(&["tofu"]);
    let module = read("a")
        + "resource \"terraform_data\" \"x\" { input = data.terraform_remote_state.a.outputs.id }\n";
    let publish = |text: String| {
        repo.write("../module/main.tf", text);
        for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "module"]] {
            repo.git(&[&["-C", "../module"], arguments].concat());
        }
    };
    publish(module.clone());
    let source = format!("git::file://{}", repo.path("../module").display());
    repo.write("a/main.tf", UPSTREAM)
        .write("b/main.tf", format!("module \"m\" {{ source = \"{source}\" }}\n"));
    let set = repo.plan("--all");
    assert_eq!(stack(&set, "b")["waits_for"], json!(["a"]));
    assert_eq!(attribute(&set, "b", "module.m.terraform_data.x", "input")["unknown"], true);
    publish(module + "# moved on\n");
    repo.apply().exits(3).says("the downloaded module m");
    assert!(!repo.path("b/.terraform").exists());
}

#[test]
fn for_each_over_an_unknown_is_deferred_and_up_goes_on_to_it() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("a/main.tf", UPSTREAM)
            .write("b/main.tf", read("a") + "resource \"terraform_data\" \"x\" { for_each = toset([data.terraform_remote_state.a.outputs.id]) }\noutput \"n\" { value = 1 }\n")
            .write("c/main.tf", read("b") + "output \"n\" { value = data.terraform_remote_state.b.outputs.n }\n");
        let set = repo.plan("--all");
        assert_eq!(statuses(&set), "a changed, b deferred, c deferred");
        assert!(text(&stack(&set, "b")["notes"][0]).contains("b/main.tf:5"), "{set:#}");
        repo.apply().exits(3).says("heddle plan b");

        repo.edit("a/main.tf", "= 1", "= 2").heddle("up --all --yes").ok().says("were deferred");
        repo.heddle("plan --all --detailed-exitcode").ok();
    }
}

#[test]
fn an_output_that_the_change_removes_fails_its_reader() {
    let repo = changed_chain("tofu");
    repo.edit("a/main.tf", "\"region\"", "\"place\"");
    let ran = repo.heddle("plan").exits(1).says("b/main.tf:7").never_says("heddle_");
    ran.says("data.terraform_remote_state.a.outputs.region");
}

#[test]
fn a_declared_input_carries_values_and_unknowns() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        repo.write("a/main.tf", UPSTREAM)
            .write("heddle.toml", "[stack.b]\ninputs.id = { from = \"a\", output = \"id\" }\ninputs.zones = { from = \"a\", output = \"zones\" }\n")
            .write(
                "b/main.tf",
                r#"variable "id" {
  type = string
  validation {
    condition     = length(var.id) > 3
    error_message = "Too short."
  }
}
variable "zones" { type = set(string) }
resource "terraform_data" "x" {
  for_each = var.zones
  input    = var.id
}
output "id" { value = var.id }
"#,
            );
        let set = repo.plan("--all");
        assert_eq!(attribute(&set, "b", "terraform_data.x[\"a\"]", "input")["unknown"], true);
        repo.apply().ok();
        assert_eq!(repo.output("a", "id"), repo.output("b", "id"));
        assert_eq!(statuses(&repo.plan("b")), "b unchanged");
        repo.edit("heddle.toml", "output = \"zones\"", "output = \"zone\"")
            .heddle("plan b")
            .exits(1)
            .says("Did you mean `zones`?");
    }
}

#[test]
fn a_stack_that_is_only_ordered_after_a_change_is_provisional() {
    let repo = repository(&["tofu"]);
    repo.write("heddle.toml", "[stack.prod]\nafter = [\"staging\"]\n")
        .write("staging/main.tf", "resource \"terraform_data\" \"x\" {\n provisioner \"local-exec\" { command = \"exit 1\" }\n}\n")
        .write("prod/main.tf", "resource \"terraform_data\" \"x\" {}\n");
    let set = repo.plan("--all");
    assert!(stack(&set, "prod")["provisional"] == true && stack(&set, "prod")["wave"] == 2);
    repo.apply().exits(1);
    assert!(!repo.path("prod/terraform.tfstate").exists());
}

#[test]
fn a_cycle_is_named_and_other_stacks_still_plan() {
    let repo = chain("tofu");
    repo.write("a/back.tf", read("c"))
        .write("other/main.tf", "resource \"terraform_data\" \"x\" {}\n");
    let set = repo.heddle("plan --all --format json").exits(1).says("a -> c -> b -> a").json();
    assert_eq!(statuses(&set), "a failed, b failed, c failed, other changed");
    repo.heddle("list").exits(1).says("a -> c -> b -> a");
}

#[test]
fn references_are_linked_in_every_form_of_template() {
    let repo = repository(&["tofu"]);
    let reader = r#"resource "terraform_data" "x" {
  input = {
    looped  = "%{for id in data.terraform_remote_state.a.outputs.ids}${id},%{endfor}"
    chosen  = "%{if data.terraform_remote_state.a.outputs.ids[0] == ""}none%{endif}"
    heredoc = <<-TEXT
      é
        ${data.terraform_remote_state.a.outputs.ids[0]}
      %{for id in data.terraform_remote_state.a.outputs.ids~}
      ${id}
      %{endfor~}
    TEXT
  }
}
"#;
    repo.write(
        "a/main.tf",
        "resource \"terraform_data\" \"x\" {}\noutput \"ids\" { value = [terraform_data.x.id] }\n",
    )
    .write("b/main.tf", read("a") + reader);
    let set = repo.plan("--all");
    for path in ["input.looped", "input.chosen", "input.heredoc"] {
        assert_eq!(attribute(&set, "b", "terraform_data.x", path)["unknown"], true);
    }
    repo.apply().ok();
}

#[test]
fn a_partly_unknown_output_has_the_type_that_it_will_have() {
    for binary in BOTH {
        let repo = repository(&[binary]);
        let outputs = "resource \"terraform_data\" \"x\" { triggers_replace = 1 }\n\
                       output \"set\" { value = toset([terraform_data.x.id, \"zzz\"]) }\n\
                       output \"third\" { value = 100 / 3 }\noutput \"o\" { value = \"text\" }\n";
        let reader = "locals { a = data.terraform_remote_state.a.outputs }\n\
                      resource \"terraform_data\" \"x\" { input = [tolist(local.a.set)[0], \"${local.a.third}\", local.a.o] }\n";
        let repeated = "resource \"terraform_data\" \"x\" { for_each = data.terraform_remote_state.a.outputs.set }\n";
        repo.write("a/main.tf", outputs)
            .write("b/main.tf", read("a") + reader)
            .write("c/main.tf", read("a") + repeated);
        assert_eq!(statuses(&repo.plan("--all")), "a changed, b changed, c deferred");
        repo.heddle(&format!("apply {PLAN} b a")).ok();

        repo.edit("a/main.tf", "= 1 ", "= 2 ")
            .edit(
                "a/main.tf",
                "\"text\"",
                "jsondecode(\"{\\\"id\\\": \\\"${terraform_data.x.id}\\\"}\")",
            )
            .edit("b/main.tf", "local.a.o", "local.a.o.id");
        repo.heddle("up a b --only --yes").ok();
    }
}

#[test]
fn a_declared_input_is_not_shown_as_its_type_would_not_leave_it() {
    let repo = repository(&["tofu"]);
    let upstream = "resource \"terraform_data\" \"x\" {}\noutput \"o\" { value = { id = terraform_data.x.id, port = 80 } }\n";
    let reader = "variable \"o\" { type = object({ id = string, port = string }) }\nvariable \"m\" { type = map(string) }\n\
                  resource \"terraform_data\" \"x\" {\n for_each = var.m\n input = [var.o, each.value]\n}\n";
    let inputs = "[stack.b]\ninputs.o = { from = \"a\", output = \"o\" }\ninputs.m = { from = \"a\", output = \"o\" }\n";
    repo.write("a/main.tf", upstream).write("b/main.tf", reader).write("heddle.toml", inputs);
    assert_eq!(statuses(&repo.plan("--all")), "a changed, b changed");
    repo.apply().ok();
}

#[test]
fn a_reader_that_is_behind_another_upstream_is_planned() {
    let repo = repository(&["tofu"]);
    let reader = "output \"v\" { value = data.terraform_remote_state.b.outputs.v }\n";
    repo.write("a/main.tf", "output \"v\" { value = 1 }\n")
        .write("b/main.tf", "output \"v\" { value = 1 }\n")
        .write("c/main.tf", read("a") + &read("b") + reader)
        .deploy();
    assert_eq!(statuses(&repo.plan("a")), "a unchanged");
    repo.edit("b/main.tf", "1", "2").heddle("up b --only --yes").ok();
    assert_eq!(statuses(&repo.plan("a")), "a unchanged, c changed");
}
