# SPDX-License-Identifier: MIT
#
# For nodes that load the module: one slot for each node, and the device for its pods.
# Set the image, the dc and the store; see containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: snowflake-id
resources:
  - namespace.yaml
  - device-plugin.yaml
  # Leave this out if the nodes run the systemd unit.
  - snowflaked.yaml
images:
  - {name: snowflake-id, newName: registry.example.com/snowflake-id, newTag: 0.2.0}
configMapGenerator:
  - name: snowflaked
    literals:
      - SNOWFLAKE_DC=1
      - SNOWFLAKE_WORKER=auto
      - SNOWFLAKE_STORE=postgresql://snowflake@db.example.com/snowflake
# If the store takes a password, put the line SNOWFLAKE_STORE_PASSWORD=... in store.env.
#secretGenerator:
#  - {name: snowflaked, envs: [store.env]}
