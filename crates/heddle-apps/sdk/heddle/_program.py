"""What the running program has declared so far."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from heddle.application import Application
    from heddle.construct import Construct

SDK_DIRECTORY = os.path.dirname(__file__) + os.sep

application: Application | None = None
constructs: dict[str, Construct] = {}
exports: dict[str, dict[str, Any]] = {}
# `heddle down` wants to know only which app this is.
stop_at_application = False


class Stopped(BaseException):
    """Ends the program early, past its own `except Exception`."""


def current_application() -> Application:
    if application is None:
        raise RuntimeError("`heddle.Application(...)` must come before the first construct")
    return application


def caller() -> dict[str, Any]:
    """The line of the user's code that is running."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and (
        frame.f_code.co_filename.startswith(SDK_DIRECTORY) or _is_subclass_initialiser(frame)
    ):
        frame = frame.f_back
    return {"file": frame.f_code.co_filename, "line": frame.f_lineno}


def _is_subclass_initialiser(frame: FrameType) -> bool:
    return frame.f_code.co_name == "__init__" and hasattr(frame.f_locals.get("self"), "definition")


def describe(place: dict[str, Any]) -> str:
    return f"{os.path.basename(place['file'])}:{place['line']}"
