# scaling.yaml sets the replicas.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rejoinder-deliver
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: deliver }
  template:
    metadata:
      labels: { app.kubernetes.io/component: deliver }
    spec:
      containers:
        - name: rejoinder
          image: rejoinder:desk
          args: [worker, --queue, deliver, --queue, write, --host, 0.0.0.0, --port, "9100"]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          volumeMounts:
            - { name: store-keys, mountPath: /keys, readOnly: true }
            - { name: writer-key, mountPath: /writer, readOnly: true }
      volumes:
        - { name: store-keys, secret: { secretName: rejoinder-store-keys, optional: true } }
        - { name: writer-key, secret: { secretName: rejoinder-writer-key, optional: true } }
