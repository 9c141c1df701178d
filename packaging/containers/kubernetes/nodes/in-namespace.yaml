# SPDX-License-Identifier: MIT
#
# Unlike kustomize's "namespace:", this leaves the application's objects in their own namespace.
apiVersion: builtin
kind: NamespaceTransformer
metadata: {name: in-namespace, namespace: snowflake-id}
unsetOnly: true
fieldSpecs:
  - {path: metadata/namespace, create: true}
