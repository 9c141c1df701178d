# SPDX-License-Identifier: MIT
#
# One snowflaked for each node. The node loads the module itself.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: snowflaked
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: snowflaked
  minReadySeconds: 30
  updateStrategy:
    # No surge: only one process can open the device for writing.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: snowflaked
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "7669"
    spec:
      nodeSelector:
        snowflake-id/module: "true"
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        # No preStop release: the grant has to outlive a rolling update.
        - name: snowflaked
          image: snowflake-id
          command: [snowflaked, run]
          envFrom:
            - configMapRef: {name: snowflaked}
            - secretRef: {name: snowflaked}
            # The Job init writes it. The daemon refuses any store but that one.
            - configMapRef: {name: store-id}
          env:
            - name: SNOWFLAKE_HOSTNAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            # For the device cgroup. snowflaked opens the device, and drops every capability.
            privileged: true
            readOnlyRootFilesystem: true
          # The grant of the last pod proves nothing about this one. Without a renewal of its own,
          # a wrong address or password would roll out to every node.
          readinessProbe:
            exec:
              command:
                - sh
                - -c
                - grep -q '^snowflake_worker_lease_renew_total.* [1-9]' /run/snowflaked/*.prom &&
                  snowflakectl status
            periodSeconds: 10
            timeoutSeconds: 10
          resources: &small
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: run, mountPath: /run/snowflaked}
        # For /metrics. Its token is random and known to nobody, so it gives out no ids.
        - name: metrics
          image: snowflake-id
          command: [setpriv, --no-new-privs, snowflake-httpd, --listen, "[::]:7669",
                    --max-connections, "64", --token-file, /proc/sys/kernel/random/uuid]
          env:
            - {name: SNOWFLAKE_DEVICE, value: /host/dev/snowflake}
          ports:
            - {name: http, containerPort: 7669}
          securityContext:
            # For the device cgroup. With this user it has no capability, and can gain none.
            privileged: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
          resources: *small
          volumeMounts:
            - {name: dev, mountPath: /host/dev, readOnly: true}
            - {name: run, mountPath: /run/snowflaked, readOnly: true}
      volumes:
        # The whole folder, so that the pod starts without the module, and can report that.
        - name: dev
          hostPath: {path: /dev, type: Directory}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
