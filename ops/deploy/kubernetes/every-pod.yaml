apiVersion: apps/v1
kind: Deployment
metadata:
  name: every
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # The desk's service would otherwise add REJOINDER_DESK_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: rejoinder
          envFrom:
            - secretRef: { name: rejoinder }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: compiled, mountPath: /var/cache/rejoinder }
            - { name: home, mountPath: /home/rejoinder }
            - { name: settings, mountPath: /home/rejoinder/rejoinder.toml, subPath: rejoinder.toml }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: compiled, emptyDir: {} }
        - { name: home, emptyDir: {} }
        - { name: settings, configMap: { name: rejoinder } }
        - { name: tmp, emptyDir: {} }
