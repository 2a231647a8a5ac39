package flows

import (
	"path"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

func guideToRenewal(env Env, f Finding) []Instruction {
	r, err := readRenewal(env)
	if err != nil || f.Reported || f.Elsewhere {
		return nil
	}
	steps := []Instruction{advise(msg.New("guide.clock-first"), "date", "-u")}
	switch distribution := env.Node.Distribution; {
	case r.has(facts.ByRancher):
		name := env.Node.RancherServer.Name
		const cached = "/var/lib/rancher/k3s/server/tls/dynamic-cert.json"
		return append(steps,
			advise(msg.New("guide.renew-rancher-secrets"), "docker", "exec", name, "kubectl", "--insecure-skip-tls-verify", "-n", "kube-system", "delete", "secret", "k3s-serving"),
			advise(msg.New("guide.renew-rancher-cache"), "docker", "exec", name, "mv", cached, cached+".expired"),
			advise(msg.New("guide.renew-rancher-restart"), "docker", "restart", name))
	case r.has(facts.AsAuthority):
		return append(steps, advise(msg.New("guide.renew-authority")))
	case env.Node.Layout.WithoutRancher:
		return append(steps, advise(msg.New("guide.renew-with-rke"), "rke", "cert", "rotate"))
	case distribution == facts.RKE1:
		return append(steps, advise(msg.New("guide.renew-rke1"), "rke", "cert", "rotate"))
	case isSupervised(env.Node):
		return append(steps, supervisorRenewal(env, r)...)
	case distribution == facts.Kubeadm:
		return append(steps, kubeadmRenewal(env, r)...)
	}
	return append(steps, advise(msg.New("guide.renew-installer")))
}

func supervisorRenewal(env Env, r renewal) []Instruction {
	var steps []Instruction
	for _, f := range r.files {
		if f.Use == facts.SelfIssued {
			steps = append(steps, advise(msg.New("guide.renew-self-issued", "path", f.Path, "key", f.Key, "name", path.Base(path.Dir(f.Path)))))
		}
	}
	steps = append(steps, advise(msg.New("guide.renew-restart"), "systemctl", "restart", "--no-block", env.Node.Layout.Kubelet.Unit))
	if r.served != nil {
		steps = append(steps, advise(msg.New("guide.renew-serving-secret", "program", string(env.Node.Distribution))))
	}
	return steps
}

func kubeadmRenewal(env Env, r renewal) []Instruction {
	var steps []Instruction
	if r.has(facts.ByComponent) || r.has(facts.ByAdmin) || r.served != nil {
		steps = append(steps, advise(msg.New("guide.renew-kubeadm"), "kubeadm", "certs", "renew", "all"))
	}
	if r.has(facts.ByKubelet) {
		steps = append(steps, kubeletReissue(env)...)
	}
	return steps
}

func kubeletReissue(env Env) []Instruction {
	return []Instruction{
		advise(msg.New("guide.kubelet-kubeconfig"), "kubeadm", "kubeconfig", "user", "--org", "system:nodes", "--client-name", "system:node:"+env.Node.Kubelet.NodeName),
		advise(msg.New("guide.kubelet-install", "path", env.Node.Layout.Kubeconfig), "systemctl", "restart", "kubelet"),
	}
}

func guideToMissingCertificate(env Env, f Finding) []Instruction {
	c, _ := readCalendar(env)
	flawed := c.flawed()
	if f.Reported || len(flawed) == 0 {
		return nil
	}
	first := flawed[0]
	steps := []Instruction{advise(msg.New("guide.cert-restore", "path", first.Path), "ls", "-l", path.Dir(first.Path))}
	switch {
	case slices.ContainsFunc(flawed, func(f facts.CertificateFile) bool { return f.Use == facts.AsAuthority }):
		return append(steps, advise(msg.New("guide.cert-copy-authority")))
	case env.Node.Distribution == facts.RKE1:
		return append(steps, advise(msg.New("guide.cert-rke1")))
	case isSupervised(env.Node):
		return append(steps, advise(msg.New("guide.cert-supervisor"), "systemctl", "restart", "--no-block", env.Node.Layout.Kubelet.Unit))
	case env.Node.Distribution != facts.Kubeadm:
		return append(steps, advise(msg.New("guide.renew-installer")))
	case first.Use == facts.ByKubelet:
		return append(steps, kubeletReissue(env)...)
	case path.Ext(first.Path) == ".conf":
		return append(steps, advise(msg.New("guide.cert-kubeadm"), "kubeadm", "init", "phase", "kubeconfig", "all", "--config", "kubeadm-config.yaml"))
	}
	return append(steps, advise(msg.New("guide.cert-kubeadm"), "kubeadm", "init", "phase", "certs", "all", "--config", "kubeadm-config.yaml"))
}
