package network_test

import (
	"net"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/network"
	"k8s-wizard/internal/nodetest"
)

func onPrivateLAN(n *nodetest.Node) {
	n.Host.Interfaces = func() (map[string][]net.IP, error) {
		return map[string][]net.IP{"eth0": {net.ParseIP("10.9.8.7")}}, nil
	}
	n.SetRoutes("0.0.0.0/0 eth0 10.9.8.1", "10.9.8.0/24 eth0")
}

var _ = suite.Add(func(all flowtest.Scenarios) {
	all[network.FirewallBlocksPort] = flowtest.Coverage{Fires: []flowtest.Scenario{
		{"on the way to the server", flowtest.Changed(nodetest.KubeadmWorker, serverAway,
			flowtest.Filtered("ACCEPT", "-A OUTPUT -d 203.0.113.5/32 -p tcp -m tcp --dport 6443 -j DROP")), "",
			"fault; confirmed firewall-blocks-port; confirmed server-unreachable from firewall-blocks-port"},
		{"on the way to a server known by name", flowtest.Changed(nodetest.KubeadmWorker,
			flowtest.APIDown, flowtest.Filtered("ACCEPT", "-A OUTPUT -p tcp -j REJECT"),
			func(n *nodetest.Node) { n.NameAPI("api.cluster.test") }), "",
			"fault; confirmed firewall-blocks-port; confirmed server-unreachable from firewall-blocks-port"},
		{"on the way to this node's own server", flowtest.Changed(nodetest.KubeadmControlPlane,
			flowtest.APIDown, flowtest.Filtered("DROP", flowtest.Established)), "",
			"fault; confirmed firewall-blocks-port; confirmed server-unreachable from firewall-blocks-port"},
	}, NearMisses: []flowtest.Scenario{
		{
			"a rule alone", flowtest.With(nodetest.KubeadmWorker, flowtest.Filtered("ACCEPT", flowtest.Established,
				flowtest.LoopbackIn, flowtest.RejectRest)), "", "healthy; warning firewall-blocks-port",
		},
		{"another server is blocked", flowtest.Changed(nodetest.KubeadmWorker, serverAway,
			flowtest.Filtered("ACCEPT", "-A OUTPUT -d 203.0.113.6/32 -j DROP")), "",
			"fault; confirmed server-unreachable"},
	}}
})

func nftChain(name, hook string) string {
	return `{"chain":{"family":"inet","table":"guard","name":"` + name + `"` + hook + `}}`
}

func nftRule(chain string, statements ...string) string {
	return `{"rule":{"chain":"` + chain + `","handle":7,"expr":[` + strings.Join(statements, ",") + `]}}`
}

func nftFiltered(ports string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.SetNFTables(nftChain("in", `,"type":"filter","hook":"input","policy":"accept"`), nftChain("lan", ""),
			nftRule("in", `{"vmap":{"key":{"ct":{"key":"state"}},"data":{"set":[["established",{"accept":null}],["invalid",{"drop":null}]]}}}`),
			nftRule("in", `{"match":{"op":"in","left":{"ct":{"key":"status"}},"right":"dnat"}}`, `{"accept":null}`),
			nftRule("in", `{"match":{"op":"==","left":{"payload":{"protocol":"ip6","field":"saddr"}},"right":"fe80::1"}}`, `{"accept":null}`),
			nftRule("in", `{"match":{"op":"==","left":{"meta":{"key":"iifname"}},"right":"eth0"}}`,
				`{"jump":{"target":"lan"}}`),
			nftRule("in", `{"counter":{"packets":3,"bytes":180}}`,
				`{"reject":{"type":"icmpx","expr":"admin-prohibited"}}`),
			nftRule("lan", `{"match":{"op":"==","left":{"payload":{"protocol":"tcp","field":"dport"}},"right":`+
				ports+`}}`, `{"accept":null}`))
	}
}

