apiVersion: apps/v1
kind: Deployment
metadata:
  name: perceiver
spec:
  progressDeadlineSeconds: 2400
  selector:
    matchLabels: { app.kubernetes.io/component: perceiver }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/component: perceiver }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8500" }
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: perceiver }
      containers:
        - name: perceiver
          image: chronostream-perceiver:0.2.0
          args: [perceiver]
          ports:
            - { name: http, containerPort: 8500 }
          envFrom:
            - configMapRef: { name: settings }
          env:
            - name: CHRONOSTREAM_PERCEIVER_KEY
              valueFrom:
                secretKeyRef: { name: chronostream, key: perceiver-key }
            - name: HF_TOKEN
              valueFrom:
                secretKeyRef: { name: chronostream, key: hf-token, optional: true }
            - { name: CHRONOSTREAM_DRAIN_S, value: "5" }
          # It answers only once its weights are downloaded and loaded.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            failureThreshold: 180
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
            - { name: weights, mountPath: /data }
      volumes:
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
        - { name: weights, emptyDir: { sizeLimit: 16Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: perceiver
spec:
  selector: { app.kubernetes.io/component: perceiver }
  ports:
    - { name: http, port: 8500, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: perceiver
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: perceiver }
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: perceiver
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: perceiver }
