apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: rowgate
spec:
  secretTargetRef:
    - { parameter: host, name: rowgate, key: broker-url }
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
    - type: rabbitmq
      metadata: { protocol: amqp, queueName: order.placed, mode: QueueLength, value: "20000" }
      authenticationRef: { name: rowgate }
    - type: rabbitmq
      metadata: { protocol: amqp, queueName: product.updated, mode: QueueLength, value: "20000" }
      authenticationRef: { name: rowgate }
