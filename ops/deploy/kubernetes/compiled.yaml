apiVersion: apps/v1
kind: Deployment
metadata:
  name: compiled
spec:
  template:
    spec:
      # Numba uses the code that the image has compiled only from a folder that it can write to.
      initContainers:
        - name: compiled
          image: rejoinder:cpu
          command: [cp, -r, /var/cache/rejoinder/., /compiled]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: compiled, mountPath: /compiled }
