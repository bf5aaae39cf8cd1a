# scaling.yaml sets the replicas. For a GPU, see docs/how-to/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rejoinder-draft
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: draft }
  template:
    metadata:
      labels: { app.kubernetes.io/component: draft }
    spec:
      containers:
        - name: rejoinder
          image: rejoinder:cpu
          args: [worker, --queue, draft, --host, 0.0.0.0, --port, "9100"]
          env:
            - { name: OMP_NUM_THREADS, value: "1" }
          resources:
            requests: { cpu: "1", memory: 2Gi }
