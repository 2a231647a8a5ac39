module k8s-wizard/lab

go 1.26.0

require (
	github.com/cilium/ebpf v0.22.0
	github.com/elastic/go-seccomp-bpf v1.6.0
	github.com/opencontainers/runtime-spec v1.2.1
	github.com/prometheus/procfs v0.23.0
	golang.org/x/crypto v0.62.0
	golang.org/x/sys v0.51.0
)

require golang.org/x/net v0.65.0 // indirect
