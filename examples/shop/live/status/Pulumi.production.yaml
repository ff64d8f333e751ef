config:
  status:title: Shop status
