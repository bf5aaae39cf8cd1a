# Trains or refits when [schedule] says that it is time, and otherwise ends at once.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: rejoinder-learn
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      template:
        spec:
          restartPolicy: OnFailure
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          initContainers:  # As in compiled.yaml.
            - name: compiled
              image: rejoinder:cpu
              command: [cp, -r, /var/cache/rejoinder/., /compiled]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
                readOnlyRootFilesystem: true
              volumeMounts:
                - { name: compiled, mountPath: /compiled }
          containers:
            - name: rejoinder
              image: rejoinder:cpu
              args: [train, --if-due]
              envFrom:
                - secretRef: { name: rejoinder }
              env:
                - { name: OMP_NUM_THREADS, value: "2" }
              resources:
                requests: { cpu: "2", memory: 4Gi }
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
