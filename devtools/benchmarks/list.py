"""`heddle list --changed` on generated monorepos, and on any git repositories that are named."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from devtools.measure import Cost, median, release_binary

SIZES = (500, 1000, 2500, 5000)
ROOTS_PER_TEAM = 25
MODULES = 50
MAX_SECONDS, MAX_MEGABYTES = 2.0, 300
MAX_SECONDS_ON_REAL = 0.3
# How much more CPU time one root may take in the largest repository than in the smallest.
MAX_GROWTH = 1.5

MODULE = """variable "name" {{ type = string }}
module "tags" {{
  source = "../tags-{tags}"
  name   = var.name
}}
resource "aws_iam_policy" "m{number}" {{
  name   = "${{var.name}}-{number}"
  policy = templatefile("${{path.module}}/policy.json", {{ name = var.name }})
  tags   = module.tags.all
}}
output "arn" {{ value = aws_iam_policy.m{number}.arn }}
"""
TAGS = """variable "name" {{ type = string }}
output "all" {{ value = {{ Name = var.name, Set = "{number}" }} }}
"""
BACKEND = """terraform {{
  backend "s3" {{
    bucket = "states"
    key    = "{path}/terraform.tfstate"
    region = "eu-west-1"
  }}
}}
"""
MAIN = """variable "team" {{ type = string }}
variable "queues" {{ default = ["in", "out"] }}
locals {{
  name     = "${{var.team}}-{number}"
  settings = jsondecode(file("${{path.module}}/../settings.json"))
}}
module "policy" {{
  source = "../../../modules/policy-{module}"
  name   = local.name
}}
resource "aws_sqs_queue" "this" {{
  for_each                  = toset(var.queues)
  name                      = "${{local.name}}-${{each.key}}"
  message_retention_seconds = local.settings.retention
  tags                      = {{ Team = var.team, Policy = module.policy.arn }}
}}
output "queues" {{ value = [for queue in aws_sqs_queue.this : queue.arn] }}
"""
READ = """data "terraform_remote_state" "upstream" {{
  backend = "s3"
  config = {{
    bucket = "states"
    key    = "live/${{var.team}}/root-{upstream}/terraform.tfstate"
    region = "eu-west-1"
  }}
}}
"""


def git(repository: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    command = ["git", "-C", str(repository), *identity, "-c", "gc.auto=0", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def generate(repository: Path, roots: int) -> None:
    """Each root calls a module two deep and reads a file; all but a team's first read a state."""
    files = {}
    for number in range(MODULES):
        files[f"modules/policy-{number}/main.tf"] = MODULE.format(number=number, tags=number)
        files[f"modules/policy-{number}/policy.json"] = '{"Id": "${name}"}\n'
        files[f"modules/tags-{number}/main.tf"] = TAGS.format(number=number)
    for number in range(roots):
        team, place = divmod(number, ROOTS_PER_TEAM)
        path = f"live/team-{team}/root-{place}"
        read = READ.format(upstream=(place - 1) // 2) if place else ""
        files[f"live/team-{team}/settings.json"] = '{"retention": 600}\n'
        files[f"{path}/backend.tf"] = BACKEND.format(path=path)
        files[f"{path}/main.tf"] = MAIN.format(number=number, module=number % MODULES) + read
        files[f"{path}/terraform.tfvars"] = f'team = "team-{team}"\n'
        files[f"{path}/README.md"] = f"Root {number}.\n"
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "init", "--quiet")
    git(repository, "add", "--all")
    git(repository, "commit", "--quiet", "--message=base")


def after_editing(heddle: Path, repository: Path, file: str) -> tuple[Cost, int]:
    """The cost of listing what an edit reaches, and how many stacks that is."""
    with (repository / file).open("a") as code:
        code.write("\n# edited\n")
    # As in a checkout that has been worked in, git need not compare the content of every file.
    git(repository, "status")
    cost = median([heddle, "list", "--changed", "--base", "HEAD", "--json"], cwd=repository)
    return cost, len(json.loads(cost.stdout)["stacks"])


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench list", description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path, help="each is cloned, not edited")
    options = parser.parse_args(arguments)
    heddle, missed, cpu_per_root = release_binary(), [], []
    for source in options.repositories:
        with tempfile.TemporaryDirectory() as scratch:
            git(Path(scratch), "clone", "--quiet", "--shared", str(source.resolve()), ".")
            files = git(Path(scratch), "ls-files", "-z", "*.tf").split("\0")[:-1]
            edited = files[len(files) // 2]
            cost, selected = after_editing(heddle, Path(scratch), edited)
        print(f"{source.resolve().name}: {cost}, {selected} selected by {edited}", flush=True)
        if cost.wall > MAX_SECONDS_ON_REAL:
            missed.append(f"{source} took more than {MAX_SECONDS_ON_REAL} s")
    for roots in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            generate(Path(scratch), roots)
            cost, selected = after_editing(heddle, Path(scratch), "modules/tags-0/main.tf")
        print(f"{roots} roots: {cost}, {selected} selected", flush=True)
        cpu_per_root.append(cost.cpu / roots)
        # The module is called by the first root of every other team, on which the rest depend.
        if selected != roots // 2:
            missed.append(f"{selected} of {roots} roots were selected, not half")
        if cost.wall > MAX_SECONDS or cost.megabytes > MAX_MEGABYTES:
            missed.append(f"{roots} roots took more than {MAX_SECONDS} s or {MAX_MEGABYTES} MB")
    if cpu_per_root[-1] > MAX_GROWTH * cpu_per_root[0]:
        missed.append("CPU time grew faster than the number of roots")
    if missed:
        raise SystemExit("missed: " + "; ".join(missed))
