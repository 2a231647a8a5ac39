apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hats.shop.lab.test
spec:
  group: shop.lab.test
  scope: Cluster
  names: {kind: Hat, plural: hats}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
  - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        caBundle: "@CA_BUNDLE@"
        service: {name: rancher-webhook, namespace: cattle-system, path: /convert}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.metrics.lab.test
spec:
  group: metrics.lab.test
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  caBundle: "@CA_BUNDLE@"
  service: {name: rancher-webhook, namespace: cattle-system}
