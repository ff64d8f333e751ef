name: status
runtime: yaml
description: What the shop's status page lists. A Stash only keeps a value, so no plugin is needed.

config:
  title:
    type: string
  zones:
    type: string

resources:
  page:
    type: pulumi:index:Stash
    properties:
      input:
        title: ${title}
        zones:
          fn::split: [",", "${zones}"]
