apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml]
configMapGenerator:
  - name: anomaly-monitor
    files: [monitor.yaml]
images:
  - name: anomaly-monitor
    newName: anomaly-monitor # where you pushed the image
    newTag: 0.1.0
