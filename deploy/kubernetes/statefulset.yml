# Three nodes of one cluster, on a NATS that is already there. See docs/deployment.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: chidori
spec:
  serviceName: chidori-nodes
  replicas: 3
  selector:
    matchLabels: { app.kubernetes.io/name: chidori }
  template:
    metadata:
      labels: { app.kubernetes.io/name: chidori }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A drain gives calls in flight 20 s, and waits up to 120 s for the handover.
      terminationGracePeriodSeconds: 150
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise each mount opens every file to the group, and the daemon refuses a socket directory that is so.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: chidori }
      containers:
        - name: chidorid
          image: chidori
          args: [--node, $(POD_NAME), --retain, 30d]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
            # By name, so that a pod without it does not start as a daemon on its own.
            - name: CHIDORI_NATS_URL
              valueFrom:
                secretKeyRef: { name: chidori, key: CHIDORI_NATS_URL }
          envFrom:
            - secretRef: { name: chidori }
          ports:
            - { name: http, containerPort: 8080 }
          lifecycle:
            preStop:
              exec:
                # The last active node refuses, and keeps its agents in its store.
                command: [sh, -c, 'chidori nodes drain "$POD_NAME" || true']
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          # Not /health, which also fails when NATS is down or the disk is full. A restart mends neither.
          livenessProbe:
            tcpSocket: { port: http }
            periodSeconds: 20
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 20Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: chidori
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: chidori }
