"""Containers on ECS and Fargate."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from heddle.aws.network import Network, in_network
from heddle.construct import Args, Binding, Construct, ConstructOptions
from heddle.output import Input, MappingInput, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ContainerKeywords(TypedDict, total=False):
    image: Input[str] | None
    """A ready image. With it, nothing is built."""
    dockerfile: str | os.PathLike[str] | None
    """By default, the context's `Dockerfile`."""
    context: str | os.PathLike[str] | None
    """By default, the program's directory."""
    cpu: Input[int] | None
    """By default, 256."""
    memory: Input[int] | None
    """In MiB. By default, 512."""
    port: Input[int] | None
    """By default, 80."""
    environment_variables: MappingInput[str] | None
    enable_execute_command: Input[bool] | None
    """Allows ECS Exec."""
    network: Network | None
    """By default, one that is shared and called `default-network`."""
    bindings: Sequence[Binding | Construct] | None


class ContainerArgs(Args):
    keywords = ContainerKeywords

    def __init__(self, **keywords: Unpack[ContainerKeywords]) -> None:
        super().__init__(keywords)


class Container(Construct):
    """A service with one container. Only an Api or a binding reaches it."""

    definition = "Container"

    def __init__(
        self,
        name: str,
        args: ContainerArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[ContainerKeywords],
    ) -> None:
        super().__init__(name, args, opts, **in_network(args, keywords))

    @property
    def load_balancer_url(self) -> Output[str]:
        """Using this adds an internal load balancer, which admits what binds to the container."""
        self._encoded["LoadBalancer"] = True
        return self.output("LoadBalancerUrl")
