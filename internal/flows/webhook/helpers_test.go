package webhook_test

import (
	"net/http"
	"net/netip"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/nodetest"
)

const apiServicePath = "/apis/apiregistration.k8s.io/v1/apiservices/v1beta1.metrics.test"

func failOpen(w *nodetest.Webhook) {
	w.Configure(func(h *admissionv1.ValidatingWebhook) { h.FailurePolicy = new(admissionv1.Ignore) })
}

func byURL(w *nodetest.Webhook) {
	w.Configure(func(h *admissionv1.ValidatingWebhook) {
		h.ClientConfig.Service, h.ClientConfig.URL = nil, new("https://"+w.Pod.Addr+"/check")
	})
}

func markRelaxed(n *nodetest.Node, w *nodetest.Webhook) {
	configuration := w.Configuration()
	configuration.Annotations = map[string]string{facts.RelaxedMark: nodetest.WebhookName}
	n.API.Put(nodetest.WebhookConfiguration, &configuration)
}

func deadlocked(w *nodetest.Webhook) {
	flowtest.GatesPods(w)
	w.Scale(0)
	w.Scale(1)
}

func blackholed(ending string) flowtest.Builder {
	return flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
		n.Timeout = flowtest.Patience
		w.SetEndpoint(n.Blackhole())
		w.FailCalls(ending)
	})
}

func muted(smallOnly bool) flowtest.Builder {
	return flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
		n.Timeout = 2 * flowtest.Patience
		w.SetEndpoint(n.Mute(smallOnly))
		w.FailCalls("context deadline exceeded")
	})
}

func itself(address string) string { return address }

func nowhere(string) string { return "" }

func useEgress(n *nodetest.Node, leadsTo func(string) string) {
	n.AddEgress(leadsTo)
	n.RunAPIServer("--enable-aggregator-routing=true", "--egress-selector-config-file="+nodetest.EgressConfig)
}

func tunnelled(leadsTo func(string) string, change func(*nodetest.Webhook)) flowtest.Builder {
	return flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) {
		useEgress(n, leadsTo)
		change(w)
	})
}

func podPortRejected(n *nodetest.Node, w *nodetest.Webhook) {
	port := strconv.Itoa(int(netip.MustParseAddrPort(w.Pod.Addr).Port()))
	n.SetIPTables("ACCEPT", "-A OUTPUT -p tcp -m tcp --dport "+port+" -j REJECT")
	w.Pod.Stop()
	w.FailCalls("dial tcp " + w.Pod.Addr + ": connect: connection refused")
}

func stallService(n *nodetest.Node, w *nodetest.Webhook, offload string) {
	n.Timeout = flowtest.Patience
	service := netip.MustParseAddrPort(n.Blackhole())
	w.SetClusterIP(service.Addr().String(), int32(service.Port()))
	w.Configure(func(h *admissionv1.ValidatingWebhook) { h.ClientConfig.Service.Port = new(int32(service.Port())) })
	w.FailCalls("context deadline exceeded")
	n.SetRoutes("0.0.0.0/0 eth0 192.0.2.1", "192.0.2.0/24 eth0", n.Loopback+"/32 flannel.1")
	n.Write("/sys/class/net/flannel.1/uevent", "DEVTYPE=vxlan\nINTERFACE=flannel.1\n")
	n.Write("/offload", offload)
	n.Program("/usr/sbin/ethtool", "#!/bin/sh\nstate=${0%/usr/sbin/*}/offload\n"+
		`if [ "$1" = -K ]; then printf %s "$4" >"$state"; else printf 'tx-checksumming: on\n\ttx-checksum-ip-generic: %s\n' "$(cat "$state")"; fi`)
}

// serviceStalls has a pod behind a VXLAN device that answers, and a Service address that does not.
func serviceStalls(offload string) flowtest.Builder {
	return flowtest.WithWebhook(func(n *nodetest.Node, w *nodetest.Webhook) { stallService(n, w, offload) })
}

// answerWithPod answers a read as long as the webhook has a pod.
func answerWithPod(n *nodetest.Node, at string, code int, complaint string) {
	n.API.Handle(http.MethodGet, at, func(w http.ResponseWriter, _ *http.Request) {
		if nodetest.Stored[*struct{}](n.API, nodetest.WebhookSlicePath) == nil {
			nodetest.Refuse(w, code, complaint)
			return
		}
		_, _ = w.Write([]byte("{}"))
	})
}

// aggregating makes the webhook's Service that of an aggregated API instead.
func aggregating(n *nodetest.Node) {
	n.API.Delete(nodetest.WebhookConfiguration)
	n.API.PutJSON(apiServicePath,
		`{"metadata":{"name":"v1beta1.metrics.test","uid":"api-1"},"spec":{"service":{"namespace":"policy","name":"gate"},"insecureSkipTLSVerify":true}}`)
	answerWithPod(n, "/apis/metrics.test/v1beta1", http.StatusServiceUnavailable, "service unavailable")
}

// converting makes it that of a CRD's conversion webhook.
func converting(n *nodetest.Node) {
	n.API.Delete(nodetest.WebhookConfiguration)
	n.API.PutJSON("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/hats.shop.test",
		`{"metadata":{"name":"hats.shop.test"},"spec":{"group":"shop.test","names":{"plural":"hats"},
		"versions":[{"name":"v1","served":true,"storage":true},{"name":"v2","served":true}],
		"conversion":{"strategy":"Webhook","webhook":{"clientConfig":{"service":{"namespace":"policy","name":"gate"}}}}}}`)
	n.API.PutJSON("/apis/shop.test/v1/hats", `{"items":[{"metadata":{"name":"top","namespace":"default"}}]}`)
	answerWithPod(n, "/apis/shop.test/v2/namespaces/default/hats/top", http.StatusInternalServerError,
		`conversion webhook for shop.test/v1, Kind=Hat failed: Post "https://gate.policy.svc:443/": no endpoints available for service "gate"`)
}
