# Put your own ingress, with TLS, in front of the service.
# On the desk-only image it couldn't try answers on reviews, or learn topics.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rejoinder-desk
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: desk }
  template:
    metadata:
      labels: { app.kubernetes.io/component: desk }
    spec:
      containers:
        - name: rejoinder
          image: rejoinder:cpu
          args: [serve, --desk-only, --host, 0.0.0.0, --port, "8000"]
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          ports:
            - { name: http, containerPort: 8000 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          volumeMounts:
            - { name: writer-key, mountPath: /writer, readOnly: true }
      volumes:
        - { name: writer-key, secret: { secretName: rejoinder-writer-key, optional: true } }
---
apiVersion: v1
kind: Service
metadata:
  name: rejoinder-desk
spec:
  selector: { app.kubernetes.io/component: desk }
  ports:
    - { name: http, port: 80, targetPort: http }
