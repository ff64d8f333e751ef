"""`heddle render` against `kustomize build`, for every kustomization of a repository.

Checks that both print the same bytes or both refuse, and compares their CPU time.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from devtools.measure import release_binary
from devtools.tools import tool

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
LIST_ITEM = re.compile(r"""^\s*-\s+["']?([^\s"']+)["']?\s*(?:#.*)?$""", re.MULTILINE)
REMOTE = re.compile(r"(git::)?(\w+://|[\w-]+@|github\.com[/:])")
# Should a remote base slip through, there is no git to run and nothing listens on this port.
SEALED = {"PATH": "", "HTTP_PROXY": "http://127.0.0.1:9", "HTTPS_PROXY": "http://127.0.0.1:9"}


@dataclass
class Run:
    succeeded: bool
    output: str
    errors: str
    seconds: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], repository: Path) -> Run:
    before = children_seconds()
    done = subprocess.run(command, cwd=repository, env=SEALED, capture_output=True)
    seconds = children_seconds() - before
    return Run(done.returncode == 0, done.stdout.decode(), done.stderr.decode(), seconds)


def reaches_remote(directory: Path, seen: set[Path]) -> bool:
    if directory in seen:
        return False
    seen.add(directory)
    files = [directory / name for name in FILE_NAMES if (directory / name).is_file()]
    return any(
        REMOTE.match(item) or reaches_remote((directory / item).resolve(), seen)
        for file in files
        for item in LIST_ITEM.findall(file.read_text())
    )


def reference(repository: Path, directory: str, cache: Path | None) -> Run:
    saved = cache / directory / "kustomize.json" if cache else None
    if saved and saved.exists():
        return Run(**json.loads(saved.read_text()))
    result = run([str(tool("kustomize")), "build", directory], repository)
    if saved:
        saved.parent.mkdir(parents=True, exist_ok=True)
        saved.write_text(json.dumps(asdict(result)))
    return result


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench render", description=__doc__)
    parser.add_argument("repository", type=Path, help="a checkout, such as kubeflow/manifests")
    parser.add_argument("--cache", type=Path, help="keep kustomize's results here, and reuse them")
    options = parser.parse_args(arguments)
    repository = options.repository.resolve()
    directories = sorted({file.parent for name in FILE_NAMES for file in repository.rglob(name)})
    if not directories:
        parser.error(f"{repository} has no kustomization")

    render = [str(release_binary()), "render", "--offline", "--show-secrets"]
    verdicts: Counter[str] = Counter()
    timings = []
    for path in directories:
        directory = str(path.relative_to(repository))
        ours = run([*render, directory], repository)
        if reaches_remote(path, set()):
            verdict = "remote, so not built" if "not rendered" in ours.errors else "different"
        else:
            real = reference(repository, directory, options.cache)
            if (real.succeeded, real.output) != (ours.succeeded, ours.output):
                verdict = "different"
            elif real.succeeded:
                verdict = "the same bytes"
                timings.append((real.seconds, ours.seconds))
            else:
                verdict = "refused by both"
        verdicts[verdict] += 1
        if verdict == "different":
            print(f"{directory} differs\n{ours.errors}", file=sys.stderr)

    for verdict, count in verdicts.most_common():
        print(f"{count:5} {verdict}")
    if timings:
        real_total, our_total = (sum(side) for side in zip(*timings, strict=True))
        ratios = sorted(theirs / mine for theirs, mine in timings)
        print(f"CPU time: kustomize {real_total:.2f} s, heddle {our_total:.2f} s")
        print(f"{real_total / our_total:.1f} times cheaper in all", end="; ")
        print(f"by directory, least {ratios[0]:.1f} and median {ratios[len(ratios) // 2]:.1f}")
    if verdicts["different"]:
        raise SystemExit(1)
