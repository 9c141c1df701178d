# SPDX-License-Identifier: MIT
#
# The id service, for any cluster: each of its pods holds a slot, and lends to applications.
# This is the only file to edit; see containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
images:
  - {name: snowflake-id, newName: registry.example.com/snowflake-id, newTag: 0.2.0}
configMapGenerator:
  - name: snowflaked
    literals:
      - SNOWFLAKE_STORE=postgresql://snowflake@db.example.com/snowflake
      - SNOWFLAKE_DC=1
      - SNOWFLAKE_WORKER=auto
      - SNOWFLAKE_LAYOUT=twitter
      - SNOWFLAKE_PARAMETERS=lend=1
secretGenerator:
  # To keep the password out of this file, put its line in store.env, and use "envs: [store.env]".
  - {name: snowflaked, literals: ['SNOWFLAKE_STORE_PASSWORD=']}
  - {name: tokens, files: [tokens]}
  # One of these for each namespace that has applications.
  - name: snowflake-token
    namespace: default
    files: [token=tokens]
    options: {disableNameSuffixHash: true}
resources:
  - namespace.yaml
  - ../store
  - deployment.yaml
  - service.yaml
  # An application in the namespace "default". Leave it out once you have your own.
  - example.yaml
# On OpenShift:
#components: [../openshift]
transformers: [in-namespace.yaml]
