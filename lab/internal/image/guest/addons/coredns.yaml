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
      # A connection that is tried before kube-proxy has its rules takes 30 s to fail.
      initContainers:
      - name: await-kube-proxy
        image: nginx:1.22
        command: [sh, -c, "until nc -w 1 10.96.0.1 443 </dev/null; do sleep 0.2; done"]
      containers:
      - name: coredns
        command: [/coredns]
        readinessProbe: {periodSeconds: 1, failureThreshold: 30}