func TestOnlyWhatIsSurelyDroppedCountsAsBlocked(t *testing.T) {
	t.Parallel()
	const every = "10250/tcp, 6443/tcp, 2379/tcp, 2380/tcp, 8472/udp"
	for name, c := range map[string]struct {
		rules   func(*nodetest.Node)
		blocked string
	}{
		"a policy": {flowtest.Filtered("DROP", flowtest.Established, flowtest.LoopbackIn), every},
		"ranges and lists": {
			flowtest.Filtered("DROP", "-A INPUT -p tcp -m multiport --dports 22,2379:2380,6443 -j ACCEPT"),
			"10250/tcp, 8472/udp",
		},
		"an accept that is too late": {
			flowtest.Filtered("ACCEPT", flowtest.RejectRest, "-A INPUT -p tcp -j ACCEPT"), every,
		},
		"a negation": {
			flowtest.Filtered("ACCEPT", "-A INPUT -p tcp -m tcp ! --dport 1:7000 -j DROP"), "10250/tcp",
		},
		"a comment that holds a jump": {
			flowtest.Filtered("ACCEPT", `-A INPUT -p udp -m comment --comment "-j ACCEPT" -j DROP`), "8472/udp",
		},
		"open to some source": {flowtest.Filtered("DROP", "-A INPUT -s 192.0.2.0/24 -j ACCEPT"), ""},
		"open to a set": {
			flowtest.Filtered("DROP", "-A INPUT -m set --match-set nodes src -j ACCEPT"), "",
		},
		"closed to one source":        {flowtest.Filtered("ACCEPT", "-A INPUT -s 203.0.113.66/32 -j DROP"), ""},
		"closed on another interface": {flowtest.Filtered("ACCEPT", "-A INPUT -i wlan+ -j DROP"), ""},
		"a chain that returns": {
			flowtest.Filtered("ACCEPT", ":guard - [0:0]", "-A INPUT -j guard",
				"-A guard -p tcp -j RETURN", "-A guard -j DROP"), "8472/udp",
		},
		"a goto does not come back": {
			flowtest.Filtered("ACCEPT", ":zone - [0:0]", "-A INPUT -p tcp -g zone", flowtest.RejectRest), "8472/udp",
		},
		"the cluster's own chains": {flowtest.Filtered("DROP",
			":KUBE-FIREWALL - [0:0]", "-A INPUT -j KUBE-FIREWALL", "-A INPUT -j LOG",
			"-A INPUT -m mark --mark 0x20000/0x20000 -j ACCEPT", "-A INPUT -i eth+ -p tcp -j ACCEPT"), "8472/udp"},
		"nftables":              {nftFiltered(`{"set":[22,{"range":[2379,2380]}]}`), "10250/tcp, 6443/tcp, 8472/udp"},
		"nftables, a named set": {nftFiltered(`"@cluster"`), "8472/udp"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := flowtest.With(nodetest.KubeadmControlPlane, c.rules)(t)
			n.Mkdir("/sys/class/net/flannel.1")
			result := flowtest.CheckOf(t, n.Diagnose(diagnosis.NotSure, ""), "firewall-open")
			if got := result.Detail.Args["ports"]; result.Status != diagnosis.OK || got != c.blocked {
				t.Errorf("the check is %s (%v), with %q blocked", result.Status, result.Problem, got)
			}
		})
	}
}

func TestEtcdsPeerPortNeedNotBeOpenToTheControlPlane(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.RKE1AllRoles, flowtest.Filtered("ACCEPT",
		"-A INPUT -s 192.0.2.21/32 -j ACCEPT", "-A INPUT -p tcp -m tcp --dport 2380 -j DROP"))(t)
	n.Docker.Add(nodetest.Container{Name: "nginx-proxy", Env: []string{"CP_HOSTS=192.0.2.31"}})
	env := n.Env()
	env.Node.Layout.APIProxy = "nginx-proxy"
	if result := env.Result("firewall-open"); result.Status != diagnosis.OK || result.Warned {
		t.Errorf("the check is %+v", result)
	}
}

func TestABackendThatIsNotLoadedIsNotAsked(t *testing.T) {
	t.Parallel()
	n := nodetest.KubeadmWorker(t)
	for _, program := range []string{"iptables", "iptables-save", "iptables-legacy-save", "iptables-nft-save", "nft"} {
		n.Command(program, "")
	}
	flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
	flowtest.WantUntouched(t, n)
}

