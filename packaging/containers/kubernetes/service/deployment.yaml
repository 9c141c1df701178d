# SPDX-License-Identifier: MIT
#
# Each pod has a generator in a file of its in-memory volume. snowflaked leases it a
# slot, and snowflake-httpd serves and lends its ids.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ids
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: snowflake-ids
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: snowflake-ids
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7669"
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: snowflake-ids
      automountServiceAccountToken: false
      # A Service's variables could pass for settings, which also start with SNOWFLAKE_.
      enableServiceLinks: false
      # Time for the wait below, which a starved node is slow to start, and for the release.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # As a sidecar it is stopped, and releases the slot, only after httpd has ended.
        - name: snowflaked
          image: snowflake-id
          restartPolicy: Always
          command: [snowflaked, run, --release]
          envFrom:
            - configMapRef: {name: snowflaked}
            - secretRef: {name: snowflaked}
            # The Job init writes it. The daemon refuses any store but that one.
            - configMapRef: {name: store-id}
          env:
            - {name: SNOWFLAKE_DEVICE, value: "shm:/run/snowflake/ids"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: generator, mountPath: /run/snowflake}
      containers:
        - name: httpd
          image: snowflake-id
          command: [snowflake-httpd, --listen, "[::]:7669", --token-file, /etc/tokens/tokens]
          env:
            - {name: SNOWFLAKE_DEVICE, value: "shm:/run/snowflake/ids"}
          ports:
            - {name: http, containerPort: 7669}
          # Out of the Service while the generator refuses, but not because its node is busy.
          readinessProbe:
            httpGet: {path: /healthz, port: 7669}
            periodSeconds: 2
            timeoutSeconds: 10
          # Not /healthz: a restart cannot mend a clock or a store.
          livenessProbe:
            httpGet: {path: /openapi.yaml, port: 7669}
            periodSeconds: 30
            timeoutSeconds: 30
          lifecycle:
            # Requests keep coming until every node has heard that the pod is going.
            preStop:
              exec:
                command: [sleep, "15"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          volumeMounts:
            - {name: generator, mountPath: /run/snowflake}
            - {name: tokens, mountPath: /etc/tokens, readOnly: true}
      volumes:
        - name: generator
          emptyDir: {medium: Memory, sizeLimit: 16Mi}
        - name: tokens
          secret: {secretName: tokens, optional: false}
