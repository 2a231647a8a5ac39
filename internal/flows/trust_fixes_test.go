package flows_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

// wantUndone applies a fix, lets look see its work, and wants the undo to bring those files back.
func wantUndone(t *testing.T, n *nodetest.Node, answers map[string]string, cause flows.CauseID, remedy string, look func(plan.Plan), files ...string) {
	t.Helper()
	read := func() (contents []string) {
		for _, file := range files {
			contents = append(contents, n.Read(file))
		}
		return contents
	}
	before, r := read(), n.Repairs(answers)
	look(r.Fix(cause, "", remedy).Plan)
	for i, after := range read() {
		if after == before[i] {
			t.Errorf("the fix left %s as it was", files[i])
		}
	}
	if r.Undo(); !slices.Equal(read(), before) {
		t.Errorf("after the undo:\n%q\nbefore the fix:\n%q", read(), before)
	}
}

// obstacle is the question that a remedy asks, or the ID of its refusal.
func obstacle(t *testing.T, n *nodetest.Node, answers map[string]string, cause flows.CauseID, remedy string) string {
	t.Helper()
	_, err := n.Session(answers).Plan(t.Context(), flows.Finding{Cause: cause}, remedy)
	if question, asks := errors.AsType[*flows.Question](err); asks {
		return question.Key
	} else if err != nil {
		return facts.Explain(err).Message.ID
	}
	return ""
}

func TestTheWrongPortIsCorrected(t *testing.T) {
	t.Parallel()
	n := waitingRKE2("", goodToken)(t)
	wantUndone(t, n, nil, flows.ServerUnreachable, "correct-port", func(plan.Plan) {
		if got, want := n.Read(rke2Config), "# joins the test cluster\nserver: https://"+n.Loopback+":9345\ntoken: "+goodToken(n)+"\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}, rke2Config)
}

func TestOnlyAnAcceptedTokenIsStored(t *testing.T) {
	t.Parallel()
	for file, build := range map[string]builder{rke2Config: waitingRKE2("9345", staleToken), k3sAgentEnv: waitingK3s(staleToken)} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			n := build(t)
			for token, want := range map[string]string{"": flows.AnswerToken, staleToken(n): "refuse.token-not-accepted", nodetest.AgentPassword: "refuse.token-short"} {
				if got := obstacle(t, n, map[string]string{flows.AnswerToken: token}, flows.TokenInvalid, "store-token"); got != want {
					t.Errorf("with %q: got %q, want %q", token, got, want)
				}
			}
			want := strings.Replace(n.Read(file), stalePassword, nodetest.AgentPassword, 1)
			wantUndone(t, n, map[string]string{flows.AnswerToken: goodToken(n)}, flows.TokenInvalid, "store-token", func(p plan.Plan) {
				if got := n.Read(file); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
				wantNoToken(t, p)
			}, file)
		})
	}
}

func TestTheServerEntersTheHostsFileOnlyIfItsCertificateVerifies(t *testing.T) {
	t.Parallel()
	n := with(nodetest.KubeadmWorker, dialsByName)(t)
	for address, want := range map[string]string{"": flows.AnswerServerAddress, "10.0.0": "refuse.not-an-address", n.Loopback: "refuse.server-unproven"} {
		if got := obstacle(t, n, map[string]string{flows.AnswerServerAddress: address}, flows.DNSFailure, "add-server-to-hosts"); got != want {
			t.Errorf("with %q: got %q, want %q", address, got, want)
		}
	}
	servesCertificate(-day, year, serverName)(n)
	wantUndone(t, n, map[string]string{flows.AnswerServerAddress: n.Loopback}, flows.DNSFailure, "add-server-to-hosts", func(plan.Plan) {
		wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
	}, "/etc/hosts")
}

