type: aws:SERVICE_API
# Klotho's stand-in for the public endpoints of AWS. heddle reads it, and never makes one.
title: AWS endpoint
is: [network, service_endpoint]
glue: true
