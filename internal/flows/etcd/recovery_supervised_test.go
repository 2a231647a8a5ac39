package etcd_test

import (
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows/etcd"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/session"
)

// k3sOver lays a k3s server's files over a cluster's damaged member. Its peers stay real.
func k3sOver(t *testing.T, c *etcdtest.Cluster) (n *nodetest.Node, settings string) {
	n = nodetest.K3sEtcdServer(t)
	n.Etcd.Stop()
	n.Loopback = c.Node.Loopback
	flowtest.ServesCertificate(-flowtest.Day, flowtest.Year, n.Loopback)(n)
	for _, file := range []string{etcdtest.Log, etcdtest.Database} {
		n.Write(n.Etcd.DataDir+strings.TrimPrefix(file, etcdtest.DataDir), c.Node.Read(file))
	}
	files := c.Own.Client
	flags := []string{
		"initial-advertise-peer-urls=" + c.Own.PeerURL,
		"listen-client-urls=" + c.Own.Client.URL, "listen-metrics-urls=" + c.Own.Client.URL,
	}
	for _, prefix := range []string{"", "peer-"} {
		flags = append(flags, prefix+"trusted-ca-file="+files.CAFile,
			prefix+"cert-file="+files.CertFile, prefix+"key-file="+files.KeyFile)
	}
	for _, file := range []string{files.CAFile, files.CertFile, files.KeyFile} {
		n.Write(file, c.Node.Read(file))
	}
	return n, "etcd-arg: [" + strings.Join(flags, ", ") + "]\n"
}

func TestAServerIsRemovedOnlyOnceItIsSeenToBeLetBackIn(t *testing.T) {
	t.Parallel()
	c := etcdtest.New(t, 3)
	damaged((*etcdtest.Cluster).DamageLog)(c)
	n, settings := k3sOver(t, c)
	server := "server: https://" + n.Supervisor("16443").Addr + "\n"
	token := "token: " + n.API.FullToken(nodetest.ServerPassword) + "\n"
	for config, want := range map[string]string{
		"cluster-init: true\n": "refuse.join-settings",
		server:                 "refuse.join-settings",
		"server: https://" + n.Loopback + ":16444\n" + token:                "refuse.join-elsewhere",
		"server: https://" + nodetest.Address + ":6443\n" + token:           "refuse.join-elsewhere",
		server + "token: " + n.API.FullToken(nodetest.AgentPassword) + "\n": "refuse.join-token",
		server + token: "destructive",
	} {
		n.Write("/etc/rancher/k3s/config.yaml", settings+config)
		if got := outcome(t, recoveries(n), ids.EtcdWALCorrupt, "rejoin-etcd"); got != want {
			t.Errorf("%q gives %s, want %s", config, got, want)
		}
	}

	c.Peers[0].Kill()
	c.Peers[1].Kill()
	p := mustPlan(t, recoveries(n, "others-stopped", "yes"), ids.EtcdWALCorrupt, "rebuild-from-database")
	step := messageWith(t, p.Then, "then.join-server")
	if step.Args["server"] != "https://"+c.Node.Loopback+":6443" || step.Args["token"] != k3sServer+"/token" {
		t.Errorf("the other servers are told %v", step.Args)
	}
}

func TestRKE2sOtherServersAreStoppedWithItsKillallScript(t *testing.T) {
	t.Parallel()
	n := nodetest.RKE2Server(t)
	n.Etcd.Stop()
	n.Remove(n.Etcd.DataDir + "/member/wal")
	peer := n.Loopback + ":12390"
	r := recoveries(n, "etcd-peer", "http://"+peer, "others-stopped", "yes")
	p := mustPlan(t, r, etcd.EtcdDataMissing, "rebuild-from-database")
	messageWith(t, p.Then, "then.keep-rke2-stopped")
	server := messageWith(t, p.Then, "then.join-server").Args["server"]
	if server != "https://"+nodetest.Address+":9345" {
		t.Errorf("they are to join %s", server)
	}
	n.ListenAt(peer)
	wantOutcome(t, r, etcd.EtcdDataMissing, "rebuild-from-database", "refuse.rke2-peer-answers")
}

func TestAResetIsRunAgainPastItsFlagAndJudgedByItsOwnWords(t *testing.T) {
	t.Parallel()
	for says, want := range map[string]fixes.StepState{
		"Managed etcd cluster membership has been reset, restart without --cluster-reset flag now": fixes.Finished,
		"cluster-reset was successfully performed, please remove the cluster-reset flag":           fixes.StepFailed,
	} {
		n := flowtest.With(nodetest.K3sEtcdServer, readdressed)(t)
		n.Write(k3sServer+"/db/reset-flag", "")
		// As k3s does with its log option, it prints nothing unless it is told that its output is collected.
		n.Program("/usr/local/bin/k3s", `#!/bin/sh
[ "$1" = --version ] && exec echo 'k3s version v1.28.9+k3s1 (0abc123)'
[ -e "${0%/usr/local/*}`+k3sServer+
			`/db/reset-flag" ] && exec echo 'Managed etcd cluster membership was previously reset'
[ -z "$_K3S_LOG_REEXEC_" ] || echo '`+says+`'
`)
		r := n.Repairs(nil)
		p := mustPlan(t, r, etcd.EtcdAddressChanged, "reset-address")
		repair, err := r.Apply(t.Context(), p, func(session.Repair) {})
		if err != nil || repair.Record.Steps[p.Commit()].State != want {
			t.Errorf("%q: %v; %+v", says, err, repair.Record.Failure)
		}
	}
}

func TestNothingIsStoppedForAResetWhoseProgramIsGone(t *testing.T) {
	t.Parallel()
	n := flowtest.With(nodetest.K3sEtcdServer, readdressed)(t)
	r := n.Repairs(nil)
	p := mustPlan(t, r, etcd.EtcdAddressChanged, "reset-address")
	n.Remove("/usr/local/bin/k3s")
	_, err := r.Apply(t.Context(), p, func(session.Repair) {})
	if flowtest.Refusal(err) != "problem.missing" || len(n.Orders()) > 0 {
		t.Errorf("%v; it ran %q", err, n.Orders())
	}
}

func TestK3sIsTakenBackFromSQLiteToItsSnapshot(t *testing.T) {
	t.Parallel()
	n := k3sOnSQLiteAgain(flowtest.Day)(t)
	r := recoveries(n, "snapshot", k3sServer+"/db/snapshots/nightly", "others-stopped", "yes")
	wantOutcome(t, r, etcd.EtcdDataMissing, "restore-snapshot", "asks give-up")
	r.Answer(ids.AnswerGiveUp, nodetest.SQLiteFile)
	p := mustPlan(t, r, etcd.EtcdDataMissing, "restore-snapshot")
	aside := slices.IndexFunc(p.Steps, func(s plan.Step) bool {
		return plan.Is[*plan.MoveAside](s) && plan.As[*plan.MoveAside](s).Path == nodetest.SQLiteFile
	})
	if aside < 0 || aside > p.Commit() || !plan.Is[*plan.Reset](p.Steps[p.Commit()]) {
		t.Errorf("the steps are %+v", p.Steps)
	}
}

func TestAMembersAddressIsThatOfFlannelsInterface(t *testing.T) {
	t.Parallel()
	n := nodetest.K3sEtcdServer(t)
	n.Remove(n.Etcd.DataDir)
	n.Append("/etc/rancher/k3s/config.yaml", "flannel-iface: docker0")
	if url := n.Env().Node.Layout.Etcd.Peer.URL; url != "https://198.51.100.1:2380" {
		t.Errorf("it is taken to be %s", url)
	}
}
