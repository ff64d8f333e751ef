"""Secrets in Secrets Manager."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, ConstructOptions, Store
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SecretKeywords(TypedDict, total=False):
    value: Input[str] | None
    """It never enters the generated code. Without it, set the value in AWS."""


class SecretArgs(Args):
    keywords = SecretKeywords

    def __init__(self, **keywords: Unpack[SecretKeywords]) -> None:
        super().__init__(keywords)


class Secret(Store):
    """A secret. A binding may read it; only `use_read_write()` may change it."""

    definition = "Secret"

    def __init__(
        self,
        name: str,
        args: SecretArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[SecretKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def arn(self) -> Output[str]:
        return self.output("SecretArn")