func TestIPTablesIsOpenedNowAndAtBoot(t *testing.T) {
	t.Parallel()
	const saved = "/etc/sysconfig/iptables"
	n := flowtest.Changed(nodetest.KubeadmWorker, onPrivateLAN,
		flowtest.Filtered("ACCEPT", flowtest.Established, flowtest.LoopbackIn, flowtest.RejectRest))(t)
	n.Write("/run/flannel/subnet.env", "FLANNEL_NETWORK=10.244.0.0/16\n")
	rules := n.Read(nodetest.Rules)
	n.Write(saved, "*nat\n-A POSTROUTING -j MASQUERADE\nCOMMIT\n"+rules)
	flowtest.FixesFile(t, n, network.FirewallBlocksPort, "allow-ports", saved, ":OUTPUT ACCEPT [0:0]\n"+
		"-A INPUT -s 10.9.8.0/24 -p tcp -m tcp --dport 10250 -m comment --comment node-wizard -j ACCEPT\n"+
		"-A INPUT -s 10.244.0.0/16 -m comment --comment node-wizard -j ACCEPT\n"+flowtest.Established)
	if after := n.Read(nodetest.Rules); after != rules {
		t.Errorf("after the undo the rules are:\n%s", after)
	}
	// a public LAN is not opened
	flowtest.WantNoFix(t, flowtest.With(nodetest.KubeadmWorker, flowtest.Filtered("DROP"))(t),
		network.FirewallBlocksPort)
}

func TestAPodRangeThatCoversRealHostsIsNotTrusted(t *testing.T) {
	t.Parallel()
	for pods, want := range map[string]bool{
		"10.244.0.0/16": true, "100.64.0.0/16": true, "10.9.0.0/16": false, "198.51.100.0/24": false,
	} {
		n := flowtest.Changed(nodetest.KubeadmWorker, onPrivateLAN,
			flowtest.Filtered("DROP", flowtest.Established, flowtest.LoopbackIn))(t)
		n.Write("/run/flannel/subnet.env", "FLANNEL_NETWORK="+pods+"\n")
		n.Repairs(nil).Fix(network.FirewallBlocksPort, "", "allow-ports")
		if rules := n.Read(nodetest.Rules); strings.Contains(rules, pods) != want {
			t.Errorf("with pods in %s, the rules are:\n%s", pods, rules)
		}
	}
}

func TestAManagedFirewallIsOpenedThroughItsManager(t *testing.T) {
	t.Parallel()
	const rich = `-rich-rule=rule family="ipv4" source address="10.9.8.0/24" port port="10250" protocol="tcp" accept`
	const open, shut = `sed -i '/^:OUTPUT/a -A INPUT -p tcp -j ACCEPT' "$root` +
		nodetest.Rules + `"`, `sed -i '/-p tcp -j ACCEPT/d' "$root` + nodetest.Rules + `"`
	for name, c := range map[string]struct {
		manage func(*nodetest.Node)
		want   []string
	}{
		"firewalld": {func(n *nodetest.Node) {
			n.SetIPTables("ACCEPT", ":INPUT_ZONES - [0:0]", "-A INPUT -j INPUT_ZONES", flowtest.RejectRest)
			n.Install("firewalld.service", "ExecStart=/usr/sbin/firewalld")
			n.Boot("firewalld.service")
			n.Command("firewall-cmd", `case "$*" in --get-zone*) echo work ;; *--query*) test -e "$root/has$1" ;;
*--add*) touch "$root/has$1"; `+open+` ;; *--remove*) rm "$root/has$1"; `+shut+` ;; esac`)
		}, []string{
			"firewall-cmd --zone=work --add" + rich, "firewall-cmd --permanent --zone=work --add" + rich,
			"firewall-cmd --permanent --zone=work --remove" + rich, "firewall-cmd --zone=work --remove" + rich,
		}},
		"ufw": {func(n *nodetest.Node) {
			n.SetIPTables("DROP", ":ufw-user-input - [0:0]", "-A INPUT -j ufw-user-input")
			n.Write("/etc/ufw/ufw.conf", "ENABLED=yes\n")
			n.Command("ufw", `case $1 in show) cat "$root/added" ;; allow) echo "ufw $*" >"$root/added"; `+open+
				` ;; delete) : >"$root/added"; `+shut+` ;; esac`)
		}, []string{
			"ufw allow from 10.9.8.0/24 to any port 10250 proto tcp",
			"ufw delete allow from 10.9.8.0/24 to any port 10250 proto tcp",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := flowtest.Changed(nodetest.KubeadmWorker, onPrivateLAN, c.manage)(t)
			flowtest.FixesFile(t, n, network.FirewallBlocksPort, "allow-ports", nodetest.Rules, "-p tcp -j ACCEPT")
			changes := slices.DeleteFunc(n.Orders(), func(call string) bool {
				return strings.Contains(call, "--query") ||
					strings.Contains(call, "--get") || strings.Contains(call, " show ")
			})
			if !slices.Equal(changes, c.want) {
				t.Errorf("it ran %q", changes)
			}
		})
	}
}
