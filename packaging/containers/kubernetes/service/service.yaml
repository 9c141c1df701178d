# SPDX-License-Identifier: MIT
apiVersion: v1
kind: Service
metadata:
  name: ids
spec:
  selector:
    app.kubernetes.io/name: snowflake-ids
  ports:
    - {name: http, port: 7669, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ids
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: snowflake-ids
