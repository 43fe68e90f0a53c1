apiVersion: apps/v1
kind: Deployment
metadata:
  name: rowgate
  labels:
    app.kubernetes.io/name: rowgate
spec:
  # No `replicas`: applying it would undo what KEDA has decided.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels:
      app.kubernetes.io/name: rowgate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rowgate
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      # Longer than ROWGATE_DRAIN_SECONDS, so that the worker ends by itself.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      # Otherwise each Service in the namespace would set variables, some of them starting with ROWGATE_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: rowgate
      containers:
        - name: worker
          image: rowgate
          args: [worker]
          env:
            - { name: DATABASE_URL_FILE, value: /run/secrets/rowgate/database-url }
            - { name: BROKER_URL_FILE, value: /run/secrets/rowgate/broker-url }
            - { name: ROWGATE_TOKEN_FILE, value: /run/secrets/rowgate/token }
            - { name: ROWGATE_DRAIN_SECONDS, value: "25" }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          # Not /readyz: a restart does nothing for a server that is down.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: { cpu: 500m, memory: 384Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secrets, mountPath: /run/secrets/rowgate, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: secrets
          secret:
            secretName: rowgate
            # 0440: the owner and the pod's group.
            defaultMode: 288
        - name: tmp
          emptyDir: { sizeLimit: 256Mi }
