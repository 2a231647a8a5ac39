package certs

import (
	"path"
	"slices"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/msg"
)

func guideToRenewal(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	r, err := readRenewal(env)
	if err != nil || f.Reported || f.Elsewhere {
		return nil
	}
	steps := []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.clock-first"), "date", "-u")}
	switch distribution := env.Node.Distribution; {
	case r.has(facts.ByRancher):
		name := env.Node.RancherServer.Name
		const cached = "/var/lib/rancher/k3s/server/tls/dynamic-cert.json"
		return append(steps,
			diagnosis.Advise(msg.New("guide.renew-rancher-secrets"), "docker", "exec", name, "kubectl", "--insecure-skip-tls-verify", "-n", "kube-system", "delete", "secret", "k3s-serving"),
			diagnosis.Advise(msg.New("guide.renew-rancher-cache"), "docker", "exec", name, "mv", cached, cached+".expired"),
			diagnosis.Advise(msg.New("guide.renew-rancher-restart"), "docker", "restart", name))
	case r.has(facts.AsAuthority):
		return append(steps, diagnosis.Advise(msg.New("guide.renew-authority")))
	case env.Node.Layout.WithoutRancher:
		return append(steps, diagnosis.Advise(msg.New("guide.renew-with-rke"), "rke", "cert", "rotate"))
	case distribution == facts.RKE1:
		return append(steps, diagnosis.Advise(msg.New("guide.renew-rke1"), "rke", "cert", "rotate"))
	case inspect.IsSupervised(env.Node):
		return append(steps, supervisorRenewal(env, r)...)
	case distribution == facts.Kubeadm:
		return append(steps, kubeadmRenewal(env, r)...)
	}
	return append(steps, diagnosis.Advise(msg.New("guide.renew-installer")))
}

func supervisorRenewal(env diagnosis.Env, r renewal) []diagnosis.Instruction {
	var steps []diagnosis.Instruction
	for _, f := range r.files {
		if f.Use == facts.SelfIssued {
			steps = append(steps, diagnosis.Advise(msg.New("guide.renew-self-issued", "path", f.Path, "key", f.Key, "name", path.Base(path.Dir(f.Path)))))
		}
	}
	steps = append(steps, diagnosis.Advise(msg.New("guide.renew-restart"), "systemctl", "restart", "--no-block", env.Node.Layout.Kubelet.Unit))
	if r.served != nil {
		steps = append(steps, diagnosis.Advise(msg.New("guide.renew-serving-secret", "program", string(env.Node.Distribution))))
	}
	return steps
}

func kubeadmRenewal(env diagnosis.Env, r renewal) []diagnosis.Instruction {
	var steps []diagnosis.Instruction
	if r.has(facts.ByComponent) || r.has(facts.ByAdmin) || r.served != nil {
		steps = append(steps, diagnosis.Advise(msg.New("guide.renew-kubeadm"), "kubeadm", "certs", "renew", "all"))
	}
	if r.has(facts.ByKubelet) {
		steps = append(steps, kubeletReissue(env)...)
	}
	return steps
}

func kubeletReissue(env diagnosis.Env) []diagnosis.Instruction {
	return []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.kubelet-kubeconfig"), "kubeadm", "kubeconfig", "user", "--org", "system:nodes", "--client-name", "system:node:"+env.Node.Kubelet.NodeName),
		diagnosis.Advise(msg.New("guide.kubelet-install", "path", env.Node.Layout.Kubeconfig), "systemctl", "restart", "kubelet"),
	}
}

func guideToMissingCertificate(env diagnosis.Env, f diagnosis.Finding) []diagnosis.Instruction {
	c, _ := readCertStatus(env)
	flawed := c.flawed()
	if f.Reported || len(flawed) == 0 {
		return nil
	}
	first := flawed[0]
	steps := []diagnosis.Instruction{diagnosis.Advise(msg.New("guide.cert-restore", "path", first.Path), "ls", "-l", path.Dir(first.Path))}
	switch {
	case slices.ContainsFunc(flawed, func(f facts.CertificateFile) bool { return f.Use == facts.AsAuthority }):
		return append(steps, diagnosis.Advise(msg.New("guide.cert-copy-authority")))
	case env.Node.Distribution == facts.RKE1:
		return append(steps, diagnosis.Advise(msg.New("guide.cert-rke1")))
	case inspect.IsSupervised(env.Node):
		return append(steps, diagnosis.Advise(msg.New("guide.cert-supervisor"), "systemctl", "restart", "--no-block", env.Node.Layout.Kubelet.Unit))
	case env.Node.Distribution != facts.Kubeadm:
		return append(steps, diagnosis.Advise(msg.New("guide.renew-installer")))
	case first.Use == facts.ByKubelet:
		return append(steps, kubeletReissue(env)...)
	case path.Ext(first.Path) == ".conf":
		return append(steps, diagnosis.Advise(msg.New("guide.cert-kubeadm"), "kubeadm", "init", "phase", "kubeconfig", "all", "--config", "kubeadm-config.yaml"))
	}
	return append(steps, diagnosis.Advise(msg.New("guide.cert-kubeadm"), "kubeadm", "init", "phase", "certs", "all", "--config", "kubeadm-config.yaml"))
}
