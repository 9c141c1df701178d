# SPDX-License-Identifier: MIT
#
# Offers both nodes, read-only, as the resource snowflake-id/device, through
# https://github.com/squat/generic-device-plugin.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: device-plugin
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: snowflake-device-plugin
  template:
    metadata:
      labels:
        app.kubernetes.io/name: snowflake-device-plugin
    spec:
      nodeSelector:
        snowflake-id/module: "true"
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      containers:
        - name: device-plugin
          image: ghcr.io/squat/generic-device-plugin:0.2.0
          args:
            - --domain
            - snowflake-id
            - --device
            # count is how many containers of a node may have the device at once.
            - |
              name: device
              groups:
                - count: 1000
                  paths:
                    - {path: /dev/snowflake, permissions: r}
                    - {path: /dev/snowflake-text, permissions: r}
          securityContext:
            privileged: true
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          volumeMounts:
            - {name: sockets, mountPath: /var/lib/kubelet/device-plugins}
            - {name: dev, mountPath: /dev}
      volumes:
        - name: sockets
          hostPath: {path: /var/lib/kubelet/device-plugins, type: Directory}
        - name: dev
          hostPath: {path: /dev, type: Directory}
