"""The app that a program declares."""

from __future__ import annotations

import os

from heddle import _program
from heddle.output import encode

# `heddle down` runs a program only as far as its first Application, so these never change.
_IDENTITY = ("project", "name", "environment")


class Application:
    """Names the app. It comes before any construct.

    The project, name and environment together choose the state and the physical names.
    """

    def __init__(
        self,
        name: str,
        project: str | None = None,
        environment: str | None = None,
        default_region: str | None = None,
    ) -> None:
        self.name = name
        self.project = project or os.getenv("PROJECT_NAME") or "default"
        self.environment = (
            environment
            or os.getenv("HEDDLE_ENVIRONMENT")
            or os.getenv("KLOTHO_ENVIRONMENT")
            or "default"
        )
        self.default_region = default_region or os.getenv("AWS_REGION") or "us-east-1"
        for argument in (*_IDENTITY, "default_region"):
            value = getattr(self, argument)
            if not isinstance(value, str) or not value:
                raise TypeError(f"the application's `{argument}` must be text, and not empty")
        self._at = _program.caller()
        first = _program.application or self
        if any(getattr(first, part) != getattr(self, part) for part in _IDENTITY):
            raise ValueError(f"another app is already declared, at {_program.describe(first._at)}")
        _program.application = self
        if _program.stop_at_application:
            raise _program.Stopped

    def __setattr__(self, name: str, value: object) -> None:
        if name in _IDENTITY and name in vars(self):
            raise AttributeError(f"an app's `{name}` cannot change; pass it to `Application`")
        super().__setattr__(name, value)

    def export(self, name: str, value: object) -> None:
        """Adds an output, for `heddle outputs` and for the `inputs` of other stacks."""
        export = {"name": name, "value": encode(value), "at": _program.caller()}
        earlier = _program.exports.setdefault(name, export)
        if earlier["value"] != export["value"]:
            raise ValueError(f"`{name}` is already exported at {_program.describe(earlier['at'])}")
