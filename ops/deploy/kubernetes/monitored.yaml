apiVersion: apps/v1
kind: Deployment
metadata:
  name: monitored
spec:
  template:
    metadata:
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "9100" }
    spec:
      containers:
        - name: rejoinder
          ports:
            - { name: monitor, containerPort: 9100 }
          startupProbe:
            httpGet: { path: /healthz, port: monitor }
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: monitor }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: monitor }
            timeoutSeconds: 5
