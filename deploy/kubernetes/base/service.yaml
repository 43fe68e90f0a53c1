apiVersion: v1
kind: Service
metadata:
  name: rowgate
  labels:
    app.kubernetes.io/name: rowgate
spec:
  # One type on hold makes every worker unready, which is when the console is needed most.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: rowgate
  ports:
    - { name: http, port: 8080, targetPort: http }
