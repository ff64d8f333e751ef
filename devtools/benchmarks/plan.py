"""`heddle plan --all` on provider-less roots, beside a loop of init, plan and show."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import tempfile
from pathlib import Path

from devtools.measure import Cost, measure, release_binary
from devtools.tools import tool

ROOT_CODE = """module "part" {{
  source = "../../modules/part"
  name   = "root-{index}"
}}

output "id" {{
  value = module.part.id
}}
"""
MODULE_CODE = """variable "name" {}

resource "terraform_data" "part" {
  count = 3
  input = "${var.name}-${count.index}"
}

output "id" {
  value = terraform_data.part[0].id
}
"""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench plan", description=__doc__)
    parser.add_argument("--roots", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=2 * (os.cpu_count() or 1))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--engine", choices=["tofu", "terraform"], default="tofu")
    options = parser.parse_args(arguments)
    heddle, engine = release_binary(), tool(options.engine)
    jobs = str(options.jobs)
    steps = [
        f"{shlex.quote(str(engine))} {step}" for step in ("init", "plan -out=p", "show -json p")
    ]
    one_root = shlex.quote(" && ".join(['cd "$0"', *steps]))
    loop = ["sh", "-c", f"ls -d roots/* | xargs -n 1 -P {jobs} sh -c {one_root}"]

    with tempfile.TemporaryDirectory() as scratch:
        repository = Path(scratch)
        env = {
            "PATH": f"{engine.parent}:{os.environ['PATH']}",
            "HOME": scratch,
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
        }

        def compare(situation: str, status: str) -> None:
            plan = [str(heddle), "plan", "--all", "--format=json", "--jobs", jobs]
            costs: dict[str, list[Cost]] = {"heddle": [], "loop": []}
            # In turns, so that both meet the same noise.
            for _ in range(options.runs):
                for name, command in (("heddle", plan), ("loop", loop)):
                    subprocess.run(
                        ["git", "clean", "-qfdX", "-e!*.tfstate"], check=True, cwd=scratch
                    )
                    costs[name].append(measure(command, repository, env))
            stacks = json.loads(costs["heddle"][0].stdout)["stacks"]
            if [stack["status"] for stack in stacks] != [status] * options.roots:
                raise SystemExit(f"not every root is {status}")
            for name, runs in costs.items():
                wall = statistics.median(cost.wall for cost in runs)
                cpu = statistics.median(cost.cpu for cost in runs)
                print(f"{situation:<14} {name:<7} {wall:6.2f} s wall {cpu:6.2f} s CPU")

        generate(repository, options.roots)
        compare("not deployed", "changed")
        measure([heddle, "up", "--all", "--yes"], repository, env)
        compare("no changes", "unchanged")


def generate(repository: Path, roots: int) -> None:
    files = {f"roots/r{index}/main.tf": ROOT_CODE.format(index=index) for index in range(roots)}
    files |= {"modules/part/main.tf": MODULE_CODE, ".gitignore": ".terraform/\np\n*.tfstate*\n"}
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], check=True, cwd=repository)
