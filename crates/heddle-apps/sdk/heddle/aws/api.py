"""REST APIs on API Gateway."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from heddle.construct import Binding, Construct, ConstructOptions, get_binding
from heddle.output import Output

METHODS = ("ANY", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT")
_PATH = re.compile(r"/|(/([A-Za-z0-9._:-]+|\{[A-Za-z0-9._-]+\+?\}))+/?")


class RouteArgs:
    """A path such as `/orders/{id}`. With `proxy`, everything below it too."""

    def __init__(self, path: str, method: str = "ANY", proxy: bool = False) -> None:
        if not isinstance(path, str) or not _PATH.fullmatch(path):
            raise ValueError(f"{path!r} is not a path such as `/orders/{{id}}`")
        if method.upper() not in METHODS:
            raise ValueError(f"`{method}` is not one of {', '.join(METHODS)}")
        self.path = path.rstrip("/") or "/"
        self.method = method.upper()
        self.proxy = proxy


class Api(Construct):
    """A public REST API, with the stage `api`."""

    definition = "Api"

    def __init__(self, name: str, opts: ConstructOptions | None = None) -> None:
        super().__init__(name, None, opts)

    @property
    def endpoint(self) -> Output[str]:
        return self.output("Endpoint")

    def route(self, routes: Sequence[RouteArgs], destination: Construct) -> None:
        """Sends these routes to a function or a container, beside any that it has already."""
        if not isinstance(routes, list | tuple) or not all(type(r) is RouteArgs for r in routes):
            raise TypeError("`routes` must be a list of RouteArgs")
        earlier = get_binding(self, Binding(destination).to)
        known: Any = earlier.inputs.get("Routes", []) if earlier else []
        added = [
            {"Path": r.path, "Prefix": r.path.rstrip("/"), "Method": r.method, "Proxy": r.proxy}
            for r in routes
        ]
        self.bind(Binding(destination, {"Routes": known + added}))
