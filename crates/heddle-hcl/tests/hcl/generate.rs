//! Seeded expressions. In a form, `<s>` is a string, `<n>` a number, `<b>` a boolean, `<l>` a list
//! of strings and `<m>` a map of strings; `<p>` is any of the first three, and `<a>` any at all.

pub const VARIABLES: &str = r#"{
  env = "prod", blank = "", n = 2, on = true, off = false, nothing = null
  zones = ["b", "a", "b"], keys = { prod = "live/net.tfstate", dev = "dev/net.tfstate" }
}"#;

/// The leaves, then the forms that hold further expressions, each on a line.
fn forms(kind: char) -> [&'static str; 2] {
    match kind {
        's' => [
            r#"""
            "a"
            "prod"
            "a/b.tf"
            "../x//y/"
            " Two words\n"
            "12"
            "true"
            "é<ß"
            "$${x}%%{y}"
            var.env
            var.env
            var.blank"#,
            r#""${<p>}-${<s>}"
            "a/${<s>}.json"
            "${<s>}"
            " x ${~ <s> ~} y "
            "%{ if <b> } a %{~ else ~} b ${<n>}%{ endif }"
            "%{ for i, z in <l> ~} ${i}=${z},%{ endfor }"
            (<b> ? <s> : <s>)
            (<b> ? <p> : <s>)
            (<l>)[<n>]
            (<m>)[<s>]
            (<m>).prod
            var.keys[<s>]
            try(<s>, <s>)
            try((<m>)[<s>], <s>)
            coalesce(<s>, var.nothing, <p>)
            lookup(<m>, <s>, <s>)
            element(<l>, <n>)
            one(<l>)
            join(<s>, <l>)
            format("%s/%d%%", <p>, <n>)
            format("%03d|%-4s|%5v|%[1]v", <n>, <s>, <p>)
            format("%s-%s", <l>...)
            lower(<s>)
            upper(<s>)
            title(<s>)
            chomp(<s>)
            trimspace(<s>)
            trim(<s>, <s>)
            trimprefix(<s>, <s>)
            trimsuffix(<s>, <s>)
            replace(<s>, <s>, <s>)
            replace(<s>, "/([a-z])\\.?(\\w*)/", "$2-$${1}")
            regex("[a-z]+", <s>)
            regex("^(?P<first>.)(?P<rest>.*)$", <s>).rest
            substr(<s>, <n>, <n>)
            basename(<s>)
            dirname(<s>)
            tostring(<p>)
            jsonencode(<a>)
            md5(<s>)
            sha1(<s>)
            sha256(<s>)"#,
        ],
        'n' => [
            "0\n1\n2\n-1\n7\n1.5\n0.1\n1e3\nvar.n",
            r#"<n> + <n>
            <n> - <n> * <n>
            (<n> / <n>)
            (<n> % <n>)
            -(<n>)
            "3" + <n>
            (<b> ? <n> : <n>)
            length(<l>)
            length(<s>)
            length(<m>)
            index(<l>, <s>)
            tonumber(<s>)
            min(<n>, <n>)
            max([<n>, <n>]...)
            abs(<n>)
            ceil(<n>)
            floor(<n>)"#,
        ],
        'b' => [
            "true\nfalse\nvar.on\nvar.off",
            r#"<b> && <b> || <b>
            !(<b>)
            !var.on && <b>
            <s> == <s>
            (<a>) != (<a>)
            (<s> == null)
            <n> < <n>
            <n> >= <n>
            can(<a>)
            contains(<l>, <p>)
            startswith(<s>, <s>)
            endswith(<s>, <s>)
            strcontains(<s>, <s>)
            alltrue([<b>, <b>])
            anytrue([<b>, <b>])
            tobool(<s>)"#,
        ],
        'l' => [
            "[]\n[\"a\"]\n[\"prod\", \"\", \"dev\"]\nvar.zones",
            r#"[<s>, <s>]
            [for z in <l> : "${z}/${<s>}" if z != <s>]
            [for k, v in <m> : "${k}${v}"]
            [for k, v in toset(<l>) : k]
            [<m>, <m>][*].prod
            (<s>)[*]
            (<b> ? <l> : <l>)
            (<b> ? [<n>] : [<s>, <s>])
            tolist([<p>, <s>])
            tolist(toset(<l>))
            split(<s>, <s>)
            regexall("[a-z]", <s>)
            concat(<l>, <l>)
            flatten([<l>, [<l>, <s>]])
            compact(<l>)
            distinct(<l>)
            sort(<l>)
            reverse(<l>)
            slice(<l>, <n>, <n>)
            coalescelist(<l>, <l>)
            keys(<m>)
            values(<m>)
            formatlist("%s-%s", <l>, <s>)
            [for i in range(<n>, 4) : "${i}"]
            [for pair in setproduct(<l>, <l>) : join("/", pair)]
            tolist(setunion(<l>, ["x"]))
            tolist(setsubtract(<l>, ["a"]))
            tolist(setintersection(<l>, ["a", "prod"]))"#,
        ],
        _ => [
            "{}\n{ prod = \"x\", a = \"y\" }\nvar.keys",
            r#"{ (<s>) = <s>, prod = <s> }
            { a = <s>, "b" : <s>, a = <s>, "b" = <s> }
            { for z in <l> : z => <s> }
            { for k, v in { for z in <l> : z => z... } : k => join("", v) }
            (<b> ? <m> : <m>)
            merge(<m>, null, <m>)
            zipmap(<l>, <l>)
            tomap({ a = <p>, prod = <s> })
            jsondecode(jsonencode(<m>))
            yamldecode("prod: x\na: '1'")"#,
        ],
    }
}

pub fn expression(random: &mut fastrand::Rng, kind: char, depth: usize) -> String {
    let kind = match kind {
        'p' => random.choice(['s', 'n', 'b']).unwrap(),
        'a' => random.choice(['s', 's', 's', 'n', 'b', 'l', 'l', 'm']).unwrap(),
        other => other,
    };
    let is_leaf = depth == 0 || depth < 3 && random.usize(..3) == 0;
    let options: Vec<_> = forms(kind)[usize::from(!is_leaf)].lines().collect();
    let mut rest = random.choice(options).unwrap().trim();
    let mut text = String::new();
    while let Some(at) = rest.as_bytes().windows(3).position(|it| it[0] == b'<' && it[2] == b'>') {
        text += &rest[..at];
        text += &expression(random, rest.as_bytes()[at + 1].into(), depth - 1);
        rest = &rest[at + 3..];
    }
    text + rest
}
