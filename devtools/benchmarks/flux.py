"""heddle on a Flux repository: whether it agrees with `flux build`, and what a plan costs.

Works on a scratch copy, with no configuration, and renders no chart. `flux build` masks SOPS
Secrets, so a Kustomization that has one counts as different.
"""

import argparse
import base64
import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from devtools.measure import Command, measure, median, release_binary
from devtools.tools import tool

Object = dict[str, Any]

# Nothing listens on this port, so a remote base fails without leaving the machine.
DEAD_PROXY = "http://127.0.0.1:9"


class Bench:
    def __init__(self, repository: Path, scratch: Path) -> None:
        self.heddle, self.scratch, self.clone = release_binary(), scratch, scratch / "clone"
        (scratch / "bin").mkdir()
        for program in (tool("flux"), tool("kustomize"), Path(shutil.which("git") or "git")):
            (scratch / "bin" / program.name).symlink_to(program)
        self.env = {
            "PATH": str(scratch / "bin"),
            "HOME": str(scratch),
            "KUBECONFIG": "/dev/null",
            "HTTP_PROXY": DEAD_PROXY,
            "HTTPS_PROXY": DEAD_PROXY,
        }
        # A copy keeps the remotes and their branches, which say which sources are this repository.
        shutil.copytree(repository, self.clone, symlinks=True)

    def run(self, command: Command, text: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command, cwd=self.clone, env=self.env, input=text, capture_output=True, text=True
        )

    def objects(self, command: Command) -> list[Object] | None:
        """What a command prints, or `None` if it fails."""
        printed = self.run(command)
        if printed.returncode != 0:
            return None
        lines = self.run([tool("yq"), "--output-format=json", "--indent=0"], printed.stdout)
        lines.check_returncode()
        return [as_applied(it) for it in map(json.loads, lines.stdout.splitlines()) if it]

    def flux_build(self, definition: Object, known: list[Object]) -> list[Object] | None:
        file = self.scratch / "definition.yaml"
        file.write_text(json.dumps(definition))
        metadata, spec = definition["metadata"], definition["spec"]
        path = self.source(spec["sourceRef"], known) / spec.get("path", ".").lstrip("/")
        command: list[str | Path] = ["flux", "build", "kustomization", metadata["name"]]
        command += ["--dry-run", "--namespace", metadata["namespace"], "--path", path]
        return self.objects([*command, "--kustomization-file", file])

    def source(self, reference: Object, known: list[Object]) -> Path:
        """A source as a directory. Knows branches, and ArtifactGenerators that copy `DIR/**`."""
        top = Path(tempfile.mkdtemp(dir=self.scratch))
        for it in known:
            if (it["kind"], reference["kind"]) == ("ArtifactGenerator", "ExternalArtifact"):
                for artifact in it["spec"]["artifacts"]:
                    for step in artifact["copy"] if artifact["name"] == reference["name"] else []:
                        origin = self.clone / step["from"].split("/", 1)[1].removesuffix("**")
                        shutil.copytree(
                            origin, top / step["to"].split("/", 1)[1], dirs_exist_ok=True
                        )
                return top
            is_wanted = (it["kind"], it["metadata"]["name"]) == ("GitRepository", reference["name"])
            if is_wanted and (branch := it["spec"].get("ref", {}).get("branch")):
                self.run(["git", "worktree", "add", "-d", top, f"origin/{branch}"])
                return top
        return self.clone

    def compare(self) -> Counter[str]:
        """Follows each root through the output of `flux build`, as the controller would."""
        listed = self.run([self.heddle, "list", "--json", "--offline"])
        listed.check_returncode()
        stacks = [it for it in json.loads(listed.stdout)["stacks"] if it["kind"] == "flux"]
        unvisited = {it["id"].rsplit(":", 1)[1]: it["id"] for it in stacks}
        counts: Counter[str] = Counter()
        for root in (it for it in stacks if not it["reads"]):
            cluster, namespace, name = root["id"].rsplit(":", 1)[1].rsplit("/", 2)
            pending, seen = [root_definition(namespace, name, root["path"])], set()
            known: list[Object] = []
            while pending:
                definition = pending.pop(0)
                key = "{}/{namespace}/{name}".format(cluster, **definition["metadata"])
                if key in seen:
                    continue
                seen.add(key)
                render: Command = [self.heddle, "render", "--offline", "--show-secrets"]
                ours = self.objects([*render, unvisited.pop(key, key)])
                if ours is None and definition["spec"]["sourceRef"]["kind"] == "OCIRepository":
                    counts["Kustomizations not rendered, as their source is a registry"] += 1
                    continue
                theirs = self.flux_build(definition, known)
                if ours != theirs or theirs is None:
                    print(f"{key} differs")
                    counts["different"] += 1
                else:
                    counts["Kustomizations equal"] += 1
                    counts["objects equal"] += len(theirs)
                known += theirs or []
                pending += filter(is_kustomization, theirs or [])
        counts["different"] += len(unvisited)
        return counts

    def time(self, file: str, old: str, new: str, flux_local: Path | None, path: str) -> None:
        text = (self.clone / file).read_text()
        (self.clone / file).write_text(text.replace(old, new))
        plan = median([self.heddle, "plan", "--offline", "--base", "HEAD"], self.clone, self.env)
        print(f"heddle plan: {plan}")
        costs = [plan]
        if flux_local:
            command = [str(flux_local.resolve()), "diff", "ks", "--all-namespaces", "--path", path]
            costs.append(measure(command, self.clone, self.env))
            print(f"flux-local diff: {costs[1]}\n{costs[1].cpu / plan.cpu:.0f} times cheaper")
        if not all(new in cost.stdout for cost in costs):
            raise SystemExit(f"a diff does not show `{new}`")


def root_definition(namespace: str, name: str, path: str) -> Object:
    source = {"kind": "GitRepository", "name": name}
    return {
        "apiVersion": "kustomize.toolkit.fluxcd.io/v1",
        "kind": "Kustomization",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"path": path, "sourceRef": source},
    }


def is_kustomization(it: Object) -> bool:
    return str(it["apiVersion"]).startswith("kustomize.toolkit.fluxcd.io/")


def as_applied(it: Object) -> Object:
    """Evens out what the controller does just before it applies, which `flux build` leaves out."""
    if it["kind"] != "CustomResourceDefinition":
        it.pop("status", None)
    for key, text in it.pop("stringData", {}).items():
        it.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()
    spec = it.get("spec") or {}
    if it["kind"] in ("Service", "Deployment", "StatefulSet", "DaemonSet", "Job"):
        for holder in [spec, *spec.get("template", {}).get("spec", {}).get("containers", [])]:
            for port in holder.get("ports", []):
                port.setdefault("protocol", "TCP")
    return it


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench flux", description=__doc__)
    parser.add_argument("repository", type=Path, help="a clone, such as of onedr0p/home-ops")
    parser.add_argument(
        "--edit", nargs=3, metavar=("FILE", "OLD", "NEW"), help="time the plan of this change"
    )
    parser.add_argument("--flux-local", type=Path, metavar="PROGRAM", help="time it too, once")
    parser.add_argument("--path", default=".", help="the cluster's directory, for flux-local")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.repository, Path(scratch).resolve())
        if options.edit:
            file, old, new = options.edit
            return bench.time(file, old, new, options.flux_local, options.path)
        counts = bench.compare()
    for verdict, count in counts.items():
        print(f"{count:5} {verdict}")
    if counts["different"] or not counts["objects equal"]:
        raise SystemExit(1)
