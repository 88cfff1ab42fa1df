apiVersion: apps/v1
kind: Deployment
metadata:
  name: mapper
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: mapper }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/component: mapper }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8400" }
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: mapper }
      containers:
        - name: mapper
          image: chronostream:0.2.0
          args: [mapper, --port, "8400"]
          ports:
            - { name: http, containerPort: 8400 }
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: { name: chronostream, key: redis-password }
            - name: CHRONOSTREAM_STORE
              value: redis://:$(REDIS_PASSWORD)@redis:6379
            - name: CHRONOSTREAM_PERCEIVER_KEY
              valueFrom:
                secretKeyRef: { name: chronostream, key: perceiver-key }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 256Mi } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: mapper
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: mapper }
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mapper
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: mapper }
