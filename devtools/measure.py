"""What benchmarks share: the release binary, and the cost of running a command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools.tools import ROOT

Command = Sequence[str | Path]

# `ru_maxrss` counts bytes on macOS and kibibytes on Linux.
RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    wall: float
    """Seconds from start to exit."""
    cpu: float
    """User and system seconds, with those of the children that the command waited for."""
    megabytes: float
    """The peak resident memory of the largest of those processes."""
    stdout: str

    def __str__(self) -> str:
        return f"{self.wall:.3f} s wall, {self.cpu:.3f} s CPU, {self.megabytes:.0f} MB"


def release_binary() -> Path:
    """Builds heddle, unless `HEDDLE_BINARY` names the one to measure."""
    if given := os.environ.get("HEDDLE_BINARY"):
        return Path(given).resolve()
    subprocess.run(["cargo", "build", "--release", "-p", "heddle"], check=True, cwd=ROOT)
    return ROOT / "target/release/heddle"


def measure(
    command: Command,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Cost:
    """Runs a command once. It must exit with one of `statuses`."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            stderr.seek(0)
            sys.stderr.write(stderr.read())
            raise subprocess.CalledProcessError(child.returncode, command)
        stdout.seek(0)
        megabytes = usage.ru_maxrss * RSS_UNIT / 1e6
        return Cost(wall, usage.ru_utime + usage.ru_stime, megabytes, stdout.read())


def median(
    command: Command,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
    runs: int = 5,
) -> Cost:
    """The median times and highest memory of `runs` runs, after one that warms the caches."""
    _, *costs = (measure(command, cwd, env, statuses) for _ in range(runs + 1))
    return Cost(
        statistics.median(cost.wall for cost in costs),
        statistics.median(cost.cpu for cost in costs),
        max(cost.megabytes for cost in costs),
        costs[-1].stdout,
    )
