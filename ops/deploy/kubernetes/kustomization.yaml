# Needs KEDA, and a secret named rejoinder. docs/how-to/deploy.md says how to use it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [consume.yaml, draft.yaml, deliver.yaml, jobs.yaml, desk.yaml, learn.yaml, scaling.yaml]
labels:
  - pairs: { app.kubernetes.io/name: rejoinder }
    includeSelectors: true
configMapGenerator:
  - name: rejoinder
    files: [rejoinder.toml]
patches:
  - path: every-pod.yaml
    target: { kind: Deployment }
  - path: compiled.yaml
    target: { kind: Deployment, name: "rejoinder-(draft|jobs|desk)" }
  - path: monitored.yaml
    target: { kind: Deployment, name: "rejoinder-(consume|draft|deliver|jobs)" }
