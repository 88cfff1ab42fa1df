apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: redis }
  template:
    metadata:
      labels: { app.kubernetes.io/component: redis }
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: redis
          image: redis:8.8.0-alpine
          command: [redis-server]
          args:
            - --dir
            - /data
            - --appendonly
            - "yes"
            # Under everysec, a kill while the disk is busy loses inputs that were acknowledged.
            - --appendfsync
            - always
            - --save
            - ""
            # Every frame passes through the append-only file, so by default it would be rewritten all the time.
            - --auto-aof-rewrite-min-size
            - 1gb
            - --rdbcompression
            - "no"
            - --maxmemory
            - 4gb
            - --maxmemory-policy
            - noeviction
            - --requirepass
            - $(REDISCLI_AUTH)
          ports:
            - { name: redis, containerPort: 6379 }
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: { name: chronostream, key: redis-password }
          # Rewriting the append-only file forks, which at worst doubles its memory.
          resources:
            requests: { cpu: "1", memory: 5Gi }
            limits: { memory: 9Gi }
          # A ping fails while the file is being loaded, which is no reason to restart.
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            tcpSocket: { port: redis }
            failureThreshold: 6
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 32Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: { app.kubernetes.io/component: redis }
  ports:
    - { name: redis, port: 6379, targetPort: redis }
