# For clients: any node serves any agent or session.
apiVersion: v1
kind: Service
metadata:
  name: chidori
spec:
  selector: { app.kubernetes.io/name: chidori }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
# For Prometheus, which must scrape each node, and most of all one that is not ready.
apiVersion: v1
kind: Service
metadata:
  name: chidori-nodes
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: chidori }
  ports:
    - { name: http, port: 8080, targetPort: http }
