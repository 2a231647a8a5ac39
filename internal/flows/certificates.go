package flows

import (
	"slices"
	"strings"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const certificatesCheck CheckID = "certificates"

// This check also judges the clock, because a date means nothing until the clock is known to be right.
var _ = certsSubject.AddCheck(Check{
	ID:                certificatesCheck,
	Run:               checkCertificates,
	Reads:             []CheckID{etcdServingCheck, kubeletRunningCheck},
	WithoutKubernetes: true,
})

const CertExpired CauseID = "cert-expired"

var _ = certsSubject.AddCause(Cause{
	ID:       CertExpired,
	Symptom:  Join,
	Layer:    AccessLayer,
	Check:    certificatesCheck,
	Explains: []CauseID{TokenInvalid, EtcdQuorumLost, KubeletConfigMissing, ControlPlaneDown, ServerUnreachable, RancherAgentDisconnected},
	Remedies: []Remedy{{ID: "renew-with-kubeadm", Plan: renewWithKubeadm}, {ID: "renew-by-restart", Plan: renewByRestart}},

	Signatures: certExpiredLines,
	Guide:      guideToRenewal,
})

// expiry leaves out a certificate that is not valid yet. A clock that runs ahead gives the same words as one that has expired.
func expiry(id string, confidence Confidence) signature {
	return line(id, outOfDate, "tls: expired certificate", "SSL certificate problem: certificate has expired").at(confidence).
		unless(notTheCluster...).unless(" is before ").until(nodeRegistered)
}

var certExpiredLines = lines{
	// A URL that is not the cluster's may be any server that a workload calls.
	expiry("cert-out-of-date", Likely).unless("https://"),
	expiry("cluster-cert-out-of-date", Likely).with("https://").
		with(slices.Concat(aboutNodeCert, []string{"//10.96.0.1:", "//10.43.0.1:", "//127.0.0.1:", "//localhost:", "Unable to connect", "rancher"})...),
	expiry("any-cert-out-of-date", Possible).with("https://"),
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

const CertMissing CauseID = "cert-missing"

var _ = certsSubject.AddCause(Cause{
	ID:         CertMissing,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      certificatesCheck,
	Explains:   []CauseID{EtcdQuorumLost, ControlPlaneDown, ServerUnreachable},
	Signatures: certMissingLines,
	Guide:      guideToMissingCertificate,
})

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

// calendar is the node's certificates against the best time there is.
type calendar struct {
	facts.CertificateList
	ways []approach
	// trusted is the earlier of two clocks in doubt, so that a wrong one makes nothing look expired.
	trusted time.Time
}

func readCalendar(env Env) (calendar, error) {
	c := calendar{ways: approaches(env)}
	var err error
	c.CertificateList, err = facts.Certificates.Ask(env, facts.None{})
	c.trusted = c.Now
	if a, skewed := c.skewed(); skewed && a.ahead() > 0 && !timekeeping(env).Synchronised {
		c.trusted = a.Server.Date
	}
	return c, err
}

func (c calendar) expired(certificate facts.Certificate) bool {
	return c.trusted.After(certificate.NotAfter)
}

// endsSoon leaves a short-lived certificate to its own rotation.
func (c calendar) endsSoon(certificate facts.Certificate) bool {
	const notice = 30 * 24 * time.Hour
	return certificate.NotAfter.Sub(c.trusted) < min(notice, certificate.NotAfter.Sub(certificate.NotBefore)/12)
}

// due lists the files that have expired or soon will, the earliest first.
func (c calendar) due() []facts.CertificateFile {
	due := slices.DeleteFunc(slices.Clone(c.Files), func(f facts.CertificateFile) bool { return f.Flaw != "" || !c.endsSoon(f.Certificate) })
	slices.SortStableFunc(due, func(a, b facts.CertificateFile) int { return a.Certificate.NotAfter.Compare(b.Certificate.NotAfter) })
	return due
}

// servedDue finds a server of this cluster whose certificate has expired or soon will.
func (c calendar) servedDue() (approach, bool) {
	for _, a := range c.ways {
		if served := a.Server.Served; served != nil && (a.Server.FailedAt == facts.HopDates || a.Server.Verified) && c.endsSoon(*served) {
			return a, true
		}
	}
	return approach{}, false
}

func servesItself(env Env, a approach) bool {
	return env.Node.Has(facts.ControlPlaneRole) && env.Node.IsSelf(a.host())
}

func checkCertificates(env Env) (Result, error) {
	if env.Node.Distribution == facts.NoKubernetes && env.Node.RancherServer == nil && env.Answers[AnswerJoin] == "" {
		return notApplicable(), nil
	}
	c, err := readCalendar(env)
	if err != nil {
		return Result{}, err
	}
	findings := slices.Concat(clockFindings(env, c), expiryFindings(env, c), flawFindings(env, c))
	switch firm := slices.IndexFunc(findings, func(f Finding) bool { return !f.Warning }); {
	case firm >= 0:
		return failed(findings[firm].Evidence[0].Text, findings...), nil
	case c.Unread != nil:
		return Result{Status: CouldNotCheck, Problem: c.Unread, Findings: findings}, nil
	case len(findings) > 0:
		return warned(findings[0].Evidence[0].Text, findings...), nil
	}
	var ends []time.Time
	for _, f := range c.Files {
		ends = append(ends, f.Certificate.NotAfter)
	}
	for _, a := range c.ways {
		if a.Server.Served != nil {
			ends = append(ends, a.Server.Served.NotAfter)
		}
	}
	if len(ends) == 0 {
		return notApplicable(), nil
	}
	return passed(msg.New("detail.valid-for", "for", span(slices.MinFunc(ends, time.Time.Compare).Sub(c.trusted)))), nil
}

func (c calendar) endEvidence(certificate facts.Certificate, source string) Evidence {
	name, date := certificate.Subject, stamp(certificate.NotAfter)
	if c.expired(certificate) {
		return Evidence{Text: msg.New("evidence.cert-ended", "name", name, "date", date, "ago", span(c.trusted.Sub(certificate.NotAfter))), Source: source}
	}
	return Evidence{Text: msg.New("evidence.cert-ends", "name", name, "date", date, "in", span(certificate.NotAfter.Sub(c.trusted))), Source: source}
}

// inUse is false for an expired certificate on which nothing that runs depends.
func (c calendar) inUse(env Env, f facts.CertificateFile) bool {
	if r := c.Rotated; f.Use == facts.ByKubelet && r != nil && r.Flaw == "" && !c.expired(r.Certificate) {
		// A running kubelet has moved on from the one in its kubeconfig, and needs it only to start.
		return env.Fails(kubeletRunningCheck)
	}
	return f.Use != facts.ByAdmin
}

func expiryFindings(env Env, c calendar) []Finding {
	here := Finding{Cause: CertExpired, Confidence: Confirmed, Warning: true}
	for _, f := range c.due() {
		here.Evidence = append(here.Evidence, c.endEvidence(f.Certificate, f.Path))
		here.Warning = here.Warning && (!c.expired(f.Certificate) || !c.inUse(env, f))
	}
	here.Evidence = firstFewCertificates(here.Evidence)
	var findings []Finding
	if a, due := c.servedDue(); due {
		served := found(CertExpired, Confirmed, c.endEvidence(*a.Server.Served, "https://"+a.Server.Address))
		served.Warning, served.blocksJoin = !c.expired(*a.Server.Served), a.joins()
		switch controlPlane := env.Node.Has(facts.ControlPlaneRole); {
		case servesItself(env, a), controlPlane && !here.Warning && !served.Warning:
			here.Evidence, here.Warning = append(here.Evidence, served.Evidence...), here.Warning && served.Warning
		case !controlPlane || !served.Warning:
			findings = append(findings, a.remote(env, served))
		}
	}
	if len(here.Evidence) == 0 {
		return findings
	}
	if !here.Warning && c.trusted.Equal(c.Now) {
		here.Evidence = append(here.Evidence, Evidence{Text: msg.New("evidence.clock-now", "time", stamp(c.Now)), Source: "date -u"})
	}
	return append([]Finding{here}, findings...)
}

// firstFewCertificates keeps a dozen certificates that ended together from filling the screen.
func firstFewCertificates(evidence []Evidence) []Evidence {
	const shown = 3
	if len(evidence) <= shown+1 {
		return evidence
	}
	return append(evidence[:shown], Evidence{Text: msg.New("evidence.more-certificates", "count", itoa(len(evidence)-shown))})
}

func (c calendar) flawed() []facts.CertificateFile {
	return slices.DeleteFunc(slices.Clone(c.Files), func(f facts.CertificateFile) bool { return f.Flaw == "" })
}

// flawFindings is a warning while the component still runs on what it loaded earlier.
func flawFindings(env Env, c calendar) []Finding {
	finding := Finding{Cause: CertMissing, Confidence: env.unlessSettling(Likely), Warning: true}
	for _, f := range c.flawed() {
		text := msg.New("evidence.flaw."+string(f.Flaw), "path", f.Path, "owner", f.Owner)
		finding.Evidence = append(finding.Evidence, Evidence{Text: text, Source: f.NamedIn})
		finding.Warning = finding.Warning && !ownerFails(env, f)
	}
	if len(finding.Evidence) == 0 {
		return nil
	}
	finding.Evidence = firstFewCertificates(finding.Evidence)
	if said := joinComplaint(env, env.Node.Layout.KubeletLog, certMissingLines); said != nil {
		finding.Confidence, finding.Warning, finding.Evidence = Confirmed, false, append(finding.Evidence, said...)
	}
	return []Finding{finding}
}

func ownerFails(env Env, f facts.CertificateFile) bool {
	server, err := apiServer(env, "")
	switch f.Owner {
	case "kubelet", string(env.Node.Distribution):
		return env.Fails(kubeletRunningCheck) || server.FailedAt != "" && isSupervised(env.Node)
	case "etcd":
		return env.Fails(etcdServingCheck) || server.FailedAt != ""
	case "kube-apiserver":
		return err != nil || server.FailedAt != ""
	}
	if env.Node.Distribution == facts.RKE1 {
		process, _ := facts.ServiceState.Ask(env, facts.Service{Container: f.Owner})
		return process.Exists && !process.Running
	}
	if f.Use == facts.ByAdmin || !strings.HasPrefix(f.Owner, "kube-") {
		return false
	}
	pods, err := facts.RunningPods.Ask(env, env.Node.Layout.Runtime)
	return err == nil && !hasPod(pods, "kube-system", f.Owner+"-")
}
