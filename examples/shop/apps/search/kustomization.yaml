apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: search
resources:
  - search.yaml
configMapGenerator:
  - name: search
    envs: [search.env]
