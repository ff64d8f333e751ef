use heddle_model::Read;
use heddle_report::diagram::{self, Diagram, Edge, Node};
use insta::assert_snapshot;

use super::*;

fn nested(text: &str) -> Diagram {
    let mut diagram = Diagram::new(text);
    let outer = diagram.add_group(text, None);
    let inner = diagram.add_group("inner", Some(outer));
    let [a, b, c] = [None, Some(outer), Some(inner)].map(|group| {
        diagram.add_node(Node {
            label: text.into(),
            sub_label: "sub".into(),
            group,
            ..Node::default()
        })
    });
    diagram.add_edge(Edge { label: Some(text.into()), ..Edge::new(a, c) });
    diagram.add_edge(Edge { dashed: true, ..Edge::new(c, b) });
    diagram
}

/// The left, top, right and bottom of each rectangle of a class.
fn rectangles(svg: &str, class: &str) -> Vec<[i64; 4]> {
    let rectangle = |tag: &str| {
        let [x, y, width, height] = ["x", "y", "width", "height"].map(|name| -> i64 {
            let value = tag.split(&format!(" {name}=\"")).nth(1).unwrap();
            value[..value.find('"').unwrap()].parse().unwrap()
        });
        [x, y, x + width, y + height]
    };
    svg.split(&format!("<rect class=\"{class}\"")).skip(1).map(rectangle).collect()
}

fn holds(outer: [i64; 4], inner: [i64; 4]) -> bool {
    outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3]
}

#[test]
fn stacks_as_text() {
    let diagram = diagram::of_stacks(&summaries::listed());
    assert_snapshot!(diagram.mermaid(), @r#"
    flowchart LR
      n0("net<br>terraform, wave 1, changed"):::strong
      n1("old<br>terraform, wave 1, removed"):::danger
      n2("app<br>terraform, wave 2")
      n3("eu/db"):::muted
      n0 --> n2
      n1 -.->|"then"| n2
      n3 -.->|"maybe"| n2
      classDef strong stroke:#2f81f7,stroke-width:2px
      classDef muted stroke:#7d8590,stroke-dasharray:4 3
      classDef danger stroke:#e5484d,stroke-width:2px
    "#);
    assert_snapshot!(diagram.dot(), @r##"
    digraph "Stacks" {
      graph [rankdir=LR, fontname=Helvetica, labeljust=l, style=rounded]
      node [shape=box, style=rounded, fontname=Helvetica]
      edge [fontname=Helvetica, fontsize=10]
      n0 [label="net\nterraform, wave 1, changed", color="#2f81f7", penwidth=2]
      n1 [label="old\nterraform, wave 1, removed", color="#e5484d", penwidth=2]
      n2 [label="app\nterraform, wave 2"]
      n3 [label="eu/db", color="#7d8590", fontcolor="#7d8590", style="rounded,dashed"]
      n0 -> n2
      n1 -> n2 [label="then"] [style=dashed]
      n3 -> n2 [label="maybe"] [style=dashed]
    }
    "##);
}

#[test]
fn groups_nest_and_labels_stay_text() {
    let diagram = nested("a[\"<b>\\N&\"]\n");
    assert_snapshot!(diagram.mermaid(), @r#"
    flowchart LR
      n0("a#91;#34;#60;b#62;#92;N#38;#34;#93;#92;n<br>sub")
      subgraph g0["a#91;#34;#60;b#62;#92;N#38;#34;#93;#92;n"]
        n1("a#91;#34;#60;b#62;#92;N#38;#34;#93;#92;n<br>sub")
        subgraph g1["inner"]
          n2("a#91;#34;#60;b#62;#92;N#38;#34;#93;#92;n<br>sub")
        end
      end
      n0 -->|"a#91;#34;#60;b#62;#92;N#38;#34;#93;#92;n"| n2
      n2 -.-> n1
    "#);
    assert_snapshot!(diagram.dot(), @r#"
    digraph "a[\"<b>\\N&amp;\"]\\n" {
      graph [rankdir=LR, fontname=Helvetica, labeljust=l, style=rounded]
      node [shape=box, style=rounded, fontname=Helvetica]
      edge [fontname=Helvetica, fontsize=10]
      n0 [label="a[\"<b>\\N&amp;\"]\\n\nsub"]
      subgraph cluster_0 { label="a[\"<b>\\N&amp;\"]\\n"
        n1 [label="a[\"<b>\\N&amp;\"]\\n\nsub"]
        subgraph cluster_1 { label="inner"
          n2 [label="a[\"<b>\\N&amp;\"]\\n\nsub"]
        }
      }
      n0 -> n2 [label="a[\"<b>\\N&amp;\"]\\n"]
      n2 -> n1 [style=dashed]
    }
    "#);
    let tags = |text| nested(text).svg().matches(['<', '>', '"']).count();
    assert_eq!(tags(AWKWARD), tags("plain"));
}

#[test]
fn a_group_is_drawn_around_its_members() {
    let svg = nested("name").svg();
    let (page, groups, boxes) =
        (rectangles(&svg, "page")[0], rectangles(&svg, "group"), rectangles(&svg, "box"));
    assert!(holds(page, groups[0]) && holds(page, boxes[0]) && holds(groups[0], groups[1]));
    let inside = |group| boxes.iter().map(|node| holds(group, *node)).collect::<Vec<_>>();
    assert_eq!(inside(groups[0]), [false, true, true]);
    assert_eq!(inside(groups[1]), [false, false, true]);
}

#[test]
fn every_stack_and_read_is_drawn_at_any_size() {
    for size in [0, 1, 12, 5000] {
        let stacks: Vec<_> = (0..size)
            .map(|n| {
                let read = Read { stack: (&*format!("s{}", n / 4)).into(), location: None };
                StackSummary { reads: vec![read], ..summary(&format!("s{n}"), 1) }
            })
            .collect();
        let svg = diagram::of_stacks(&stacks).svg();
        let boxes = rectangles(&svg, "box");
        assert_eq!(boxes.len(), size);
        assert_eq!(svg.matches("class=\"edge\"").count(), size.saturating_sub(1));
        assert!(
            (1..size).all(|n| boxes[n / 4][2] < boxes[n][0]),
            "a reader is right of its upstream"
        );
    }
}

#[test]
fn a_large_cycle_is_drawn() {
    let mut diagram = Diagram::new("ring");
    let nodes: Vec<_> = (0..1000).map(|_| diagram.add_node(Node::default())).collect();
    (0..1000).for_each(|n| diagram.add_edge(Edge::new(nodes[n], nodes[(n + 1) % 1000])));
    assert_eq!(diagram.svg().matches("class=\"edge\"").count(), 1000);
}
