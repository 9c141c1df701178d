# SPDX-License-Identifier: MIT
#
# Lets the Job init create the ConfigMap store-id. It cannot change or delete one.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: init
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: init
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: init
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: init}
subjects:
  - {kind: ServiceAccount, name: init}
