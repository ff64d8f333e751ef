# Product search. Each cluster sets DOMAIN and REPLICAS in its search.yaml.
# ZONES is an output of live/network.
apiVersion: v1
kind: Namespace
metadata:
  name: search
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: ${REPLICAS}
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: search
          image: registry.example.com/shop/search:2.1.0
          env:
            - name: ZONES
              value: ${ZONES}
          envFrom:
            - configMapRef: {name: search}
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector: {app: search}
  ports:
    - port: 8080
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: search
spec:
  rules:
    - host: search.${DOMAIN}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: search, port: {number: 8080}}
