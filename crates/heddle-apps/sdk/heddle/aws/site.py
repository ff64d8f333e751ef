"""Static sites."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict

from heddle.construct import Args, Construct, ConstructOptions
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SiteKeywords(TypedDict, total=False):
    path: str | os.PathLike[str] | None
    """Required: the directory of files to serve."""
    index_document: Input[str] | None
    """By default, `index.html`."""


class SiteArgs(Args):
    keywords = SiteKeywords

    def __init__(self, **keywords: Unpack[SiteKeywords]) -> None:
        super().__init__(keywords)


class Site(Construct):
    """Files in a private bucket, served over HTTPS by CloudFront."""

    definition = "Site"

    def __init__(
        self,
        name: str,
        args: SiteArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[SiteKeywords],
    ) -> None:
        super().__init__(name, args, opts, **keywords)

    @property
    def url(self) -> Output[str]:
        return self.output("Url")

    @property
    def bucket(self) -> Output[str]:
        return self.output("Bucket")
