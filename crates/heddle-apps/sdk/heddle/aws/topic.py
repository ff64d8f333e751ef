"""SNS topics."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, Construct, ConstructOptions
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class TopicKeywords(TypedDict, total=False):
    fifo: Input[bool] | None


class TopicArgs(Args):
    keywords = TopicKeywords

    def __init__(self, **keywords: Unpack[TopicKeywords]) -> None:
        super().__init__(keywords)


class Topic(Construct):
    """An SNS topic. A binding may publish to it."""

    definition = "Topic"

    def __init__(
        self,
        name: str,
        args: TopicArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[TopicKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def arn(self) -> Output[str]:
        return self.output("TopicArn")

    def subscribe(self, subscriber: Construct) -> None:
        """Delivers each message to a function or a queue."""
        self.bind(subscriber)
