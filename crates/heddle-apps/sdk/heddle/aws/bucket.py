"""S3 buckets."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, ConstructOptions, Store
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class BucketKeywords(TypedDict, total=False):
    index_document: Input[str] | None
    """Turns on website hosting."""
    sse_algorithm: Input[str] | None
    """By default, `aws:kms`."""
    force_destroy: Input[bool] | None
    """Delete the objects along with the bucket. By default, false."""


class BucketArgs(Args):
    keywords = BucketKeywords

    def __init__(self, **keywords: Unpack[BucketKeywords]) -> None:
        super().__init__(keywords)


class Bucket(Store):
    """A private, encrypted S3 bucket."""

    definition = "Bucket"

    def __init__(
        self,
        name: str,
        args: BucketArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[BucketKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def bucket(self) -> Output[str]:
        return self.output("Bucket")

    @property
    def arn(self) -> Output[str]:
        return self.output("BucketArn")

    @property
    def regional_domain_name(self) -> Output[str]:
        return self.output("BucketRegionalDomainName")
