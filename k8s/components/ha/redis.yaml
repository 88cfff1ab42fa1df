apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  replicas: 3
  podManagementPolicy: Parallel
  template:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: { app.kubernetes.io/component: redis }
      containers:
        - name: redis
          command: [sh, /scripts/start-redis.sh]
          env:
            - name: POD
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            - { name: OWN_HOST, value: $(POD).redis }
            - { name: OWN_PORT, value: "6379" }
            - { name: SENTINELS, value: "sentinel-0.sentinel:26379 sentinel-1.sentinel:26379 sentinel-2.sentinel:26379" }
          # It waits for a Sentinel before it listens.
          startupProbe:
            tcpSocket: { port: redis }
            periodSeconds: 2
            failureThreshold: 150
          volumeMounts:
            - { name: scripts, mountPath: /scripts }
      volumes:
        - { name: scripts, configMap: { name: redis-scripts } }
---
# Each pod has a name of its own, which must resolve before it is ready.
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  publishNotReadyAddresses: true
