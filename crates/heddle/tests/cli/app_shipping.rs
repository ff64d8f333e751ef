//! Which files reach an app, and which of them it ships.

use std::os::unix::fs::symlink;

use heddle_testkit::Sandbox;

use crate::support::*;

fn archive(repo: &Sandbox) -> Vec<u8> {
    generated(repo);
    contents(&repo.path("../out/assets/code")).into_values().next().unwrap()
}

fn names_in_archive(repo: &Sandbox) -> String {
    repo.write("../code.zip", archive(repo));
    let script = "import zipfile; print(*zipfile.ZipFile('../code.zip').namelist())";
    repo.run(heddle_testkit::python(), &["-c", script]).ok().stdout.trim_end().to_owned()
}

#[test]
fn a_zip_depends_only_on_its_files_and_holds_no_secret_state_or_program() {
    let files = [
        (".gitignore", "node_modules\n"),
        ("node_modules/left/index.js", "ignored by git, but needed"),
        ("roots.pem", "-----BEGIN CERTIFICATE-----"),
        ("sub dir/é.txt", "text"),
        ("server.pem", "-----BEGIN RSA PRIVATE KEY-----"),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----"),
        ("gcp.json", r#"{"type": "service_account", "key": "-----BEGIN PRIVATE KEY-----"}"#),
        ("keys.py", "START = '-----BEGIN PRIVATE KEY-----'"),
        ("plan.json", r#"{"version": 1, "digest": "sha256:0", "stacks": []}"#),
        ("token.txt", "staple-in-the-attic\n"),
        ("prod.env", "A=1"),
        (".env", "A=1"),
        ("code/.env.production", "A=1"),
        (".aws/credentials", "key"),
        ("terraform.tfstate", "{}"),
        ("env/pyvenv.cfg", ""),
        ("code/__pycache__/index.pyc", ""),
    ];
    let constructs = "import os\naws.Function('f', code=os.getcwd())\n\
                      aws.Secret('s', value=open('token.txt').read().strip())";
    let [one, other] = [(); 2].map(|()| app(&[], constructs));
    for (first, last) in files.iter().zip(files.iter().rev()) {
        one.write(first.0, first.1);
        other.write(last.0, last.1);
    }
    other.run("touch", &["-t", "200101010000", "code/index.py"]).ok();
    other.run("chmod", &["600", "roots.pem"]).ok();
    other.commit();
    assert!(archive(&one) == archive(&other));
    assert_eq!(generated(&one), generated(&other), "the code tells where the checkout is");
    let shipped =
        ".gitignore code/index.py keys.py node_modules/left/index.js roots.pem sub dir/é.txt";
    assert_eq!(names_in_archive(&one), shipped);

    other.run("chmod", &["+x", "code/index.py"]).ok();
    assert!(archive(&one) != archive(&other));
    one.write(".heddleignore", "\u{feff}node_modules\r\n!/.env\r\n.git*\r\nsub*\r\n");
    symlink("../server.pem", one.path("code/harmless")).unwrap();
    symlink("../roots.pem", one.path("code/linked")).unwrap();
    assert_eq!(names_in_archive(&one), ".env code/index.py code/linked keys.py roots.pem");

    symlink(one.path("../home"), one.path("code/home")).unwrap();
    one.heddle("generate -i infra.py -o ../out")
        .exits(1)
        .says("code/home leads outside the repository");
}

#[test]
fn an_images_tag_follows_what_docker_would_be_sent() {
    let repo = app(&[], "aws.Container('web', context='web')");
    repo.write("web/Dockerfile", "FROM scratch\n")
        .write("web/.dockerignore", "# notes\n*.md\n/docs\n!docs/keep\n**/*.log\n")
        .write("web/main.py", "1");
    let tag = || generated(&repo).split("repository_url}:").nth(1).unwrap()[..24].to_owned();
    for (file, counts) in [
        ("web/README.md", false),
        ("web/docs/a", false),
        ("web/deep/a.log", false),
        ("web/.env", false),
        ("code/index.py", false),
        ("web/deep/README.md", true),
        ("web/docs/keep", true),
        ("web/main.py", true),
        ("web/Dockerfile", true),
    ] {
        let before = tag();
        repo.write(file, "edited");
        assert_eq!(tag() != before, counts, "{file}");
        let copy = file.replace("web/", "../out/assets/images/web-image/context/");
        assert!(!file.starts_with("web/") || repo.path(&copy).exists() == counts, "{file}");
    }
}

#[test]
fn selection_follows_code_images_and_imports_without_running_python() {
    let mut repo = Sandbox::new(&[]);
    repo.set("HEDDLE_PYTHON", "/no/python");
    let program = "import sys, heddle as h, settings\nsys.path.append('/elsewhere')\n\
                   from company.tags import TAGS  # import unrelated\nh.Application('shop')\n\
                   h.aws.Function('f', code='../../src/checkout')\n\
                   h.aws.Container('c', dockerfile=\"../../images/web.Dockerfile\")\n";
    let reaching = [
        "apps/shop/settings.py",
        "apps/shop/Dockerfile",
        "src/checkout/deep/main.js",
        "images/web.Dockerfile",
        "lib/company/tags.py",
        "tools/naming.py",
        "linked/data.json",
        "src/by-settings/main.js",
        "tools/cache.yaml",
    ];
    let others =
        ["src/other/main.js", "images/other", "lib/unrelated.py", "x/settings.py", "README"];
    for file in reaching.iter().chain(&others) {
        repo.write(file, "");
    }
    repo.write("apps/shop/infra.py", program)
        .write("lib/company/__init__.py", "import naming\n")
        .write("apps/shop/__init__.py", "")
        .write("apps/shop/settings.py", "CODE = '../../src/by-settings'\n")
        .write("tools/naming.py", "class Cache(Construct): definition = 'cache.yaml'\n")
        .write("cdk/infra.py", "import aws_cdk  # not heddle\n");
    symlink("../../linked", repo.path("apps/shop/link")).unwrap();
    repo.branch("change");
    let selected = |file: &str| {
        let before = repo.read(file);
        repo.write(file, format!("{before}# edited\n"));
        let listed = repo.heddle("list --changed --json").ok().json();
        repo.write(file, before);
        Vec::from_iter(list(&listed["stacks"]).iter().map(|it| text(&it["id"]))).join(" ")
    };
    reaching.iter().for_each(|file| assert_eq!(selected(file), "apps/shop", "{file}"));
    others
        .iter()
        .chain(&["cdk/infra.py"])
        .for_each(|file| assert_eq!(selected(file), "", "{file}"));

    repo.write("apps/shop/settings.py", "SRC = f'{Path(__file__).parent.parent}/src'\n").commit();
    repo.git(&["branch", "--force", "main"]);
    assert_eq!(selected("README"), "apps/shop");
}

#[test]
fn environments_and_declared_programs_are_stacks_with_states_of_their_own() {
    let repo = app(&[], "");
    repo.write("a/main.py", APP.replace("shop", "Shop"))
        .write("b/infra.py", APP.replace("\"shop\"", "name=NAME"))
        .write("b/main.tf", "resource \"terraform_data\" \"x\" {}\n")
        .write(
            "heddle.toml",
            "[stack.\".\"]\nenvironments = [\"dev\", \"prod\"]\n\
             [stack.\".:prod\"]\nbackend = { type = \"s3\", bucket = \"states\" }\n\
             [stack.a]\nprogram = \"main.py\"\n",
        );
    let listed = repo.heddle("list --json").ok().json();
    let home = repo.path("../home").display().to_string();
    let states = list(&listed["stacks"]).iter().filter(|it| it["kind"] == "app");
    let states = states.map(|it| format!("{} {}\n", text(&it["id"]), text(&it["state"])));
    insta::assert_snapshot!(String::from_iter(states).replace(&home, "~"), @r#"
    .:dev local:~/.local/share/heddle/apps/default/shop/dev/terraform.tfstate
    .:prod s3://states/heddle/default/shop/prod.tfstate
    a local:~/.local/share/heddle/apps/default/shop.d00aae6b/default/terraform.tfstate
    b:infra.py
    "#);
    repo.heddle("intent").exits(1).says("Choose with `--environment`");
    repo.heddle("up infra.py -e prod -nnn").ok().says(".:prod").never_says(".:dev");
    repo.heddle("up infra.py -e qa -nnn").exits(1).says("no app has the environment `qa`");
}
