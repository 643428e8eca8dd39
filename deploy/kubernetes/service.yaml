# Headless, so that Prometheus scrapes each worker by itself, ready or not.
apiVersion: v1
kind: Service
metadata:
  name: anomaly-monitor
  labels:
    app.kubernetes.io/name: anomaly-monitor
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: anomaly-monitor
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
