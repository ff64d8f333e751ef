type: aws:region
title: region
glue: true
attributes:
  Name: =aws('region')
lookup: {}
