use heddle_report::text;
use insta::assert_snapshot;

use super::*;

fn report(stacks: Vec<StackPlan>) -> String {
    plain(&text::change_set(&set(stacks)))
}

pub fn chain() -> Vec<StackPlan> {
    let subnet = json!([
        {"path": "arn", "before": "arn:1", "unknown": true},
        {"path": "cidr", "before": "10.0.1.0/24", "after": "10.0.2.0/24", "forces_replacement": true},
        {"path": "ipv6", "before": "", "unknown": true},
        {"path": "outpost", "before": ""},
        {"path": "public", "before": false},
    ]);
    let kept = vec![Attribute { path: "never_shown".into(), ..Attribute::default() }];
    let network = vec![
        change(
            Action::Update,
            "output.id",
            json!([{"path": "value", "before": "s-1", "unknown": true}]),
        ),
        Change { kept, ..change(Action::Replace, "aws_subnet.a", subnet) },
    ];
    let database = Change {
        warnings: vec!["Its data is lost.".into()],
        ..change(Action::Delete, "aws_db_instance.old", json!([{"path": "id", "before": "db-1"}]))
    };
    let queue =
        change(Action::Create, "aws_sqs_queue.jobs", json!([{"path": "name", "after": "jobs"}]));
    let upstream = Reason { stack: Some("net".into()), ..Reason::default() };
    vec![
        StackPlan { reasons: because("modules/vpc/main.tf"), ..changed("net", network) },
        StackPlan { wave: 2, reasons: vec![upstream], ..changed("app", vec![queue, database]) },
        StackPlan { reasons: because("modules/vpc/main.tf"), ..stack("dns", Status::Unchanged) },
    ]
}

pub fn unplanned() -> Vec<StackPlan> {
    let error = Diagnostic::error("Unsupported argument")
        .at(Location::new("a/main.tf", 3))
        .detail("An argument named \"nmae\" is not expected here.");
    vec![
        StackPlan { errors: vec![error], ..stack("a", Status::Failed) },
        StackPlan {
            notes: vec!["It reads a, which failed.".into()],
            ..stack("b", Status::Skipped)
        },
        stack("c", Status::Deferred),
        StackPlan { signal_only: true, ..stack("d", Status::Skipped) },
        StackPlan { provisional: true, ..stack("e", Status::Unchanged) },
        StackPlan { orphans: vec!["aws_vpc.main".into()], ..stack("f", Status::Removed) },
        stack("g", Status::Unchanged),
    ]
}

