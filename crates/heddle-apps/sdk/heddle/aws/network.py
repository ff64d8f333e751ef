"""Networks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from heddle import _program
from heddle.construct import Args, Construct, ConstructOptions
from heddle.output import Input, Output

DEFAULT_NETWORK = "default-network"

Subnets = Sequence[Input[str]] | Output[Any]


class NetworkArgs:
    def __init__(self, name: str) -> None:
        self.name = name


class Network(Construct):
    """A VPC with public and private subnets in two zones.

    With `vpc_id`, it is one that exists already. Give two subnets of each kind, in different
    zones; of a list from another stack, the first two are taken.
    """

    definition = "Network"

    def __init__(
        self,
        name: str | NetworkArgs,
        opts: ConstructOptions | None = None,
        *,
        cidr_block: Input[str] | None = None,
        vpc_id: Input[str] | None = None,
        private_subnet_ids: Subnets | None = None,
        public_subnet_ids: Subnets | None = None,
    ) -> None:
        super().__init__(
            name.name if isinstance(name, NetworkArgs) else name,
            opts=opts,
            cidr_block=cidr_block,
            vpc_id=vpc_id,
            private_subnet_ids=_as_list(private_subnet_ids),
            public_subnet_ids=_as_list(public_subnet_ids),
        )

    @property
    def vpc_id(self) -> Output[str]:
        return self.output("VpcId")


def _as_list(subnets: Subnets | None) -> Sequence[Input[str]] | None:
    return [subnets[0], subnets[1]] if isinstance(subnets, Output) else subnets


def in_network(args: Args | None, keywords: Mapping[str, object]) -> dict[str, Any]:
    """The keywords, with the default network if they name none."""
    network = keywords.get("network") or (args and args.network)
    network = network or _program.constructs.get(DEFAULT_NETWORK) or Network(DEFAULT_NETWORK)
    if not isinstance(network, Network):
        raise TypeError(f"`network` must be a Network, not a {type(network).__name__}")
    return {**keywords, "network": network}
