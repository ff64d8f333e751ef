"""`heddle list --all` on Terragrunt units, beside `terragrunt find --dependencies`."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from devtools.measure import median, release_binary
from devtools.tools import tool

UNITS_PER_ENVIRONMENT = 10
ROOT_CODE = """locals {
  environment = read_terragrunt_config(find_in_parent_folders("env.hcl")).locals
}

remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket = "states-${local.environment.name}"
    key    = "${path_relative_to_include()}/terraform.tfstate"
    region = "us-east-1"
  }
}

inputs = { environment = local.environment.name }
"""
UNIT_CODE = """include "root" {{
  path = find_in_parent_folders("root.hcl")
}}

terraform {{
  source = "../../../modules//m{place}"
}}
"""
READER_CODE = """
dependency "before" {{
  config_path  = "../u{before}"
  mock_outputs = {{ id = "mock" }}
}}

inputs = {{ upstream = dependency.before.outputs.id }}
"""
MODULE_CODE = """variable "environment" {{}}
variable "upstream" {{ default = null }}

resource "terraform_data" "m{place}" {{
  input = [var.environment, var.upstream]
}}

output "id" {{ value = terraform_data.m{place}.id }}
"""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench units", description=__doc__)
    parser.add_argument("repository", nargs="?", type=Path, help="else one is generated")
    parser.add_argument("--units", type=int, default=200)
    options = parser.parse_args(arguments)
    heddle, terragrunt = release_binary(), tool("terragrunt")
    with tempfile.TemporaryDirectory() as scratch:
        repository = options.repository or generate(Path(scratch, "repository"), options.units)
        env = {"PATH": "/usr/bin:/bin", "HOME": scratch}
        ours = median([heddle, "list", "--all", "--json"], repository, env)
        theirs = median([terragrunt, "find", "--dependencies", "--json"], repository, env)

    listed = {
        stack["path"]: {read["stack"] for read in stack["reads"]} | set(stack.get("after", []))
        for stack in json.loads(ours.stdout)["stacks"]
        if stack["kind"] == "terragrunt"
    }
    found = {unit["path"]: set(unit.get("dependencies", [])) for unit in json.loads(theirs.stdout)}
    differing = sorted(path for path in listed | found if listed.get(path) != found.get(path))
    print(f"heddle list      {ours}; {len(listed)} units")
    print(f"terragrunt find  {theirs}; {len(found)} units")
    print(f"heddle takes {ours.cpu / theirs.cpu:.1%} of the CPU time")
    if differing:
        raise SystemExit(f"they disagree on {', '.join(differing)}")


def generate(repository: Path, units: int) -> Path:
    """Environments that each hold a chain of units."""
    files = {"root.hcl": ROOT_CODE}
    for index in range(units):
        environment, place = divmod(index, UNITS_PER_ENVIRONMENT)
        reader = READER_CODE.format(before=place - 1) if place else ""
        files |= {
            f"live/e{environment}/env.hcl": f'locals {{\n  name = "e{environment}"\n}}\n',
            f"live/e{environment}/u{place}/terragrunt.hcl": UNIT_CODE.format(place=place) + reader,
            f"modules/m{place}/main.tf": MODULE_CODE.format(place=place),
        }
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], check=True, cwd=repository)
    subprocess.run(["git", "add", "--all"], check=True, cwd=repository)
    return repository
