apiVersion: v1
kind: Namespace
metadata:
  name: cattle-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rancher-webhook
  namespace: cattle-system
spec:
  selector:
    matchLabels: {app: rancher-webhook}
  template:
    metadata:
      labels: {app: rancher-webhook}
    spec:
      nodeSelector: {node-role.kubernetes.io/control-plane: ""}
      containers:
      - name: rancher-webhook
        image: rancher/rancher-webhook:v0.3.5
        ports:
        - {name: https, containerPort: 9443}
        # With no readiness probe, a pod that stops listening keeps its endpoint.
        startupProbe:
          httpGet: {path: /healthz, port: https, scheme: HTTPS}
          periodSeconds: 1
          timeoutSeconds: 10
          failureThreshold: 120
        volumeMounts:
        - {name: tls, mountPath: /tls, readOnly: true}
        - {name: ca, mountPath: /ca, readOnly: true}
      volumes:
      - name: tls
        secret: {secretName: cattle-webhook-tls, optional: true}
      - name: ca
        secret: {secretName: cattle-webhook-ca}
---
apiVersion: v1
kind: Service
metadata:
  name: rancher-webhook
  namespace: cattle-system
spec:
  selector: {app: rancher-webhook}
  ports:
  - {name: https, port: 443, targetPort: 9443}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusters.management.cattle.io
spec:
  group: management.cattle.io
  scope: Cluster
  names: {kind: Cluster, plural: clusters, singular: cluster}
  versions:
  - name: v3
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