func TestAPastedServerEntersTheHostsFile(t *testing.T) {
	t.Parallel()
	n := with(nodetest.Unjoined, servesCertificate(-day, year, serverName))(t)
	command := strings.Replace(kubeadmJoin(n, liveToken, n.API.Pin()), n.Loopback, serverName, 1)
	answers := map[string]string{flows.AnswerJoin: command, flows.AnswerServerAddress: n.Loopback}
	wantUndone(t, n, answers, flows.DNSFailure, "add-server-to-hosts", func(p plan.Plan) { wantNoToken(t, p) }, "/etc/hosts")
}

func TestTimeSyncIsStartedAndStoppedAgain(t *testing.T) {
	t.Parallel()
	n := clockBehind()(t)
	n.Install(chronyUnit, "ExecStart=/usr/sbin/chronyd")
	n.OnStart(chronyUnit, func() {
		n.API.SetClock(0)
		servesCertificate(-time.Hour, year)(n)
	})
	wantUndone(t, n, nil, flows.ClockSkew, "start-time-sync", func(plan.Plan) {
		if unit := n.Unit(chronyUnit); !unit.Enabled || unit.PID == 0 {
			t.Errorf("after the fix: %+v", unit)
		}
	})
	if unit := n.Unit(chronyUnit); unit.Enabled || unit.PID != 0 {
		t.Errorf("after the undo: %+v", unit)
	}
}

func TestTheClockIsSetOnlyOnTheOperatorsWord(t *testing.T) {
	t.Parallel()
	n := clockBehind()(t)
	for answer, want := range map[string]string{"": flows.AnswerClock, "node": "refuse.server-clock"} {
		if got := obstacle(t, n, map[string]string{flows.AnswerClock: answer}, flows.ClockSkew, "set-clock"); got != want {
			t.Errorf("with %q: got %q, want %q", answer, got, want)
		}
	}
	n.Command("date", `echo "$2" >"$root/stepped"`)
	future, present := n.API.Issue("kube-apiserver", 2*time.Hour, year), n.API.Issue("kube-apiserver", -time.Hour, year)
	n.API.ServeFrom(func() nodetest.Pair {
		if n.Read("/stepped") != "--set=+180 minutes\n" {
			return future
		}
		n.API.SetClock(0)
		return present
	})
	if record := n.Repairs(map[string]string{flows.AnswerClock: "server"}).Fix(flows.ClockSkew, "", "set-clock"); record.Undoable() {
		t.Error("a step of the clock claims to be undoable")
	}
}

func TestKubeadmRenewsAllThatExpired(t *testing.T) {
	t.Parallel()
	n := with(kubeadmPKI(-day), clientEnds(nodetest.KubeletConf, nodetest.KubeletUser, -day, year))(t)
	expired := nodetest.Pair{Cert: n.Read(pki + "apiserver.crt"), Key: n.Read(pki + "apiserver.key")}
	renewed := n.API.Issue("kube-apiserver", -time.Hour, year)
	n.Write(rotatedPair, n.API.Issue(nodetest.KubeletUser, -year, -day).Cert)
	writePair(n, "/renewed/apiserver", renewed)
	n.Write("/renewed/kubelet.conf", n.API.Kubeconfig(nodetest.KubeletUser))
	n.Command("kubeadm", `case "$1 $2 $3 $4" in
"certs renew all ") cp "$root"/renewed/apiserver.* "$root`+pki+`" ;;
"init phase kubeconfig kubelet") cp -n "$root/renewed/kubelet.conf" "$root/etc/kubernetes" ;;
*) exit 1 ;;
esac`)
	n.Append(nodetest.KubeletConfig, "rotateCertificates: true")
	issued := n.API.Issue(nodetest.KubeletUser, -time.Hour, year)
	n.OnStart(nodetest.KubeletUnit, func() {
		if !n.Host.Exists(rotatedPair) {
			n.Write(rotatedPair, issued.Cert+issued.Key)
		}
	})
	// The API server takes the new pair only when its pod is replaced.
	manifest := n.Read(apiManifest)
	n.API.ServeFrom(func() nodetest.Pair {
		if n.Read(apiManifest) == manifest {
			return expired
		}
		return renewed
	})
	wantUndone(t, n, nil, flows.CertExpired, "renew-with-kubeadm", func(p plan.Plan) {
		if p.Risk != plan.Destructive {
			t.Errorf("restarting the control plane is %s", p.Risk)
		}
		wantToHold(t, n.Read(nodetest.KubeletConf), "    client-certificate: "+rotatedPair+"\n    client-key: "+rotatedPair+"\n")
		wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
	}, pki+"apiserver.crt", nodetest.KubeletConf, rotatedPair, apiManifest, nodetest.EtcdManifest)
}

