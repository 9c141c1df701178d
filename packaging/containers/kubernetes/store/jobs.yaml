# SPDX-License-Identifier: MIT
#
# Templates for "kubectl create job NAME --from=cronjob/NAME". They never run by themselves:
# an init that ran with each apply could replace a lost store with an empty one.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: init
    spec:
      schedule: "@yearly"
      suspend: true
      jobTemplate:
        spec:
          backoffLimit: 1
          template:
            spec:
              serviceAccountName: init
              restartPolicy: Never
              nodeSelector: &linux
                kubernetes.io/os: linux
              enableServiceLinks: false
              securityContext: &user
                runAsNonRoot: true
                runAsUser: 65532
                seccompProfile:
                  type: RuntimeDefault
              containers:
                - name: init
                  image: snowflake-id
                  command: [/usr/libexec/snowflake-id/pin-store]
                  envFrom:
                    - configMapRef: {name: snowflaked}
                    - secretRef: {name: snowflaked}
                    - configMapRef: {name: store-id, optional: true}
                  securityContext: &confined
                    allowPrivilegeEscalation: false
                    readOnlyRootFilesystem: true
                    capabilities:
                      drop: [ALL]
                  resources: &small
                    requests: {cpu: 10m, memory: 32Mi}
                    limits: {memory: 128Mi}
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: migrate
    spec:
      schedule: "@yearly"
      suspend: true
      jobTemplate:
        spec:
          template:
            spec:
              automountServiceAccountToken: false
              restartPolicy: Never
              nodeSelector: *linux
              enableServiceLinks: false
              securityContext: *user
              containers:
                - name: migrate
                  image: snowflake-id
                  command: [snowflaked, migrate, --watch, --to, $(MIGRATE_TO)]
                  envFrom:
                    - configMapRef: {name: snowflaked}
                    - secretRef: {name: snowflaked}
                    - configMapRef: {name: store-id}
                  env:
                    - name: MIGRATE_TO
                      valueFrom:
                        secretKeyRef: {name: migrate, key: to}
                  securityContext: *confined
                  resources: *small
