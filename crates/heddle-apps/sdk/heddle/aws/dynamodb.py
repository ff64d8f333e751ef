"""DynamoDB tables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from heddle.construct import Args, ConstructOptions, Store
from heddle.output import Input, MappingInput, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class DynamoDBKeywords(TypedDict, total=False):
    attributes: Input[Sequence[Mapping[str, Any]]] | None
    """Required. Each has a `Name`, and a `Type` of `S`, `N` or `B`."""
    hash_key: Input[str] | None
    """Required."""
    range_key: Input[str] | None
    billing_mode: Input[str] | None
    """By default, `PAY_PER_REQUEST`."""
    global_secondary_indexes: Input[Sequence[Mapping[str, Any]]] | None
    """Each has `Name`, `HashKey`, `RangeKey`, `ProjectionType` and `NonKeyAttributes`."""
    local_secondary_indexes: Input[Sequence[Mapping[str, Any]]] | None
    """The same, without `HashKey`."""
    tags: MappingInput[str] | None


class DynamoDBArgs(Args):
    keywords = DynamoDBKeywords

    def __init__(self, **keywords: Unpack[DynamoDBKeywords]) -> None:
        super().__init__(keywords)


class DynamoDB(Store):
    """An encrypted DynamoDB table."""

    definition = "DynamoDB"

    def __init__(
        self,
        name: str,
        args: DynamoDBArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[DynamoDBKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def table_name(self) -> Output[str]:
        return self.output("TableName")

    @property
    def table_arn(self) -> Output[str]:
        return self.output("TableArn")
