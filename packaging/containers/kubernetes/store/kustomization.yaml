# SPDX-License-Identifier: MIT
#
# The Jobs that ../service and ../nodes share. There is nothing to edit here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [account.yaml, jobs.yaml]
