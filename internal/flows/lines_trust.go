package flows

import (
	"regexp"
	"slices"
)

const (
	outOfDate        = "certificate has expired or is not"
	unknownAuthority = "certificate signed by unknown authority"
)

var notTheCluster = slices.Concat(aboutWebhook, aboutRegistry)

var clockSkewLines = lines{
	proves("cert-not-yet-valid", outOfDate).with(" is before ").until(nodeRegistered, kubeadmDone),
	// etcd counts a slow answer from the peer as drift too.
	suggests("etcd-clock-drift", "the clock difference against peer", "prober found high clock drift").alsoAtStart(),
	suggests("token-not-yet-valid", "token used before issued", "token is not valid yet", "token not valid yet", "token issued in the future", "token is issued in the future").alsoAtStart(),
	suggests("cert-starts-later", "certificate is not valid yet", "certificate is not yet valid"),
}

var certExpiredLines = lines{
	// A clock that runs ahead gives the same words.
	suggests("cert-out-of-date", outOfDate, "tls: expired certificate", "SSL certificate problem: certificate has expired").
		unless(notTheCluster...).unless(" is before ").until(nodeRegistered),
	proves("kubelet-cert-expired", "part of the existing bootstrap client").until(nodeRegistered),
	suggests("kubelet-cert-lapsed", "Current certificate is expired", "currently active client certificate has expired").until(nodeRegistered),
	suggests("kubeadm-cert-expired", "the certificate has expired").with("failure loading", "NotBefore", "NotAfter"),
	// kubeadm's table of certificates shows no time left as <invalid>.
	proves("kubeadm-lists-expired", " <invalid> ").with(" UTC ").with(".conf ", "apiserver", "etcd-", "front-proxy").unless("Normal ", "Warning "),
	suggests("node-certs-expired", "certificates require attention").with(" expired at ").until(agentStarted),
	warns("node-certs-expiring", "certificates require attention").with("will expire within").unless(" expired at ").until(agentStarted),
	suggests("agent-cert-out-of-date", "Server certificate is not valid, please check if the host has the correct time"),
	hints("kubectl-unauthorised", "You must be logged in to the server (Unauthorized)"),
}

var certMissingLines = lines{
	proves("cert-file-absent", ".pem: no such file", ".crt: no such file", ".key: no such file").
		with("/etc/kubernetes/", "/var/lib/rancher/", "/etc/etcd/", "/etc/ssl/etcd/", "/var/lib/kubelet/pki/", "/var/lib/minikube/certs/", "/run/config/pki/").
		unless("unable to load client CA file /etc/kubernetes/pki/ca.crt", "serverca"),
	suggests("kubeconfig-cert-absent", "unable to read certificate-authority", "unable to read client-cert", "unable to read client-key").with(absent),
	suggests("cert-file-unusable", "private key does not match public key", "failed to find any PEM data in", "failed to parse certificate PEM data", "failed to parse key PEM data",
		"data does not contain any valid RSA or ECDSA certificates",
		"data does not contain a valid RSA or ECDSA private key").unless("Ingress", "secret"),
	proves("kubelet-cert-unloadable", "failed to initialize client certificate manager", "failed to initialize certificate manager").with("could not convert data from", "could not load", "no cert/key files"),
}.until(kubeletStarted, etcdServing)

var (
	lacksName = []string{"x509: certificate is valid for", "doesn't contain any IP SANs", "certificate is not valid for any names", "certificate relies on legacy Common Name field"}
	// The API server's certificate gives itself away by the names that it does cover.
	aboutNodeCert = slices.Concat(aboutAnyServer, []string{":2379", ":2380", ":10250", "kubernetes.default", "10.96.0.1,", "10.43.0.1,", "Kubernetes cluster", "rejected connection"})
)

