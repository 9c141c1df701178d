# SPDX-License-Identifier: MIT
#
# A pod with no privilege that reads ids, and is ready only while its node issues them.
apiVersion: v1
kind: Pod
metadata:
  name: snowflake-reader
  namespace: default
spec:
  automountServiceAccountToken: false
  containers:
    - name: app
      image: busybox:1.36
      command: [sh, -c, 'while :; do cat /dev/snowflake-text; sleep 5; done']
      resources:
        limits:
          snowflake-id/device: 1
      # Not a liveness probe: a restart cannot mend the node's clock or lease.
      readinessProbe:
        exec:
          command: [cat, /dev/snowflake-text]
        periodSeconds: 5
        timeoutSeconds: 5
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
        seccompProfile:
          type: RuntimeDefault
