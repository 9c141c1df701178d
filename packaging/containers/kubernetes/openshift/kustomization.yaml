# SPDX-License-Identifier: MIT
#
# OpenShift chooses each pod's user, and rejects a pod that names one. Elsewhere a pod has to,
# because the image's own user is root.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: remove, path: /spec/template/spec/securityContext/runAsUser}
  - target: {kind: CronJob}
    patch: |
      - {op: remove, path: /spec/jobTemplate/spec/template/spec/securityContext/runAsUser}
