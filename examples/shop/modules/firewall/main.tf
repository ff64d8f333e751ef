# A security group that opens one TCP port to the given subnets.

variable "name" {
  type = string
}

variable "vpc_id" {
  type = string
}

variable "port" {
  type = number
}

variable "from_subnets" {
  type = map(object({ cidr_block = string }))
}

resource "aws_security_group" "this" {
  name   = var.name
  vpc_id = var.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = var.port
    to_port     = var.port
    cidr_blocks = [for subnet in var.from_subnets : subnet.cidr_block]
  }
}

output "id" {
  value = aws_security_group.this.id
}
