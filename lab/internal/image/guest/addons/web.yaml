# The operator's own application, which scenarios call by name from a new pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubernetes.io/hostname: "@LAST_HOST@"}
      containers:
      - {name: nginx, image: "nginx:1.22", command: [nginx, -g, daemon off;]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80}]
