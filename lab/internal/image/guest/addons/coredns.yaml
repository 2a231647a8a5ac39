# A patch. The image is CoreDNS 1.8.4 with no entrypoint, and a scenario waits for its readiness at every start.
spec:
  template:
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields: [{key: metadata.name, operator: NotIn, values: ["@FIRST_HOST@"]}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {k8s-app: kube-dns}}}
      containers:
      - name: coredns
        command: [/coredns]
        readinessProbe: {periodSeconds: 1, failureThreshold: 30}
