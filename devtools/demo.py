"""Deploys examples/shop to moto, changes it on a branch, and plans and applies that change."""

import contextlib
import http.client
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from devtools.tools import ROOT, has_pulumi, tool

STATE_BUCKET = "shop-terraform-state"
# Each is a file, text in it, and what that text becomes.
EDITS = [
    ("modules/network/main.tf", 'zones = ["a", "b"]', 'zones = ["a", "b", "c"]'),
]
PULUMI_STACK = "live/status"
# All that is taken from the user's environment: how to draw on the terminal.
TERMINAL_VARIABLES = ("TERM", "COLORTERM", "NO_COLOR", "CLICOLOR_FORCE", "LANG")


def main(with_pulumi: bool) -> None:
    # Both end the demo as Ctrl-C does, so that it cleans up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        programs = [build(), tool("tofu"), tool("terragrunt"), Path(shutil.which("git") or "git")]
        with_pulumi = with_pulumi or has_pulumi()
        if with_pulumi:
            programs += [tool("pulumi"), tool("pulumi-language-yaml")]
        mirror, moto_server = tool("provider-aws"), tool("moto_server")
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="heddle-demo-") as scratch:
            top, port = Path(scratch).resolve(), free_port()
            env = sealed_environment(top, programs, mirror, port)
            shop = Path(shutil.copytree(ROOT / "examples/shop", top / "shop"))
            if not with_pulumi:
                leave_out_pulumi(shop)
            with moto(moto_server, port, env):
                tour(shop, env)
        say(f"Done in {time.monotonic() - started:.0f} s. The copy and moto are gone.")
    except KeyboardInterrupt:
        say("Interrupted. Nothing is left behind.")
        sys.exit(130)


def leave_out_pulumi(shop: Path) -> None:
    shutil.rmtree(shop / PULUMI_STACK)
    settings = shop / "heddle.toml"
    section = rf'(?m)^\[stack\."{PULUMI_STACK}"\]\n(?:\w.*\n)*'
    settings.write_text(re.sub(section, "", settings.read_text()))
    say(
        f"pulumi is not installed yet, so the Pulumi stack {PULUMI_STACK} is left out.\n"
        "`./dev demo --with-pulumi` brings it in; building pulumi takes Go and some minutes."
    )


def tour(repository: Path, env: dict[str, str]) -> None:
    def run(command: str, shown: bool = True) -> None:
        if shown:
            print(f"$ {command}", flush=True)
        run_to_the_end(shlex.split(command), repository, env)

    run("git init --quiet --initial-branch=main", shown=False)
    run("git add --all", shown=False)
    run("git commit --quiet --message 'Add the shop'", shown=False)

    say("1. heddle finds the stacks of a copy of examples/shop, and what each reads.")
    run("heddle list --all")

    say("2. Nothing is deployed yet. One command plans the chain and applies it to moto.")
    # The app in `orders` is left out: moto takes minutes over its queue.
    run("heddle up live --yes")

    say("3. On a branch, the shop grows into a third availability zone.")
    run("git switch --quiet --create third-zone")
    for file, old, new in EDITS:
        text = (repository / file).read_text()
        if old not in text:
            sys.exit(f"examples/shop/{file} no longer holds `{old}`; update EDITS in {__file__}")
        (repository / file).write_text(text.replace(old, new))
    run("git --no-pager diff --unified=1")

    say("4. Each stack that this reaches is planned against what its upstreams will output.")
    run("heddle plan --out ../third-zone.json")

    say("5. Each stack gets what that plan showed for it, or is left alone.")
    run("heddle apply ../third-zone.json")


def say(text: str) -> None:
    bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    print(f"\n\033[1m{text}\033[0m\n" if bold else f"\n{text}\n", flush=True)


def build() -> Path:
    """Builds heddle, and asks cargo where it went."""
    command = ["cargo", "build", "--locked", "--package", "heddle"]
    command += ["--message-format=json-render-diagnostics"]
    output = subprocess.run(command, check=True, cwd=ROOT, stdout=subprocess.PIPE).stdout
    programs = [json.loads(line).get("executable") for line in output.splitlines()]
    return Path(next(program for program in programs if program))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def sealed_environment(top: Path, programs: list[Path], mirror: Path, port: int) -> dict[str, str]:
    """An environment with none of the user's settings or credentials, which leads only to moto."""
    for directory in ("bin", "home", "tmp"):
        (top / directory).mkdir()
    for program in programs:
        (top / "bin" / program.name).symlink_to(program)
    (top / "cli.tfrc").write_text(
        "disable_checkpoint = true\n"
        "provider_installation {\n"
        f"  filesystem_mirror {{ path = {json.dumps(str(mirror), ensure_ascii=False)} }}\n"
        "}\n"
    )
    url = f"http://127.0.0.1:{port}"
    return {name: os.environ[name] for name in TERMINAL_VARIABLES if name in os.environ} | {
        "PATH": f"{top / 'bin'}:/usr/bin:/bin",
        "HOME": str(top / "home"),
        "TMPDIR": str(top / "tmp"),
        "TF_CLI_CONFIG_FILE": str(top / "cli.tfrc"),
        "CHECKPOINT_DISABLE": "1",
        "PULUMI_BACKEND_URL": f"file://{top / 'pulumi-state'}",
        "PULUMI_HOME": str(top / "home/.pulumi"),
        "PULUMI_CONFIG_PASSPHRASE": "demo",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_ENDPOINT_URL": url,
        "AWS_MAX_ATTEMPTS": "2",
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "demo",
        "GIT_AUTHOR_EMAIL": "demo@example.invalid",
        "GIT_COMMITTER_NAME": "demo",
        "GIT_COMMITTER_EMAIL": "demo@example.invalid",
    }


@contextlib.contextmanager
def moto(program: Path, port: int, env: dict[str, str]) -> Iterator[None]:
    """A stand-in for AWS on loopback, with the bucket for the states."""
    settings = {
        "MOTO_PORT": str(port),
        "S3_IGNORE_SUBDOMAIN_BUCKETNAME": "true",
        "MOTO_EC2_LOAD_DEFAULT_AMIS": "false",
    }
    # In a session of its own it outlives a Ctrl-C, so the engines can still save their state.
    server = subprocess.Popen(
        [program, "-H", "127.0.0.1", "-p", str(port)],
        env=env | settings,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + 120
        while not make_bucket(port):
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"moto did not start; run `{program} -p {port}` to see why")
            time.sleep(0.1)
        yield
    finally:
        server.kill()
        server.wait()


def make_bucket(port: int) -> bool:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as server:
        try:
            server.request("PUT", f"/{STATE_BUCKET}")
            return server.getresponse().status == 200
        except OSError:
            return False


def run_to_the_end(command: list[str], directory: Path, env: dict[str, str]) -> None:
    """Runs a command. If the demo is stopped, the command is told so and gets time to wind down."""
    # In a group of its own it gets one interrupt from here, and no second one from the terminal.
    child = subprocess.Popen(
        command, cwd=directory, env=env, stdin=subprocess.DEVNULL, start_new_session=True
    )
    interrupted = False
    while child.returncode is None:
        try:
            child.wait()
        except KeyboardInterrupt:
            interrupted = True
            child.send_signal(signal.SIGINT)
    if interrupted:
        raise KeyboardInterrupt
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, command)
