"""Lambda functions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, Binding, Construct, ConstructOptions
from heddle.output import Input, MappingInput, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FunctionKeywords(TypedDict, total=False):
    code: str | os.PathLike[str] | None
    """A directory to zip, or an archive."""
    handler: Input[str] | None
    runtime: Input[str] | None
    """By default, a current Node.js."""
    timeout: Input[int] | None
    """In seconds. By default, 3."""
    memory_size: Input[int] | None
    """In MiB. By default, 128."""
    environment_variables: MappingInput[str] | None
    dockerfile: str | os.PathLike[str] | None
    """Builds an image, in place of `code`."""
    docker_context: str | os.PathLike[str] | None
    """By default, the program's directory."""
    image_uri: Input[str] | None
    """A ready image, in place of `code`."""
    s3_bucket: Input[str] | None
    """With `s3_key`, an archive in S3, in place of `code`."""
    s3_key: Input[str] | None
    s3_object_version: Input[str] | None
    bindings: Sequence[Binding | Construct] | None


class FunctionArgs(Args):
    keywords = FunctionKeywords

    def __init__(self, **keywords: Unpack[FunctionKeywords]) -> None:
        super().__init__(keywords)


class Function(Construct):
    """A Lambda function with a role of its own."""

    definition = "Function"

    def __init__(
        self,
        name: str,
        args: FunctionArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[FunctionKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def function_arn(self) -> Output[str]:
        return self.output("FunctionArn")

    @property
    def function_name(self) -> Output[str]:
        return self.output("FunctionName")
