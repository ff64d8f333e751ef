import heddle
from heddle import aws

heddle.Application("orders", project="shop", default_region="us-east-1")

orders = aws.DynamoDB("orders", attributes=[{"Name": "id", "Type": "S"}], hash_key="id")
placed = aws.Queue("placed")
archive = aws.Bucket("archive")

checkout = aws.Function("checkout", code="checkout", runtime="python3.13")
checkout.bind(orders)
checkout.bind(placed)
aws.Api("storefront").route([aws.RouteArgs("/orders", "POST")], checkout)

receipts = aws.Function("receipts", code="receipts", runtime="python3.13")
receipts.bind(orders.use_read_only())
receipts.bind(archive)
placed.subscribe(receipts)