var certSANMissingLines = lines{
	proves("cert-lacks-name", lacksName...).with(aboutNodeCert...).unless(notTheCluster...),
	suggests("unnamed-cert-lacks-name", lacksName...).unless(notTheCluster...).unless("https://"),
	hints("any-cert-lacks-name", lacksName...).unless(notTheCluster...),
	proves("agent-cert-lacks-name", "does not contain correct DNS and/or IP address entries"),
	suggests("curl-cert-lacks-name", "no alternative certificate subject name matches"),
	suggests("etcd-peer-not-in-cert", "does not match any of DNSNames").with("tls:", "rejected connection"),
	proves("kubeadm-cert-lacks-name", "certificate apiserver is invalid"),
}.until(joined...)

var apiHost = regexp.MustCompile(`https://\[?` + hostPattern + `\]?:6443`)

var caMismatchLines = lines{
	suggests("api-unknown-authority", unknownAuthority).with(aboutServer...).unless(notTheCluster...).unless(aboutPods...).capturing(apiHost).fromAfar(),
	suggests("peer-unknown-authority", unknownAuthority).with("rejected connection", "authentication handshake failed", ":2379", ":2380", "candidate authority certificate").
		unless(notTheCluster...).unless(aboutServer...).unless("Unable to authenticate the request"),
	// The system agent first tries the CA that it was given, and then the host's own.
	suggests("rancher-unknown-authority", unknownAuthority).with(slices.Concat(aboutRancher, []string{"Kubernetes cluster", "Failed to connect to proxy"})...).
		unless(aboutServer...).unless("removing CA data"),
	hints("client-unknown-authority", unknownAuthority).with("Unable to authenticate the request"),
	proves("ca-checksum-differs", "does not match given --ca-checksum", "token CA hash does not match", "token does not match the server"),
	proves("ca-not-pinned", "are pinned", "not pinned").with("public key"),
	suggests("agent-chain-incomplete", "Certificate chain is not complete", "there is no CA certificate configured at", "does not look like an x509 certificate",
		"Issuer of last certificate found in chain",
		"does not match with previous certificate Issuer"),
}.until(joined...)

var tokenInvalidLines = lines{
	// kubeadm retries while a new token is still being signed.
	suggests("bootstrap-token-unknown", "could not find a JWS signature in the cluster-info ConfigMap", "there is no JWS signed token in the cluster-info ConfigMap",
		"is invalid for this cluster", "failed to verify JWS signature of received cluster info"),
	proves("token-malformed", "invalid token CA hash length", "failed to normalize token", "failed to normalize server token", "the bootstrap token is invalid",
		"_TOKEN is required to join a cluster", "CATTLE_TOKEN was not set"),
	proves("bootstrap-token-malformed", "was not of the form").with("bootstrap token"),
	// Any program might say so of a token of its own.
	suggests("token-absent", "invalid token format", "token must not be empty", "--token is required", "--token is a required option").
		by("k3s", "rke2", "rancher", "agent").unless("oauth", "jwt", "oidc"),
	suggests("supervisor-refuses-token", "not authorized", "401 Unauthorized", "not authenticated").
		with("failed to retrieve configuration from server", "token is not valid", "/v1-k3s/", "/v1-rke2/", "starting kubernetes: preparing server", "failed to bootstrap cluster data", "failed to validate token").
		unless("/cacerts"),
	suggests("token-not-accepted", "token is not valid", "failed to validate token").
		with("k3s", "rke2", "level=fatal", "FATA[").unless("/cacerts", "CA hash", "CA cert", "https:// URLs"),
	suggests("supervisor-saw-bad-token", "Failed to authenticate request from").with("invalid username/password", "invalid bearer token").by("k3s", "rke2").alsoAtStart(),
	suggests("bootstrap-csr-refused", "cannot create certificate signing request").with("Unauthorized", "system:anonymous", "asked for the client to provide credentials"),
	suggests("rancher-token-refused", "401 received while downloading Rancher connection information").until(rancherTookToken),
}.until(nodeRegistered, kubeadmDone, agentConfigured, agentStarted)

var nodePasswordRejectedLines = lines{
	proves("node-password-refused", "Node password rejected", "Node password validation failed"),
	proves("node-password-differs", "unable to verify hash for node", "unable to verify password for node").with("hash does not match"),
	hints("node-cert-forbidden", "/node.crt: 403 Forbidden", "-kubelet.crt: 403 Forbidden"),
}.until(nodeRegistered, agentConfigured, agentStarted)