#[test]
fn losses_of_all_stacks_come_first() {
    assert_snapshot!(report(chain()), @r#"
    Destroyed or replaced
      net
        ± replace aws_subnet.a  (forced by cidr)
      app
        - destroy aws_db_instance.old

    Warnings
      app
        ! aws_db_instance.old
            Its data is lost.

    ── net ── 1 to replace, 1 output to change
      because modules/vpc/main.tf changed

      ± replace aws_subnet.a
          ~ cidr = "10.0.1.0/24" → "10.0.2.0/24"  # forces replacement
          ~ arn  = "arn:1" → (known after apply)
          + known after apply: ipv6
          - empty or off: outpost = "", public = false

      ~ output.id = "s-1" → (known after apply)

    ── app ── 1 to destroy, 1 to create
      because it depends on net

      - destroy aws_db_instance.old
          ! WARNING: Its data is lost.
          - id = "db-1"

      + create aws_sqs_queue.jobs
          + name = "jobs"

    ── dns ── no changes
      because modules/vpc/main.tf changed

    Wave  Stack  Changes
       1  dns    no changes
       1  net    1 to replace, 1 output to change
       2  app    1 to destroy, 1 to create

    Plan: 1 to destroy, 1 to replace, 1 to create, 1 output to change
    Stacks: 2 changed, 1 unchanged
    Digest: sha256:1234
    "#);
}

#[test]
fn a_stack_without_a_plan_is_not_unchanged() {
    assert_snapshot!(report(unplanned()), @r#"
    ── a ── FAILED: could not be planned
      error: Unsupported argument
        at a/main.tf:3
        An argument named "nmae" is not expected here.

    ── b ── SKIPPED: not planned, so its changes are unknown
      note: It reads a, which failed.

    ── c ── DEFERRED: cannot be planned yet; no approval covers it

    ── d ── SIGNAL ONLY: the change reaches it, but heddle never plans it

    ── e ── PROVISIONAL: may differ once the stacks before it are applied

    ── f ── REMOVED: 1 object left running with no code
      not destroyed, and no longer managed by any code:
        ! aws_vpc.main

    ── g ── no changes

    Wave  Stack  Changes
       1  a      FAILED: could not be planned
       1  b      SKIPPED: not planned, so its changes are unknown
       1  c      DEFERRED: cannot be planned yet; no approval covers it
       1  d      SIGNAL ONLY: the change reaches it, but heddle never plans it
       1  e      PROVISIONAL: may differ once the stacks before it are applied
       1  f      REMOVED: 1 object left running with no code
       1  g      no changes

    Incomplete plan: 1 stack failed
    Stacks: 1 failed, 1 removed, 1 deferred, 1 skipped, 1 signal only, 1 provisional, 1 unchanged
    Digest: sha256:1234
    "#);
    for stack in unplanned().into_iter().filter(|stack| stack.id.as_str() != "g") {
        let report = report(vec![stack]);
        assert!(!report.contains("no changes") && !report.contains("unchanged"), "{report}");
    }
}

#[test]
fn nothing_to_do() {
    assert_snapshot!(report(vec![]), @r"
    Plan: no stack is affected
    Digest: sha256:1234
    ");
    assert_snapshot!(report(vec![stack("a", Status::Unchanged)]), @r"
    ── a ── no changes

    Plan: no changes
    Digest: sha256:1234
    ");
}

#[test]
fn changes_to_the_state_are_changes_but_not_losses() {
    let size = json!([{"path": "size", "before": 1, "after": 2}]);
    let changes = vec![
        Change { moved_from: Some("x.old".into()), ..Change::new("x.moved", Action::Move) },
        Change { import_id: Some("i-1".into()), ..change(Action::Update, "x.adopted", size) },
        change(Action::Forget, "x.released", json!([{"path": "id", "before": "i-2"}])),
        Change { deposed: Some("00ff".into()), ..Change::new("x.web", Action::Delete) },
        change(Action::Delete, "output.gone", json!([{"path": "value", "before": 1}])),
        Change::new("output.null", Action::Create),
    ];
    let mut stack = changed("a", changes);
    stack.options.targets = vec!["module.x".into()];
    assert_snapshot!(report(vec![stack]), @r#"
    Destroyed or replaced
      a
        - destroy x.web (deposed object 00ff)

    ── a ── 1 to destroy, 1 to forget, 1 to update, 1 to import, 1 to move, 2 outputs to change
      planned only for: module.x

      - destroy x.web (deposed object 00ff)

      > forget x.released
            not destroyed: it stays as it is, and is no longer managed
            id = "i-2"

      ~ update x.adopted
            imported from i-1
          ~ size = 1 → 2

      > move x.moved
            moved from x.old

      + output.null
      - output.gone = 1

    Plan: 1 to destroy, 1 to forget, 1 to update, 1 to import, 1 to move, 2 outputs to change
    Digest: sha256:1234
    "#);
}

#[test]
fn a_create_names_everything_in_few_lines() {
    let mut attributes: Vec<_> =
        (0..9).map(|n| json!({"path": format!("computed_{n}"), "unknown": true})).collect();
    attributes.extend([
        json!({"path": "description", "after": ""}),
        json!({"path": "encrypted", "after": false}),
        json!({"path": "ingress", "after": []}),
        json!({"path": "password", "secret": true, "added": true}),
        json!({"path": "tags.Name", "after": "db"}),
        json!({"path": "tags_all.Name", "after": "db"}),
        json!({"path": "tags_all.Team", "after": "shop"}),
    ]);
    let create = change(Action::Create, "aws_db_instance.a", attributes.into());
    assert_snapshot!(report(vec![changed("a", vec![create])]), @r#"
    ── a ── 1 to create
      + create aws_db_instance.a
          + encrypted     = false
          + password      = (secret)
          + tags.Name     = "db"
          + tags_all.Team = "shop"
            tags_all: as tags
          + known after apply: computed_0, computed_1, computed_2, computed_3, computed_4, computed_5,
                               computed_6, computed_7, computed_8
          + empty: description = "", ingress = []

    Plan: 1 to create
    Digest: sha256:1234
    "#);
}

#[test]
fn stacks_with_the_same_plan_are_shown_once() {
    let resize = |to: u32| {
        let old = Change::new("x.old", Action::Delete);
        vec![old, change(Action::Create, "x.a", json!([{"path": "size", "after": to}]))]
    };
    let stacks = [("eu", 2), ("us", 2), ("test", 1)];
    let stacks =
        stacks.map(|(id, to)| StackPlan { reasons: because("m.tf"), ..changed(id, resize(to)) });
    assert_snapshot!(report(stacks.into()), @r"
    Destroyed or replaced
      eu, test, us
        - destroy x.old

    ── eu, us ── each: 1 to destroy, 1 to create
      because m.tf changed

      - destroy x.old

      + create x.a
          + size = 2

    ── test ── 1 to destroy, 1 to create
      because m.tf changed

      - destroy x.old

      + create x.a
          + size = 1

    Wave  Stack  Changes
       1  eu     1 to destroy, 1 to create
       1  test   1 to destroy, 1 to create
       1  us     1 to destroy, 1 to create

    Plan: 3 to destroy, 3 to create
    Stacks: 3 changed
    Digest: sha256:1234
    ");
}

#[test]
fn an_object_change_in_many_clusters_is_shown_once_with_all_its_causes() {
    let cluster = |name: &str, more: Option<Change>| {
        let causes = [Location::new(format!("{name}/patch.yaml"), 7)];
        let replicas =
            json!([{"path": "spec.replicas", "before": 2, "after": 3, "causes": causes}]);
        let changes =
            [change(Action::Update, "Deployment/shop/web", replicas)].into_iter().chain(more);
        StackPlan { kind: Kind::Flux, ..changed(name, changes.collect()) }
    };
    let extra = Change::new("Namespace/trial", Action::Create);
    let clusters = vec![cluster("eu", None), cluster("test", Some(extra)), cluster("us", None)];
    assert_snapshot!(report(clusters), @r"
    ── eu, us and 1 more ── in common: 1 to update
      eu, us, test

      ~ update Deployment/shop/web
          ~ spec.replicas = 2 → 3  # eu/patch.yaml:7, us/patch.yaml:7, test/patch.yaml:7

    ── eu, us ── each: 1 to update
      1 change in common with other stacks, shown above

    ── test ── 1 to create, 1 to update
      1 change in common with other stacks, shown above

      + create Namespace/trial

    Wave  Stack  Changes
       1  eu     1 to update
       1  test   1 to create, 1 to update
       1  us     1 to update

    Plan: 1 to create, 3 to update
    Stacks: 3 changed
    Digest: sha256:1234
    ");
}

#[test]
fn objects_that_look_alike_once_masked_are_each_shown() {
    let user = Change::new("x.user[\"(secret)\"]", Action::Delete);
    let report = report(vec![changed("a", vec![user.clone(), user])]);
    assert_eq!(report.matches("- destroy x.user").count(), 4, "{report}");
}

#[test]
fn only_styles_steer_the_terminal() {
    let styled = text::change_set(&saying_everywhere(AWKWARD));
    let mut rest = styled.clone();
    for code in [0, 1, 2, 31, 32, 33, 36] {
        rest = rest.replace(&format!("\u{1b}[{code}m"), "");
    }
    assert_ne!(rest, styled);
    assert!(!rest.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{rest:?}");
    assert!(rest.contains(r"a\u{1b}[2J\r\u{7}\u{9b}\u{202e}\n"));
}
