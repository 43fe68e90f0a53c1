apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  # The image that you build from the Dockerfile, which holds your config folder.
  - name: rowgate
    newName: registry.example.com/rowgate
    newTag: 0.1.0
