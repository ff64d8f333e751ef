"""Schedules in EventBridge Scheduler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict

from heddle.construct import Args, Construct, ConstructOptions
from heddle.output import Input

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ScheduleKeywords(TypedDict, total=False):
    expression: Input[str] | None
    """Required, such as `rate(1 hour)` or `cron(0 6 * * ? *)`."""
    target: Construct | None
    """Required: a function, queue or topic."""
    timezone: Input[str] | None
    """By default, UTC."""
    payload: Input[str] | None
    """The text that the target is sent."""


class ScheduleArgs(Args):
    keywords = ScheduleKeywords

    def __init__(self, **keywords: Unpack[ScheduleKeywords]) -> None:
        super().__init__(keywords)


class Schedule(Construct):
    """Invokes its target at set times."""

    definition = "Schedule"

    def __init__(
        self,
        name: str,
        args: ScheduleArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[ScheduleKeywords],
    ) -> None:
        super().__init__(name, args, opts, **_bound_to_target(args, keywords))


def _bound_to_target(args: Args | None, keywords: Mapping[str, object]) -> dict[str, Any]:
    target = keywords.get("target") or (args and args.target)
    if target is None:
        raise TypeError("a Schedule needs a `target`")
    return {**keywords, "target": None, "bindings": [target]}
