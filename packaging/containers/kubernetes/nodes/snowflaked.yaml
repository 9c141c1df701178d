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
    spec:
      nodeSelector:
        kubernetes.io/os: linux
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
            - secretRef: {name: snowflaked, optional: true}
          env:
            - name: SNOWFLAKE_HOSTNAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          securityContext:
            # For the device cgroup. snowflaked opens the device, and drops every capability.
            privileged: true
            readOnlyRootFilesystem: true
          readinessProbe:
            exec:
              command: [snowflakectl, status]
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: device, mountPath: /dev/snowflake}
            - {name: run, mountPath: /run/snowflaked}
      volumes:
        # Holds the pod back, with a clear event, until the module is loaded.
        - name: device
          hostPath: {path: /dev/snowflake, type: CharDevice}
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
