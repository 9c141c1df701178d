# SPDX-License-Identifier: MIT
#
# For nodes that take no module: ids over HTTP, with one slot for each pod.
# Set the image, the dc and the store, and write the file "tokens"; see containers.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: snowflake-service
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
images:
  - {name: snowflake-id, newName: registry.example.com/snowflake-id, newTag: 0.2.0}
configMapGenerator:
  - name: snowflaked
    literals:
      - SNOWFLAKE_DC=1
      - SNOWFLAKE_WORKER=auto
      - SNOWFLAKE_STORE=postgresql://snowflake@db.example.com/snowflake
      # The store's layout, as given to "snowflaked init --layout".
      - SNOWFLAKE_LAYOUT=twitter
secretGenerator:
  - {name: tokens, files: [tokens]}
  # If the store takes a password, put the line SNOWFLAKE_STORE_PASSWORD=... in store.env.
  #- {name: snowflaked, envs: [store.env]}
