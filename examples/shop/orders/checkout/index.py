"""Stores an order, and queues it for its receipt."""

import json
import os
import uuid
from typing import Any

import boto3


def handler(event: dict[str, Any], context: object) -> dict[str, Any]:
    order = {"id": str(uuid.uuid4()), "items": event["body"]}
    boto3.resource("dynamodb").Table(os.environ["ORDERS_TABLE_NAME"]).put_item(Item=order)
    queue = os.environ["PLACED_QUEUE_URL"]
    boto3.client("sqs").send_message(QueueUrl=queue, MessageBody=order["id"])
    return {"statusCode": 201, "body": json.dumps({"id": order["id"]})}
