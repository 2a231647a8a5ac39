package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/http/httpproxy"
)

func redactor() *Redactor { return New(Options{Key: Key{7}}) }

func TestIdentitiesGoAndTheirSurroundingsStay(t *testing.T) {
	// In each template, § is the identity, and nothing else may change.
	for identity, templates := range map[string][]string{
		"192.168.31.7": {
			"dial tcp §:6443: i/o timeout", "host [§]", "§/24", `"a\n§"`, "url=https%3A%2F%2F§%3A6443", "节点§不通", "IP§", "cn-§:§",
			"rancher.§.sslip.io", "::ffff:§", "§.51234 > ", "ends with §.", `\u003e§`, "version §",
		},
		"47.98.120.33":             {"peer=§:2380", "§-§", "etcd-§-snapshot", `\n§`},
		"10-53-149-127":            {"/ssl/kube-etcd-§-key.pem", "ip-§.us-west-2.compute.internal", "ip-§"},
		"54-12-200-9":              {"ec2-§.eu-west-1.amazonaws.com"},
		"7.31.168.192":             {"§.in-addr.arpa"},
		"2408:8207:1:2::15":        {"[§]:6443", "inet6 §/64", "ip:§: refused"},
		"fe80::5054:ff:fe12:3456":  {"§%eth0"},
		"fd12:0:0:1:a:b:c:d":       {"§:6443", "§"},
		"52:54:00:ab:34:56":        {"link/ether § brd ff:ff:ff:ff:ff:ff", "MAC=§:§:08:00 SRC"},
		"52-54-00-AB-34-56":        {"Physical Address: §"},
		"harbor7.larchworks":       {"§.com/shop/cart:1.2", "*.§.com.cn", "https://§.works:8443/v2", "§.net.crt", "§.io_6c7f", "dial tcp §.zone:9000", "search §.office"},
		"mei.tanaka+ops@larchmail": {"mail §.com now", "<§.studio>"},
		"q7x9":                     {"https://§.mirror.aliyuncs.com"},
		"larch": {
			`nodes "§" not found`, `err="node \"§\" not found"`, "node=§ pod=kube-system/etcd-§", "system:node:§", "--hostname-override=§",
			"--node-name § --v=2", "node-name: §", `{"_HOSTNAME":"§"}`, "GET /api/v1/nodes/§?timeout=10s", "kube-node-lease/leases/§",
			"Mar  9 02:00:00 § kernel: eth0 up", "2025-03-09T02:00:00+0800 § k3s[7]: up", "3月 09 02:00:00 § systemd[1]: up", "[root@§ ~]# ls", "ops@§:~$ ls",
			"https://§:6443", "https://ops:[redacted]@§/", "dial tcp: lookup § on 127.0.0.53:53", "x509: certificate is valid for kubernetes, §, not localhost",
			"127.0.0.1 localhost\n127.0.1.1 §\n", "§   NotReady   worker", "Linux § 5.4.0-1 #1 SMP", "kubernetes.io/hostname=§", "NO_PROXY=localhost,§,.svc",
			"kube-system_etcd-§_6c7f/0.log first, then node “§”", "host [§]",
		},
		"gpu-07": {"failed to drain node § in time", "node/§ cordoned", "节点 § 无法加入", "--initial-cluster=§=https://127.0.0.1:2380", "§:5000/shop/cart", "password validation failed for [§]", "4m  kubelet, §  Failed"},
	} {
		for _, template := range templates {
			text := strings.ReplaceAll(template, "§", identity)
			got := redactor().Text(text)
			shape := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(template), "§", `([\w.:@-]+)`) + "$")
			if strings.Contains(got, identity) || strings.Contains(got, "larch") || !shape.MatchString(got) {
				t.Errorf("%q became %q", text, got)
			}
		}
	}
}

