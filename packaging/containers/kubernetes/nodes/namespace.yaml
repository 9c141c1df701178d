# SPDX-License-Identifier: MIT
apiVersion: v1
kind: Namespace
metadata:
  name: snowflake-id
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
# GKE admits critical pods only to a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: critical-pods
spec:
  hard:
    pods: 1G
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
