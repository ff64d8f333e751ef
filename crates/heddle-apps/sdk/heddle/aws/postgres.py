"""PostgreSQL on RDS."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from heddle.aws.network import Network, in_network
from heddle.construct import Args, ConstructOptions, Store
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PostgresKeywords(TypedDict, total=False):
    database_name: Input[str] | None
    """By default, `main`."""
    instance_class: Input[str] | None
    """By default, `db.t3.micro`."""
    allocated_storage: Input[int] | None
    """In GiB. By default, 20."""
    engine_version: Input[str] | None
    """By default a current one, which is then kept."""
    username: Input[str] | None
    """By default, `dbadmin`."""
    password: Input[str] | None
    """By default, generated. Either way it is kept in Secrets Manager."""
    port: Input[int] | None
    """By default, 5432."""
    network: Network | None
    """By default, one that is shared and called `default-network`."""


class PostgresArgs(Args):
    keywords = PostgresKeywords

    def __init__(self, **keywords: Unpack[PostgresKeywords]) -> None:
        super().__init__(keywords)


class Postgres(Store):
    """A private, encrypted PostgreSQL instance."""

    definition = "Postgres"

    def __init__(
        self,
        name: str,
        args: PostgresArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[PostgresKeywords],
    ) -> None:
        super().__init__(name, args, opts, **in_network(args, keywords))

    @property
    def endpoint(self) -> Output[str]:
        return self.output("Endpoint")

    @property
    def port(self) -> Output[str]:
        return self.output("Port")

    @property
    def database_name(self) -> Output[str]:
        return self.output("DatabaseName")

    @property
    def username(self) -> Output[str]:
        return self.output("Username")

    @property
    def password(self) -> Output[str]:
        return self.output("Password")

    @property
    def connection_string(self) -> Output[str]:
        return self.output("ConnectionString")
