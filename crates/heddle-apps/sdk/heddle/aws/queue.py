"""SQS queues."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, Construct, ConstructOptions, Store
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class QueueKeywords(TypedDict, total=False):
    fifo: Input[bool] | None
    delay_seconds: Input[int] | None
    visibility_timeout: Input[int] | None
    """In seconds."""


class QueueArgs(Args):
    keywords = QueueKeywords

    def __init__(self, **keywords: Unpack[QueueKeywords]) -> None:
        super().__init__(keywords)


class Queue(Store):
    """An SQS queue. A binding may send to it; a read-only one sees only its attributes."""

    definition = "Queue"

    def __init__(
        self,
        name: str,
        args: QueueArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[QueueKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def url(self) -> Output[str]:
        return self.output("QueueUrl")

    @property
    def arn(self) -> Output[str]:
        return self.output("QueueArn")

    def subscribe(self, consumer: Construct) -> None:
        """Invokes a function with the messages, or lets a container receive them."""
        self.bind(consumer)
