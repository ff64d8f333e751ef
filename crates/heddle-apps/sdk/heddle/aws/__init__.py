"""The constructs for AWS."""

from heddle.aws.api import Api, RouteArgs
from heddle.aws.bucket import Bucket
from heddle.aws.container import Container
from heddle.aws.dynamodb import DynamoDB
from heddle.aws.fastapi import FastAPI
from heddle.aws.function import Function
from heddle.aws.network import Network
from heddle.aws.postgres import Postgres
from heddle.aws.queue import Queue
from heddle.aws.schedule import Schedule
from heddle.aws.secret import Secret
from heddle.aws.site import Site
from heddle.aws.topic import Topic

__all__ = [
    "Api",
    "AwsProvider",
    "Bucket",
    "Container",
    "DynamoDB",
    "FastAPI",
    "Function",
    "Network",
    "Postgres",
    "Queue",
    "RouteArgs",
    "Schedule",
    "Secret",
    "Site",
    "Topic",
]


class AwsProvider:
    """Has no effect: the region is the Application's, and credentials are the environment's."""
