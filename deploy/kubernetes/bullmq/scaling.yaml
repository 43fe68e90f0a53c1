apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rowgate
spec:
  secretTargetRef:
    - { parameter: address, name: rowgate, key: redis-address }
    - { parameter: password, name: rowgate, key: redis-password }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: rowgate
spec:
  scaleTargetRef: { name: rowgate }
  # Never 0: retries, replays, schedules and the outbox wait in Postgres, where KEDA does not look.
  minReplicaCount: 2
  # One worker keeps about one of Postgres's cores busy. Four stay within its default of 100 connections.
  maxReplicaCount: 4
  # One for each queue that can fall behind. The number is the backlog for each worker.
  triggers:
    - type: redis
      metadata: { listName: "bull:order.placed:wait", listLength: "20000" }
      authenticationRef: { name: rowgate }
    - type: redis
      metadata: { listName: "bull:product.updated:wait", listLength: "20000" }
      authenticationRef: { name: rowgate }
