"""Every construct with every argument, and every pair of constructs that can be bound."""

import heddle
from heddle import aws

app = heddle.Application("everything", project="acme", default_region="eu-west-1")


class Cache(heddle.Construct):
    definition = "cache.yaml"


own = aws.Network("own", cidr_block="10.8.0.0/16")
given = aws.Network(
    "given",
    vpc_id=heddle.stack_input("vpc"),
    private_subnet_ids=heddle.stack_input("private"),
    public_subnet_ids=["subnet-0a", "subnet-0b"],
)
aws.FastAPI("guest", image="nginx", network=given)
aws.Postgres("apart", network=own)

bucket = aws.Bucket(
    "my-bucket", index_document="a.html", sse_algorithm="AES256", force_destroy=True
)
table = aws.DynamoDB(
    "my-table",
    attributes=[{"Name": name, "Type": "S"} for name in ("id", "at", "owner")],
    hash_key="id",
    range_key="at",
    billing_mode="PROVISIONED",
    global_secondary_indexes=[{"Name": "by-owner", "HashKey": "owner", "ProjectionType": "ALL"}],
    local_secondary_indexes=[{"Name": "owners", "RangeKey": "owner", "ProjectionType": "ALL"}],
    tags={"team": "shop"},
)
database = aws.Postgres(
    "db",
    database_name="shop",
    instance_class="db.t4g.small",
    allocated_storage=30,
    engine_version="17",
    username="shop",
    password="correct-horse-battery",
    port=5433,
)
queue = aws.Queue("jobs", delay_seconds=1, visibility_timeout=600)
topic = aws.Topic("events")
secret = aws.Secret("key", value="staple-in-the-attic")
site = aws.Site("shop", path="public", index_document="index.html")
files = heddle.Resource("aws:efs_file_system", "files", {"ThroughputMode": "elastic"})
stores = [bucket, table, database, queue, secret, files]
aws.Topic("ordered", fifo=True).subscribe(aws.Queue("in-order", fifo=True))

function = aws.Function(
    "function",
    code="code",
    handler="main.handle",
    runtime="python3.13",
    timeout=30,
    memory_size=256,
    environment_variables={"OBJECTS": f"{bucket.arn}/*", "TEXT": "${as} %{written}"},
)
container = aws.Container(
    "container",
    dockerfile="web/Dockerfile",
    context="web",
    cpu=512,
    memory=1024,
    port=8080,
    enable_execute_command=True,
    environment_variables={"PORT": database.port, "DSN": "x://shop:correct-horse-battery@db"},
)
service = aws.FastAPI(
    "service",
    dockerfile="web/Dockerfile",
    context="web",
    health_check_path="/health",
    health_check_matcher="200-299",
    health_check_healthy_threshold=2,
    health_check_unhealthy_threshold=4,
)
readers = [
    aws.Function("built", dockerfile="web/Dockerfile", docker_context="web"),
    aws.Container("worker", image="busybox"),
    aws.FastAPI("viewer", image="nginx"),
]
aws.Function("ready", image_uri="123456789012.dkr.ecr.eu-west-1.amazonaws.com/ready:1")
aws.Function(
    "stored", s3_bucket=bucket.bucket, s3_key="f.zip", s3_object_version="1", handler="a.b"
)
cache = Cache("cache", expiry="until")
api = aws.Api("edge")

for workload in (function, container, service):
    for target in [*stores, *readers, topic, site, cache]:
        workload.bind(target)
    queue.subscribe(workload)
    api.route([aws.RouteArgs(f"/api/{workload.name}", "GET", proxy=True)], workload)
    api.route([aws.RouteArgs(f"/api/{workload.name}", "POST")], workload)
for reader in readers:
    for store in stores:
        reader.bind(store.use_read_only())
for name, target in {"function": function, "queue": queue, "topic": topic}.items():
    aws.Bucket(f"to-{name}").bind(target)
    aws.Schedule(
        f"tick-{name}", expression="rate(1 hour)", timezone="UTC", payload="{}", target=target
    )
topic.subscribe(function)
topic.subscribe(queue)
site.bind(api)

certificate = heddle.Resource("aws:acm_certificate", "tls", {"DomainName": "shop.example.com"})
service.set("Certificate", certificate, resource="public")
function.set("Architectures", ["arm64"])
function.set("RetentionInDays", 7, resource="aws:log_group:function-log_group")
table.set("DeletionProtection", True)
app.export("urls", [readers[1].load_balancer_url, service.load_balancer_url, site.url])
app.export("dsn", database.connection_string)
