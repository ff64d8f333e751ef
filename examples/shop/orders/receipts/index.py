"""Writes a receipt for each queued order."""

import json
import os
from typing import Any

import boto3


def handler(event: dict[str, Any], context: object) -> None:
    orders = boto3.resource("dynamodb").Table(os.environ["ORDERS_TABLE_NAME"])
    archive = boto3.resource("s3").Bucket(os.environ["ARCHIVE_BUCKET_NAME"])
    for message in event["Records"]:
        order = orders.get_item(Key={"id": message["body"]}, ConsistentRead=True)["Item"]
        archive.put_object(Key=f"{order['id']}.json", Body=json.dumps(order))
