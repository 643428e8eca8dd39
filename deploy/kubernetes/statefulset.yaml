apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: anomaly-monitor
spec:
  # Each replica gets a volume of its own, so more than one needs a state.dir that all of them reach.
  replicas: 1
  serviceName: anomaly-monitor
  selector:
    matchLabels:
      app.kubernetes.io/name: anomaly-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: anomaly-monitor
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60 # for the last checkpoint
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Numba reads no cache that it cannot write to.
        - name: kernels
          image: anomaly-monitor
          command: [cp, -R, /var/cache/monitor/., /kernels]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernels, mountPath: /kernels}
      containers:
        - name: monitor
          image: anomaly-monitor
          envFrom:
            - secretRef: {name: anomaly-monitor, optional: true}
          ports:
            - {name: metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/monitor, readOnly: true}
            - {name: state, mountPath: /var/lib/monitor}
            - {name: key, mountPath: /var/lib/monitor-key, readOnly: true}
            - {name: kernels, mountPath: /var/cache/monitor}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: anomaly-monitor}}
        # kubectl create secret generic anomaly-monitor-key --from-literal=state.key=$(openssl rand -hex 32)
        - {name: key, secret: {secretName: anomaly-monitor-key, defaultMode: 288}} # 0440
        - {name: kernels, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
