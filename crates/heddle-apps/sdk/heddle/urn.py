"""Names of constructs and their outputs."""

from __future__ import annotations

_PARTS = (
    "account_id",
    "project",
    "environment",
    "application",
    "type",
    "subtype",
    "resource_id",
    "output",
)


class URN:
    """`urn:ACCOUNT:PROJECT:ENVIRONMENT:APP:TYPE/SUBTYPE:NAME:OUTPUT`, less its empty last parts."""

    def __init__(
        self,
        account_id: str = "",
        project: str = "",
        environment: str = "",
        application: str = "",
        type: str = "",
        subtype: str = "",
        resource_id: str = "",
        output: str = "",
    ) -> None:
        self.account_id = account_id
        self.project = project
        self.environment = environment
        self.application = application
        self.type = type
        self.subtype = subtype
        self.resource_id = resource_id
        self.output = output

    @classmethod
    def parse(cls, text: str) -> URN:
        scheme, *parts = text.split(":")
        if scheme != "urn" or not 2 <= len(parts) <= 7:
            raise ValueError(f"`{text}` is not a URN")
        account, project, environment, application, kind, name, output = (parts + [""] * 5)[:7]
        main_type, _, subtype = kind.partition("/")
        return cls(account, project, environment, application, main_type, subtype, name, output)

    def clone(self) -> URN:
        return URN(*(getattr(self, part) for part in _PARTS))

    def with_output(self, output: str) -> URN:
        urn = self.clone()
        urn.output = output
        return urn

    def __str__(self) -> str:
        kind = f"{self.type}/{self.subtype}" if self.subtype else self.type
        owner = f"{self.account_id}:{self.project}:{self.environment}:{self.application}"
        return f"urn:{owner}:{kind}:{self.resource_id}:{self.output}".rstrip(":")

    def __repr__(self) -> str:
        return f"URN({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, URN | str) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))
