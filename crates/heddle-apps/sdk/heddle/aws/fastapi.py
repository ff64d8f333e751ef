"""Containers behind a public load balancer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heddle.aws.container import ContainerKeywords
from heddle.aws.network import in_network
from heddle.construct import Args, Construct, ConstructOptions
from heddle.output import Input, Output

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FastAPIKeywords(ContainerKeywords, total=False):
    health_check_path: Input[str] | None
    """By default, `/`."""
    health_check_matcher: Input[str] | None
    """By default, `200`."""
    health_check_healthy_threshold: Input[int] | None
    """By default, 3."""
    health_check_unhealthy_threshold: Input[int] | None
    """By default, 3."""


class FastAPIArgs(Args):
    keywords = FastAPIKeywords

    def __init__(self, **keywords: Unpack[FastAPIKeywords]) -> None:
        super().__init__(keywords)


class FastAPI(Construct):
    """A container with a public load balancer. It may run any HTTP server."""

    definition = "FastAPI"

    def __init__(
        self,
        name: str,
        args: FastAPIArgs | None = None,
        opts: ConstructOptions | None = None,
        **keywords: Unpack[FastAPIKeywords],
    ) -> None:
        super().__init__(name, args, opts, **in_network(args, keywords))

    @property
    def load_balancer_url(self) -> Output[str]:
        return self.output("LoadBalancerUrl")
