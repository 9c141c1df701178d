# SPDX-License-Identifier: MIT
#
# For nodes that load the module: one slot for each node, and the device for its pods.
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
      # It must be the module's.
      - SNOWFLAKE_LAYOUT=twitter
secretGenerator:
  # To keep the password out of this file, put its line in store.env, and use "envs: [store.env]".
  - {name: snowflaked, literals: ['SNOWFLAKE_STORE_PASSWORD=']}
resources:
  - namespace.yaml
  - device-plugin.yaml
  # Leave these two out if the nodes run the systemd unit.
  - ../store
  - snowflaked.yaml
  # An application in the namespace "default". Leave it out once you have your own.
  - example.yaml
transformers: [in-namespace.yaml]
