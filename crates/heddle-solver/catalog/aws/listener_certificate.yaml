type: aws:listener_certificate
title: listener certificate
view: small
properties:
  Listener: {type: aws:load_balancer_listener, via: Arn, up: true, placed: true, required: true, to: listener_arn}
  Certificate: {type: aws:acm_certificate, via: Arn, placed: true, required: true, to: certificate_arn}
lower:
  main: {resource: aws_lb_listener_certificate}
deploy:
  elasticloadbalancing: AddListenerCertificates RemoveListenerCertificates DescribeListenerCertificates
