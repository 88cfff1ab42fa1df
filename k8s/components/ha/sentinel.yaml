apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sentinel
spec:
  serviceName: sentinel
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/component: sentinel }
  template:
    metadata:
      labels: { app.kubernetes.io/component: sentinel }
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/component: sentinel }
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: sentinel
          image: redis:8.8.0-alpine
          command: [sh, /scripts/start-sentinel.sh]
          ports:
            - { name: sentinel, containerPort: 26379 }
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: chronostream, key: redis-password }
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - { name: OWN_HOST, value: $(POD).sentinel }
            - { name: OWN_PORT, value: "26379" }
            - { name: FIRST_PRIMARY, value: redis-0.redis 6379 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          resources:
            requests: { cpu: 50m, memory: 32Mi }
            limits: { memory: 128Mi }
          readinessProbe:
            exec:
              command: [redis-cli, -e, -p, "26379", ping]
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: { port: sentinel }
            failureThreshold: 6
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scripts, mountPath: /scripts }
      volumes:
        - { name: scripts, configMap: { name: redis-scripts } }
  # It remembers the primary here, so that a restart of everything does not bring an old one back.
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 1Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: sentinel
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/component: sentinel }
  ports:
    - { name: sentinel, port: 26379, targetPort: sentinel }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sentinel
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: sentinel }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redis
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/component: redis }
