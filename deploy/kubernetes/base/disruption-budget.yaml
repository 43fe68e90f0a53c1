apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rowgate
spec:
  maxUnavailable: 1
  # Workers that wait for a server must not keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: rowgate
