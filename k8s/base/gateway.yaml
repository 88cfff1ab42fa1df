apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/component: gateway }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8400" }
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/component: gateway }
      containers:
        - name: gateway
          image: chronostream:0.2.0
          args: [gateway]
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
            - name: CHRONOSTREAM_API_KEYS
              valueFrom:
                secretKeyRef: { name: chronostream, key: api-keys }
            - name: CHRONOSTREAM_MODEL_API_KEY
              valueFrom:
                secretKeyRef: { name: chronostream, key: model-key, optional: true }
            # Time for the route to stop sending here, before streams are told to reconnect.
            - { name: CHRONOSTREAM_DRAIN_S, value: "10" }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 3Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          # A full store would otherwise take every gateway out, and with them the means to delete a session.
          readinessProbe:
            httpGet: { path: "/readyz?writes=false", port: http }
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
        # An import or an upload is held here while it is read.
        - { name: tmp, emptyDir: { sizeLimit: 8Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: { app.kubernetes.io/component: gateway }
  ports:
    - { name: http, port: 8400, targetPort: http, appProtocol: kubernetes.io/ws }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: gateway }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 60 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: gateway }