func TestWhatIdentifiesNobodyStays(t *testing.T) {
	for _, text := range []string{
		"127.0.0.1:6443 0.0.0.0:10250 [::1]:53 [::]:80 169.254.169.254 255.255.255.0 224.0.0.18 ff02::1 172.17.0.1",
		"10.42.3.16:9443 10.43.0.1 10.96.0.10 10.244.1.0/24 10.0.0.0/8 192.168.0.0/16 172.16.0.0/12 0.0.0.0/0 10-42-0-5.shop.pod.cluster.local",
		"https://rancher-webhook.cattle-system.svc:443 cart.shop.svc.cluster.local kubernetes.default", "https://hook:443 https://hook.shop:443 hook.shop.svc",
		"registry.k8s.io/pause:3.9 docker.io/rancher/rke-tools:v0.1.80 quay.io/a/b registry.cn-hangzhou.aliyuncs.com/c/d https://registry-1.docker.io/v2/",
		"v1.25.10+rke2r1 v1.2.3.4 5.15.90.1-microsoft-standard 4.19.91-27.7.1.2.al7 version 20.1.2.3 rancher/app:12.1.0.2 1.3.6.1.4.1.311",
		"2024-10-12-15-30-11 2024-03-09T02-00-00Z 15:04:05.123 15:04:05 SHA1=8A:17:06:81:6F:F3:A7:0D:6F:60 ee:ee:ee:ee:ee:ee std::vector dead::beef",
		"pause@sha256:" + fake("3fa9", 64), "getty@tty1.service k8s.io/client-go@v0.27.1/tools kubernetes-admin@kubernetes",
		`kubelet.go:443] "Error getting node" err="node not found"`, "multi-user.target metadata.name java.net.SocketException net.ipv4.ip_forward",
		"plugins.io.containerd.grpc.v1.cri rancher.cattle.io.authconfigs.management.cattle.io node-role.kubernetes.io/master", "/etc/rancher/node/password",
		"error getting node: connection refused", "no route to host: x509: certificate", "unix:///run/containerd.sock containerd://3fa9c0",
		"Mar  9 02:00:00 rke2-server rke2[7]: rke2-server.service failed", "Mar  9 02:00:00 etcd etcd[7]: etcd is down", "2023/12/06 02:16:07 Failed login: twice",
		"(e.g. 'example.com', regex used", "10.42.0.9 is unreachable", "Error from server: etcdserver: request timed out", "unable to lookup user: none", "run.sh --server htt…", "backup failed for [c-7xq2m-rl-4hd8k_2024-03-09T02:00:00Z]", "节点 CPU 架构，主机 centos7.9，服务器 rke2 v1.2",
	} {
		if got := redactor().Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestANodeHasOnePseudonymInEveryForm(t *testing.T) {
	r := redactor()
	r.Learn("larch.corp.zone")
	short, full := r.Text("larch"), r.Text("larch.corp.zone")
	for text, want := range map[string]string{
		"etcd-larch.corp.zone_6c7f": "etcd-" + full + "_6c7f", "larch.17a3c0ff": short + ".17a3c0ff", "LARCH": "H" + short[1:], "larches": "larches",
		".corp.zone": strings.TrimPrefix(full, short), full: full,
	} {
		if got := r.Text(text); got != want || !isPseudonym(short) {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if got := r.Text(`Node "my_node" is invalid`); !strings.Contains(got, `"host_`) {
		t.Errorf("the underscore is lost in %q", got)
	}
	if other := New(Options{}).Text("larch.corp.com"); other == r.Text("larch.corp.com") {
		t.Errorf("two keys both give %q", other)
	}
}

func TestWordsGoAndSecretsCannotBeKept(t *testing.T) {
	r := New(Options{KeepIdentities: true, Words: []string{"LarchWorks", "杉木", "red"}})
	got := r.Text("larchworks-shop 杉木集团 LARCHWORKS at 192.168.31.7 token=x1y2z3w4")
	m := regexp.MustCompile(`^(word-\w+)-shop word-\w+集团 (word-\w+) at 192\.168\.31\.7 token=\[redacted\]$`).FindStringSubmatch(got)
	if m == nil || m[1] != m[2] {
		t.Errorf("got %q", got)
	}
}

func TestAHostNamedLikeAWordOfAnErrorSparesTheError(t *testing.T) {
	const text = `node "quorum" has lost quorum`
	if got := New(Options{Phrases: []string{"lost quorum"}}).Text(text); got != text {
		t.Errorf("got %q", got)
	}
}

func randomAddress(random *rand.Rand, near netip.Addr) netip.Addr {
	bytes := near.AsSlice()
	for bit := random.IntN(near.BitLen()); bit < near.BitLen(); bit++ {
		bytes[bit/8] ^= byte(random.IntN(2)) << (7 - bit%8)
	}
	ip, _ := netip.AddrFromSlice(bytes)
	return ip
}

func TestAddressesKeepTheirNetworksAndTheirKind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	seeds := strings.Fields("10.1.2.3 10.42.0.1 172.16.9.9 192.168.1.1 100.64.0.1 47.98.1.1 127.0.0.1 fd12:3456::1 2408:8207::1")
	for range 4000 {
		r := New(Options{Key: Key{1, byte(random.IntN(256))}})
		a := randomAddress(random, netip.MustParseAddr(seeds[random.IntN(len(seeds))]))
		if a.Is6() && !inAny(privateRanges, a) && !inAny(globalIPv6, a) {
			continue
		}
		b := randomAddress(random, a)
		network, _ := b.Prefix(8 + random.IntN(min(a.BitLen(), 64)-7))
		if a.Is6() && !inAny(privateRanges, network.Addr()) && !inAny(globalIPv6, network.Addr()) {
			continue
		}
		fields := strings.Fields(r.Text(fmt.Sprint(a, " ", b, " ", network, " ", a)))
		x, y, mapped := netip.MustParseAddr(fields[0]), netip.MustParseAddr(fields[1]), netip.MustParsePrefix(fields[2])
		if fields[3] != fields[0] || (a == b) != (x == y) || (x == a) != inAny(sharedRanges, a) || inAny(sharedRanges, x) != inAny(sharedRanges, a) ||
			x.IsPrivate() != a.IsPrivate() || mapped.Contains(x) != network.Contains(a) || mapped != mapped.Masked() {
			t.Fatalf("%s %s %s became %v", a, b, network, fields)
		}
	}
}

func TestAProxyIsBypassedForTheSameHosts(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(list string) string { all := strings.Fields(list); return all[random.IntN(len(all))] }
	const hosts = "api.larch.com cp1.dc2.larch.com cp1.larch.zone cp1 larch.com.cn a.elb.amazonaws.com 10.8.1.5 10.8.2.5 192.168.0.4 hook.shop.svc"
	const exempt = hosts + " .larch.com larch.com *.larch.com .dc2.larch.com .zone .larch.zone .com.cn .amazonaws.com 10.8.0.0/16 10.8.1.0/24 10.0.0.0/8 .svc"
	bypassed := func(setting string) bool {
		server, list, _ := strings.Cut(setting, " NO_PROXY=")
		target, _ := url.Parse(server)
		via, _ := (&httpproxy.Config{HTTPSProxy: "proxy:3128", NoProxy: list}).ProxyFunc()(target)
		return via == nil
	}
	for range 1500 {
		setting := "https://" + pick(hosts) + ":6443 NO_PROXY=" + pick(exempt) + "," + pick(exempt)
		if got := redactor().Text(setting); bypassed(got) != bypassed(setting) || strings.Contains(got, "larch") || strings.Contains(got, "cp1") {
			t.Fatalf("%s became %s", setting, got)
		}
	}
}

func TestJSONKeepsItsShapeAndItsIDs(t *testing.T) {
	const hosts = "192.168.31.7 larch\n"
	r := New(Options{Words: []string{"cgroup", "2026"}})
	got, err := r.JSON(Tags{"hostname": NodeName},
		json.RawMessage(`{"z":"etcd-larch","a":["--token","swordfish"],"cause":"cgroup-driver","at":"2026-01-02T03:04:05Z","mounts":{"/srv/larch":"x"}}`),
		json.RawMessage(`{"hostname":"larch","file":{"text":"192.168.31.7 larch\n","sha256":"`+hashOf(hosts)+`"}}`),
	)
	if err != nil {
		t.Fatal(err)
	}
	host := r.Text("larch")
	if want := `{"z":"etcd-` + host + `","a":["--token","[redacted]"],"cause":"cgroup-driver","at":"2026-01-02T03:04:05Z","mounts":{"/srv/` + host + `":"x"}}`; string(got[0]) != want {
		t.Errorf("got  %s\nwant %s", got[0], want)
	}
	if !strings.Contains(string(got[1]), hashOf(r.Text(hosts))) || r.Text(hosts) == hosts {
		t.Errorf("the hash is not that of the new text: %s", got[1])
	}
}

func TestPseudonymsCanBeIgnored(t *testing.T) {
	const text = "https://cp1.larch.com:6443 at 192.168.31.7 and 127.0.0.1"
	if got := WithoutPseudonyms(New(Options{}).Text(text)); got != "https://<name>.<name>.com:6443 at <address> and 127.0.0.1" {
		t.Errorf("got %q", got)
	}
}

func checkRedactor(t *testing.T, text string) {
	t.Helper()
	got := redactor().Text(text)
	if strings.Count(got, "\n") != strings.Count(text, "\n") || json.Valid([]byte(text)) && text[0] == '"' && !json.Valid([]byte(got)) {
		t.Fatalf("%q became %q", text, got)
	}
	planted := text + "\n\nnode=larch7 at 192.168.31.7 K3S_TOKEN=swordfish\n"
	if got := redactor().Text(planted); strings.HasSuffix(got, "swordfish\n") || strings.Contains(got[strings.LastIndex(got, "\n\n"):], "192.168.31.7") {
		t.Fatalf("%q became %q", planted, got)
	}
}

func TestJumbledIdentitiesKeepTheInvariants(t *testing.T) {
	pieces := strings.Split(`10|.|-|_|:|::|192.168.|1|fe80|ab|node|"|\|=| |@|com|.com|.svc|://|https|/|24|%3A|+|[|]|data:|stringData|{|}|k: v|  |'|\n|12:00:00|`+"\n", "|")
	random := rand.New(rand.NewPCG(9, 10))
	for range 4000 {
		text := ""
		for range 1 + random.IntN(14) {
			text += pieces[random.IntN(len(pieces))]
		}
		quoted, _ := json.Marshal(text)
		for _, form := range []string{text, string(quoted)} {
			checkRedactor(t, form)
			checkInvariants(t, form)
		}
	}
}

func FuzzRedactor(f *testing.F) {
	f.Add("Mar  9 02:00:00 larch k3s[7]: dial [fd12::1]:6443 10.0.0.0/8 52:54:00:ab:34:56 a@b.example.com ip-10-1-2-3")
	f.Add("kind: Secret\ndata:\n  a: Yg==\n" + `{"stringData":{"a":"b"}} x509: certificate is valid for a1, not b.svc`)
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		checkRedactor(t, text)
		checkRedactor(t, string(quoted))
	})
}