func TestAKubeletThatDoesNotRotateKeepsItsEmbeddedCertificate(t *testing.T) {
	t.Parallel()
	n := with(kubeadmPKI(-day), clientEnds(nodetest.KubeletConf, nodetest.KubeletUser, -day, year))(t)
	p, err := flows.Replan(n.Env(), flows.CertExpired, "", "renew-with-kubeadm")
	if err != nil || plan.Has[*plan.Rotate](p.Steps) || p.Lasting.ID != "lasting.kubelet-does-not-rotate" {
		t.Errorf("the plan is %+v: %v", p, err)
	}
}

func TestNoRenewalIsOfferedWithoutTheCAsKey(t *testing.T) {
	t.Parallel()
	n := kubeadmPKI(-day)(t)
	n.Remove(pki + "ca.key")
	if f := finding(t, n.Diagnose(flows.Join, ""), flows.CertExpired); len(f.Options) > 0 {
		t.Errorf("offered %s", f.Options[0].Remedy)
	}
}

func TestK3sRenewsWhatARestartAloneWouldMiss(t *testing.T) {
	t.Parallel()
	const scheduler = k3sTLS + "kube-scheduler/kube-scheduler"
	n := with(nodetest.K3sServer, servesCertificate(-year, -day))(t)
	writePair(n, scheduler, n.API.Issue("localhost", -year, -day))
	n.Command("touch", `echo asked >"$root$1"`)
	n.OnStart("k3s.service", func() {
		if n.Read(k3sTLS+"dynamic-cert-regenerate") != "" {
			servesCertificate(-time.Hour, year)(n)
		}
		if n.Read(scheduler+".crt") == "" {
			writePair(n, scheduler, n.API.Issue("localhost", -time.Hour, year))
		}
	})
	wantUndone(t, n, nil, flows.CertExpired, "renew-by-restart", func(plan.Plan) {
		wantSummary(t, n.Diagnose(flows.NotSure, ""), "healthy")
	}, scheduler+".crt", scheduler+".key")
}

func TestRKE2StopsTheContainerThatHoldsAnExpiredCertificate(t *testing.T) {
	t.Parallel()
	const dataDir, logs = "/var/lib/rancher/rke2", "/var/log/containers/kube-scheduler-ash_kube-system_kube-scheduler-"
	const scheduler = dataDir + "/server/tls/kube-scheduler/kube-scheduler"
	n := nodetest.RKE2Server(t)
	writePair(n, scheduler, n.API.Issue("localhost", -year, -day))
	writePair(n, "/renewed/kube-scheduler", n.API.Issue("localhost", -time.Hour, year))
	n.Write(logs+"0aa1.log", "")
	n.Edit(logs+"0bb2.log", "")
	n.Command("touch", "")
	n.Program(dataDir+"/bin/crictl", `#!/bin/sh
root="${0%/var/lib/*}"
[ "$2 $3" = "stop 0bb2" ] && cp -n "$root"/renewed/* "$root`+dataDir+`/server/tls/kube-scheduler"
`)
	wantUndone(t, n, nil, flows.CertExpired, "renew-by-restart", func(plan.Plan) {}, scheduler+".crt", scheduler+".key")
}
