package certs_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/certs"
	"k8s-wizard/internal/flows/flowtest"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/plan"
)

func TestTimeSyncIsStartedAndStoppedAgain(t *testing.T) {
	t.Parallel()
	n := clockBehind()(t)
	n.Install(chronyUnit, "ExecStart=/usr/sbin/chronyd")
	n.OnStart(chronyUnit, func() {
		n.API.SetClock(0)
		flowtest.ServesCertificate(-time.Hour, flowtest.Year)(n)
	})
	flowtest.WantUndone(t, n, nil, certs.ClockSkew, "start-time-sync", func(plan.Plan) {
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
	for answer, want := range map[string]string{"": ids.AnswerClock, "node": "refuse.server-clock"} {
		got := flowtest.Obstacle(t, n, map[string]string{ids.AnswerClock: answer}, certs.ClockSkew, "set-clock")
		if got != want {
			t.Errorf("with %q: got %q, want %q", answer, got, want)
		}
	}
	n.Command("date", `echo "$2" >"$root/stepped"`)
	future := n.API.Issue("kube-apiserver", 2*time.Hour, flowtest.Year)
	present := n.API.Issue("kube-apiserver", -time.Hour, flowtest.Year)
	n.API.ServeFrom(func() nodetest.Pair {
		if n.Read("/stepped") != "--set=+180 minutes\n" {
			return future
		}
		n.API.SetClock(0)
		return present
	})
	record := n.Repairs(map[string]string{ids.AnswerClock: "server"}).Fix(certs.ClockSkew, "", "set-clock")
	if record.Undoable() {
		t.Error("a step of the clock claims to be undoable")
	}
}

func TestKubeadmRenewsAllThatExpired(t *testing.T) {
	t.Parallel()
	n := flowtest.With(kubeadmPKI(-flowtest.Day),
		clientEnds(nodetest.KubeletConf, nodetest.KubeletUser, -flowtest.Day, flowtest.Year))(t)
	expired := nodetest.Pair{Cert: n.Read(pki + "apiserver.crt"), Key: n.Read(pki + "apiserver.key")}
	renewed := n.API.Issue("kube-apiserver", -time.Hour, flowtest.Year)
	n.Write(rotatedPair, n.API.Issue(nodetest.KubeletUser, -flowtest.Year, -flowtest.Day).Cert)
	writePair(n, "/renewed/apiserver", renewed)
	n.Write("/renewed/kubelet.conf", n.API.Kubeconfig(nodetest.KubeletUser))
	n.Command("kubeadm", `case "$1 $2 $3 $4" in
"certs renew all ") cp "$root"/renewed/apiserver.* "$root`+pki+`" ;;
"init phase kubeconfig kubelet") cp -n "$root/renewed/kubelet.conf" "$root/etc/kubernetes" ;;
*) exit 1 ;;
esac`)
	n.Append(nodetest.KubeletConfig, "rotateCertificates: true")
	issued := n.API.Issue(nodetest.KubeletUser, -time.Hour, flowtest.Year)
	n.OnStart(nodetest.KubeletUnit, func() {
		if !n.Host.Exists(rotatedPair) {
			n.Write(rotatedPair, issued.Cert+issued.Key)
		}
	})
	// The API server takes the new pair only when its pod is replaced.
	manifest := n.Read(flowtest.APIManifest)
	n.API.ServeFrom(func() nodetest.Pair {
		if n.Read(flowtest.APIManifest) == manifest {
			return expired
		}
		return renewed
	})
	flowtest.WantUndone(t, n, nil, certs.CertExpired, "renew-with-kubeadm", func(p plan.Plan) {
		if p.Risk != plan.Destructive {
			t.Errorf("restarting the control plane is %s", p.Risk)
		}
		flowtest.WantToHold(t, n.Read(nodetest.KubeletConf),
			"    client-certificate: "+rotatedPair+"\n    client-key: "+rotatedPair+"\n")
		flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
	}, pki+"apiserver.crt", nodetest.KubeletConf, rotatedPair, flowtest.APIManifest, nodetest.EtcdManifest)
}

func TestAKubeletThatDoesNotRotateKeepsItsEmbeddedCertificate(t *testing.T) {
	t.Parallel()
	n := flowtest.With(kubeadmPKI(-flowtest.Day),
		clientEnds(nodetest.KubeletConf, nodetest.KubeletUser, -flowtest.Day, flowtest.Year))(t)
	p, err := diagnosis.Replan(n.Env(), certs.CertExpired, "", "renew-with-kubeadm")
	if err != nil || plan.Has[*plan.Rotate](p.Steps) || p.Lasting.ID != "lasting.kubelet-does-not-rotate" {
		t.Errorf("the plan is %+v: %v", p, err)
	}
}

func TestNoRenewalIsOfferedWithoutTheCAsKey(t *testing.T) {
	t.Parallel()
	n := kubeadmPKI(-flowtest.Day)(t)
	n.Remove(pki + "ca.key")
	if f := flowtest.FindingOf(t, n.Diagnose(ids.Join, ""), certs.CertExpired); len(f.Options) > 0 {
		t.Errorf("offered %s", f.Options[0].Remedy)
	}
}

func TestK3sRenewsWhatARestartAloneWouldMiss(t *testing.T) {
	t.Parallel()
	const scheduler = k3sTLS + "kube-scheduler/kube-scheduler"
	n := flowtest.With(nodetest.K3sServer, flowtest.ServesCertificate(-flowtest.Year, -flowtest.Day))(t)
	writePair(n, scheduler, n.API.Issue("localhost", -flowtest.Year, -flowtest.Day))
	n.Command("touch", `echo asked >"$root$1"`)
	n.OnStart("k3s.service", func() {
		if n.Read(k3sTLS+"dynamic-cert-regenerate") != "" {
			flowtest.ServesCertificate(-time.Hour, flowtest.Year)(n)
		}
		if n.Read(scheduler+".crt") == "" {
			writePair(n, scheduler, n.API.Issue("localhost", -time.Hour, flowtest.Year))
		}
	})
	flowtest.WantUndone(t, n, nil, certs.CertExpired, "renew-by-restart", func(plan.Plan) {
		flowtest.WantSummary(t, n.Diagnose(diagnosis.NotSure, ""), "healthy")
	}, scheduler+".crt", scheduler+".key")
}

func TestRKE2StopsTheContainerThatHoldsAnExpiredCertificate(t *testing.T) {
	t.Parallel()
	const dataDir, logs = "/var/lib/rancher/rke2", "/var/log/containers/kube-scheduler-ash_kube-system_kube-scheduler-"
	const scheduler = dataDir + "/server/tls/kube-scheduler/kube-scheduler"
	n := nodetest.RKE2Server(t)
	writePair(n, scheduler, n.API.Issue("localhost", -flowtest.Year, -flowtest.Day))
	writePair(n, "/renewed/kube-scheduler", n.API.Issue("localhost", -time.Hour, flowtest.Year))
	n.Write(logs+"0aa1.log", "")
	n.Edit(logs+"0bb2.log", "")
	n.Command("touch", "")
	n.Program(dataDir+"/bin/crictl", `#!/bin/sh
root="${0%/var/lib/*}"
[ "$2 $3" = "stop 0bb2" ] && cp -n "$root"/renewed/* "$root`+dataDir+`/server/tls/kube-scheduler"
`)
	flowtest.WantUndone(t, n, nil, certs.CertExpired, "renew-by-restart",
		func(plan.Plan) {}, scheduler+".crt", scheduler+".key")
}
