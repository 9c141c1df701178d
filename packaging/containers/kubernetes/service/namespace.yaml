# SPDX-License-Identifier: MIT
apiVersion: v1
kind: Namespace
metadata:
  name: snowflake-service
  labels:
    pod-security.kubernetes.io/enforce: restricted
