package redact

import (
	"net/netip"
	"strings"
)

var (
	// commonWords identify nobody. Were a host of such a name replaced, the word would go from every error too.
	commonWords = wordSet(`
		localhost localdomain local internal default none null nil true false
		yes unknown any all the not and for name names new old
		host hosts hostname node nodes master worker server agent client admin
		root user test dev prod staging main primary backup
		cluster control etcd kubelet kubeadm kubectl kubernetes kube k8s k3s rke
		rke1 rke2 rancher cattle docker containerd crio runc
		systemd kernel linux ubuntu debian centos rhel rocky fedora suse kylin
		nginx haproxy traefik calico canal flannel cilium coredns
		api apis www app web git mail dns ntp lb vip svc pod pods proxy registry
		harbor mirror mirrors hub gateway ingress webhook
		storage data config file files log logs status stats metrics health service network system password token secret
		jump input output accept drop return other authority component json yaml toml flags running ready down up
		info warn warning error debug fatal utc gmt cst http https tcp udp
		tls ssl ssh var etc usr opt run bin lib tmp home
		x509 ipv4 ipv6 amd64 arm64 aarch64 x86_64 sha256 base64 utf8 utf-8
		http2 tcp4 tcp6 overlay2 eth0 eth1 cni0 docker0
		s3 oss ec2 ecr dkr elb swr ccr ccs ip ip6-localhost ip6-loopback
		ip6-localnet ip6-allnodes ip6-allrouters ip6-allhosts
		ip6-mcastprefix localhost4 localhost6`)

	// componentName is a program, a unit or a Service that a host may well be named after.
	componentName = lazily(`^(?:kube|rke2?|k3s|rancher|cattle|nginx|cri|control|etcd|docker|calico|metrics)` +
		`(?:-(?:server|agent|proxy|webhook|apiserver|system|plane|scheduler|controller|` +
		`manager|dockerd|cluster|node|ca|etcd|tools|dns|vip))+$`)
	// addressName is an address with hyphens, which gets an address's pseudonym.
	addressName = lazily(`^(?:ip-|ec2-)?\d+-\d+-\d+-\d+$`)
	cloudRegion = lazily(`^(?:cn|us|eu|ap|ca|sa|me|af)-[a-z]+(?:-\d)?$`)
	productName = lazily(`^(?i:centos|ubuntu|debian|rhel|kylin|rocky|rancher|docker|kubernetes|k8s|etcd)[vV]?[\d.]+$`)
	versionName = lazily(`^v\d`)

	// topLevels make a domain of any name that they end. Under others, such as .name or
	// .target, code and units are more common than hosts, so the context has to tell.
	topLevels = wordSet(`
		com net org edu gov mil io biz top xyz vip tech online site cloud dev club shop ltd pro fun icu asia xin wang
		local localdomain internal intranet intra lan corp example invalid novalocal openstacklocal
		cn hk tw mo jp kr sg vn th ph au nz uk de fr nl ch es pt se dk fi cz
		ru ua tr br ar mx cl us eu za ir il co ai tv`)
	// ambiguousTopLevels do so after two labels or more.
	ambiguousTopLevels = wordSet(`info home test app me my ca it at be pl no in`)
	// firmTopLevels do so even where more follows, as in node1.example.com.crt.
	firmTopLevels = wordSet(`com cn local internal localdomain`)
	// registries are the labels under which a country registers names, as in com.cn.
	registries = wordSet(`com net org edu gov co ac`)

	// notTopLevels end the names of files, units and Services.
	notTopLevels = wordSet(`
		go py sh js rs so md c h txt log conf cfg ini env json yaml yml toml
		xml pem crt key csr db sock pid tar gz tgz zip html
		service socket slice scope mount target timer device conflist svc default`)

	// publicDomains and all the names under them belong to projects and public registries.
	publicDomains = wordSet(`
		cluster.local localhost.localdomain rc.local docker.internal in-addr.arpa nip.io sslip.io xip.io
		k8s.io x-k8s.io kubernetes.io etcd.io containerd.io cri-o.io cncf.io
		opencontainers.org docker.io docker.com mobyproject.org
		cattle.io rancher.io rancher.com rancher.cn rancher.space k3s.io rke2.io
		longhorn.io harvesterhci.io suse.com opensuse.org
		gcr.io quay.io ghcr.io ecr.aws mcr.microsoft.com nvcr.io nvidia.com
		daocloud.io registry.redhat.io redhat.com openshift.io
		github.com githubusercontent.com golang.org go.dev uber.org gopkg.in grpc.io opentelemetry.io googleapis.com
		coreos.com projectcalico.org tigera.io cilium.io flannel.io cni.dev coredns.io
		kube-vip.io metallb.io traefik.io nginx.org nginx.com
		cert-manager.io istio.io linkerd.io kyverno.io gatekeeper.sh helm.sh
		prometheus.io argoproj.io fluxcd.io knative.dev kubevirt.io
		kubesphere.io kb.io rook.io ceph.com openebs.io letsencrypt.org ntp.org kernel.org freedesktop.org systemd.io
		containo.us k8s.aws konghq.com crossplane.io external-secrets.io keda.sh karpenter.sh
		tekton.dev velero.io volcano.sh kruise.io kubeovn.io antrea.io
		cnpg.io strimzi.io elastic.co min.io goharbor.io grafana.com jaegertracing.io
		kubeflow.org kubeedge.io karmada.io neuvector.com kubewarden.io
		metal3.io envoyproxy.io projectcontour.io apache.org bitnami.com hashicorp.com operatorframework.io
		debian.org ubuntu.com centos.org rockylinux.org fedoraproject.org openeuler.org kylinos.cn
		mirrors.aliyun.com mirrors.ustc.edu.cn tuna.tsinghua.edu.cn hub-mirror.c.163.com registry.docker-cn.com`)
	// apiVersion follows an API group, and hardly ever a host.
	apiVersion = lazily(`^/v\d+(?:alpha|beta)\d+\b`)
	// providerDomains stay too, but the names under them are their customers'.
	providerDomains = wordSet(`
		amazonaws.com amazonaws.com.cn compute.internal ec2.internal aliyuncs.com
		myhuaweicloud.com tencentyun.com tencentcloudcr.com
		myqcloud.com azurecr.io azure.com pkg.dev`)
)

// publicResolvers are the DNS servers of Google, Cloudflare, Quad9, OpenDNS, 114DNS, Alibaba, Tencent, Baidu and CNNIC,
// and those that every machine has in Alibaba's, Tencent's and Azure's clouds.
var publicResolvers = func() map[netip.Addr]bool {
	set := make(map[netip.Addr]bool)
	for address := range strings.FieldsSeq(
		`8.8.8.8 8.8.4.4 1.1.1.1 1.0.0.1 9.9.9.9 149.112.112.112 208.67.222.222 208.67.220.220
		114.114.114.114 114.114.115.115 223.5.5.5 223.6.6.6 119.29.29.29 180.76.76.76 1.2.4.8 210.2.4.8
		100.100.2.136 100.100.2.138 183.60.83.19 183.60.82.98 168.63.129.16
		2001:4860:4860::8888 2001:4860:4860::8844 2606:4700:4700::1111 2606:4700:4700::1001
		2620:fe::fe 2400:3200::1 2400:3200:baba::1`) {
		set[netip.MustParseAddr(address)] = true
	}
	return set
}()
