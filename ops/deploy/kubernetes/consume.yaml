# More consumers than the topic has partitions would stand idle.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rejoinder-consume
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: consume }
  template:
    metadata:
      labels: { app.kubernetes.io/component: consume }
    spec:
      containers:
        - name: rejoinder
          image: rejoinder:desk
          args: [consume, --host, 0.0.0.0, --port, "9100"]
          resources:
            requests: { cpu: 250m, memory: 256Mi }
