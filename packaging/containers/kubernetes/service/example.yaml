# SPDX-License-Identifier: MIT
#
# An application that borrows ids. Yours needs a language package, the first two variables and
# the volume "token".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: snowflake-example
  namespace: default
spec:
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: snowflake-example
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      # In place of a "pip install" in the application's own image.
      initContainers:
        - name: package
          image: snowflake-id
          command: [cp, -r, /usr/share/snowflake-id/snowflake_device, /packages]
          volumeMounts:
            - {name: packages, mountPath: /packages}
          securityContext: &confined
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
      containers:
        - name: app
          image: docker.io/library/python:3.13-slim
          command:
            - python3
            - -uc
            - |
              import time
              import snowflake_device

              while True:
                  try:
                      print(snowflake_device.next_id())
                  except snowflake_device.Unavailable as error:
                      print("no id:", error)
                  time.sleep(5)
          env:
            - {name: SNOWFLAKE_DEVICE, value: "loan+http://ids.snowflake-service:7669"}
            - {name: SNOWFLAKE_TOKEN_FILE, value: /etc/snowflake/token}
            - {name: PYTHONPATH, value: /packages}
          volumeMounts:
            - {name: token, mountPath: /etc/snowflake, readOnly: true}
            - {name: packages, mountPath: /packages, readOnly: true}
          securityContext: *confined
      volumes:
        - name: token
          secret: {secretName: snowflake-token}
        - name: packages
          emptyDir: {}
