"""From `infra.py` to generated code: Python's start, the program, solving, zipping and printing."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from devtools.measure import median, release_binary

START = """\
import heddle
from heddle import aws

heddle.Application("bench", project="bench", default_region="us-east-1")
network = aws.Network("net")
api = aws.Api("edge")
"""
# Seven constructs, each of them bound to something.
SERVICE = """
bucket = aws.Bucket("files-{n}")
table = aws.DynamoDB("items-{n}", attributes=[{{"Name": "id", "Type": "S"}}], hash_key="id")
queue = aws.Queue("jobs-{n}")
database = aws.Postgres("db-{n}", network=network)
front = aws.Function(
    "front-{n}",
    code="code/front-{n}",
    runtime="python3.13",
    environment_variables={{"OBJECTS": f"{{bucket.arn}}/*"}},
    bindings=[table, queue, bucket.use_read_only()],
)
back = aws.Function("back-{n}", code="code/back-{n}", runtime="python3.13", bindings=[bucket])
web = aws.Container("web-{n}", image="nginx", network=network, bindings=[database, table])
queue.subscribe(back)
api.route([aws.RouteArgs("/front-{n}", proxy=True)], front)
api.route([aws.RouteArgs("/web-{n}")], web)
"""


def write_app(directory: Path, services: int) -> None:
    (directory / "infra.py").write_text(
        START + "".join(SERVICE.format(n=number) for number in range(services))
    )
    for number in range(services):
        for side in ("front", "back"):
            code = directory / f"code/{side}-{number}"
            code.mkdir(parents=True)
            (code / "index.py").write_text(f"def handler(event, context):\n    return {number}\n")


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="./dev bench app", description=__doc__)
    parser.add_argument("constructs", type=int, nargs="*", default=[9, 100, 1003])
    options = parser.parse_args(arguments)
    command = [str(release_binary()), "generate", "-i", "infra.py", "-o", "generated"]
    for constructs in options.constructs:
        services = (constructs - 2) // 7
        with tempfile.TemporaryDirectory() as scratch:
            top = Path(scratch)
            write_app(top, services)
            # A version manager's shim for `python3` can cost more than all the rest.
            env = {**os.environ, "HEDDLE_PYTHON": sys.executable, "XDG_CACHE_HOME": f"{top}/cache"}
            cost = median(command, top, env)
            code = "".join(file.read_text() for file in top.glob("generated/*.tf"))
            resources = code.count('\nresource "')
        print(f"{2 + 7 * services:5} constructs, {resources:6} resources: {cost}")