var nodeNameConflictLines = lines{
	proves("etcd-name-taken", "duplicate node name"),
	proves("kubeadm-name-taken", "already exists in the cluster. You must delete the existing Node", "a Node with name").with("already exists", `" and status`),
	proves("rke-name-taken", "Cluster can't have duplicate node").until(rkeDone),
}.until(joined...)

var nodeNameInvalidLines = lines{
	proves("node-name-refused", "a DNS-1123 subdomain must", "a lowercase RFC 1123 subdomain must", "must be no more than 63 characters").
		with("Unable to register node", `Node "`, "nodeRegistration.name", "hostname_override", "Hostname_override").unless("[WARNING", "label key"),
	proves("node-name-invalid", "is invalid: metadata.name", "spec.nodeName: Invalid value").with(`Node "`, "Unable to register node", "manifest file"),
	suggests("preflight-name-invalid", "[WARNING Hostname]", "[ERROR Hostname]").with("DNS-1123", "RFC 1123"),
	suggests("host-name-invalid", "not a valid name for a Kubernetes node"),
	proves("rke-name-invalid", "Hostname_override").with("is not valid"),
}.until(joined...)

var nodeIdentityMismatchLines = lines{
	proves("node-acts-for-another", "is not allowed to modify node", "cannot modify node", "can only access CSINode with the same name as the requesting node",
		"can only access node lease with the same name as the requesting node", "only its own Node object", "can only create pods with spec.nodeName set to itself").
		unless("cannot read all nodes"),
}.until(nodeRegistered)

var versionSkewLines = lines{
	suggests("csinode-api-absent", "the server could not find the requested resource").with("CSINode", "*v1.CSIDriver", "*v1beta1.CSIDriver", "*v1.RuntimeClass", "*v1beta1.RuntimeClass", "node lease"),
	proves("kubelet-too-new", "the kubelet version is higher than the control plane version").unless("[WARNING"),
	proves("kubeadm-skew", "this version of kubeadm only supports deploying clusters with the control plane version", "is lower than kubeadm can support",
		"kubeadm can upgrade only 1 minor version at a time", "is at least one minor release higher than the kubeadm minor release",
		"There are kubelets in this cluster that are too old", "your configuration file uses an old API spec"),
	suggests("kubelet-configmap-of-other-version", `"kubelet-config-1.`).with("is forbidden", "not found"),
	// The client that Docker turns away need not be the node's.
	suggests("docker-api-skew", "is too old. Minimum supported API version", "is too new. Maximum supported API version", "docker API version is older than", "client is newer than server"),
	suggests("rke-docker-unsupported", "Unsupported Docker version found").with("FATA", "level=fatal", "Failed").until(rkeDone),
	hints("kubeadm-skew-warning", "[WARNING KubeletVersion]", "[WARNING KubernetesVersion]"),
}.until(kubeadmDone)

var staleClusterStateLines = lines{
	proves("preflight-leftovers", "[ERROR FileAvailable--", "[ERROR DirAvailable--").until(kubeadmDone),
	suggests("preflight-leftovers-untagged", "/etc/kubernetes/manifests is not empty", "/var/lib/kubelet is not empty", "/var/lib/etcd is not empty",
		`/etc/kubernetes/kubelet.conf", it already exists`, "/etc/kubernetes/kubelet.conf already exists", "/etc/kubernetes/pki/ca.crt already exists").unless("[ERROR", "[WARNING").until(kubeadmDone),
	hints("preflight-leftovers-ignored", "[WARNING FileAvailable--", "[WARNING DirAvailable--").until(kubeadmDone),
	suggests(staleBridgeLine, "already has an IP address").with("bridge", "cni0", "different from"),
	suggests(staleCertsLine, "newer than datastore and could cause a cluster outage"),
	suggests("kubeconfig-of-another-cluster", "exists already but has got the wrong CA cert", "exists already but has got the wrong API Server URL",
		"exists but does not contain a trusted CA"),
}
