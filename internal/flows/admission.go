package flows

import (
	"cmp"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const acceptedCheck CheckID = "join-accepted"

// This check applies only to a node that is trying to join.
var _ = joinSubject.AddCheck(Check{
	ID:                acceptedCheck,
	Run:               checkAccepted,
	DependsOn:         []CheckID{joinCheck, certificatesCheck},
	WithoutKubernetes: true,
})

const TokenInvalid CauseID = "token-invalid"

var _ = joinSubject.AddCause(Cause{
	ID:         TokenInvalid,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      acceptedCheck,
	Explains:   []CauseID{KubeletConfigMissing, RancherAgentDisconnected},
	Remedies:   []Remedy{{ID: "store-token", Plan: storeToken}},
	Signatures: tokenInvalidLines,
	Guide:      guideToToken,
})

var tokenInvalidLines = lines{
	// kubeadm retries while a new token is still being signed.
	suggests("bootstrap-token-unknown", "could not find a JWS signature in the cluster-info ConfigMap", "there is no JWS signed token in the cluster-info ConfigMap",
		"is invalid for this cluster", "failed to verify JWS signature of received cluster info"),
	proves("token-malformed", "invalid token CA hash length", "failed to normalize token", "failed to normalize server token", "the bootstrap token is invalid",
		"token is required to join a cluster", "CATTLE_TOKEN was not set"),
	proves("bootstrap-token-malformed", "was not of the form").with("bootstrap token"),
	// Any program might say so of a token of its own.
	suggests("token-absent", "invalid token format", "token must not be empty", "--token is required", "--token is a required option").
		by("k3s", "rke2", "rancher", "agent").unless("oauth", "jwt", "oidc"),
	suggests("supervisor-refuses-token", "not authorized", "401 Unauthorized", "not authenticated").
		with("failed to retrieve configuration from server", "token is not valid", "/v1-k3s/", "/v1-rke2/", "starting kubernetes: preparing server", "failed to bootstrap cluster data", "failed to validate token").
		unless("/cacerts"),
	suggests("token-not-accepted", "token is not valid", "failed to validate token").
		with("k3s", "rke2", "level=fatal", "FATA[").unless("/cacerts", "CA hash", "CA cert", "https:// URLs"),
	suggests("supervisor-saw-bad-token", "Failed to authenticate request from").with("invalid username/password", "invalid bearer token").by("k3s", "rke2").alsoAtStart(),
	suggests("bootstrap-csr-refused", "cannot create certificate signing request").with("Unauthorized", "system:anonymous", "asked for the client to provide credentials"),
	suggests("rancher-token-refused", "401 received while downloading Rancher connection information").until(rancherTookToken),
}.until(nodeRegistered, kubeadmDone, agentConfigured, agentStarted)

const NodePasswordRejected CauseID = "node-password-rejected"

var _ = joinSubject.AddCause(Cause{
	ID:         NodePasswordRejected,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      acceptedCheck,
	Signatures: nodePasswordRejectedLines,
	Guide: func(env Env, f Finding) []Instruction {
		if f.Reported || !isSupervised(env.Node) {
			return nil
		}
		name, program := env.Node.Kubelet.NodeName, string(env.Node.Distribution)
		return []Instruction{
			advise(msg.New("guide.who-has-name", "name", name), "kubectl", "get", "node", name, "-o", "wide"),
			advise(msg.New("guide.password-name-taken", "program", program)),
			advise(msg.New("guide.password-reinstalled"), "kubectl", "-n", "kube-system", "delete", "secret", name+".node-password."+program),
		}
	},
})

var nodePasswordRejectedLines = lines{
	proves("node-password-refused", "Node password rejected", "Node password validation failed"),
	proves("node-password-differs", "unable to verify hash for node", "unable to verify password for node").with("hash does not match"),
	hints("node-cert-forbidden", "/node.crt: 403 Forbidden", "-kubelet.crt: 403 Forbidden"),
}.until(nodeRegistered, agentConfigured, agentStarted)

func checkAccepted(env Env) (Result, error) {
	own, err := checkOwnAdmission(env)
	pasted, given, pastedErr := pastedApproach(env)
	switch {
	case !given || own.Status == Failed:
		return own, err
	case pastedErr != nil:
		return Result{}, pastedErr
	case pasted.Verdict == facts.TokenAbsent:
		return couldNotCheck(msg.New("detail.token-not-pasted")), nil
	}
	return judgeToken(pasted, nil), nil
}

func checkOwnAdmission(env Env) (Result, error) {
	switch env.Node.Distribution {
	case facts.RKE2, facts.K3s:
		return checkAgentAdmission(env)
	case facts.RKE1, facts.NoKubernetes:
		return checkRolesPresent(env), nil
	default:
	}
	kubeconfig := env.Node.Layout.Kubeconfig
	switch greeting, err := facts.APIVersion.Ask(env, facts.Credentials{Kubeconfig: kubeconfig}); {
	case facts.Is(err, facts.Missing):
		return Result{Status: CouldNotCheck, Advisory: true, Detail: msg.New("detail.no-join-command")}, nil
	case greeting.RefusesToken:
		refused := Evidence{Text: msg.New("evidence.token.refused"), Source: kubeconfig, Quote: "401 Unauthorized"}
		return failed(refused.Text, found(TokenInvalid, Confirmed, refused)), nil
	}
	return notApplicable(), nil
}

func checkAgentAdmission(env Env) (Result, error) {
	if !waitsToJoin(env) {
		return notApplicable(), nil
	}
	// Asking the server about the password would register it, so only the log can tell.
	if said := joinComplaint(env, supervisorLog(env), nodePasswordRejectedLines); said != nil {
		waits := Evidence{Text: msg.New("evidence.password-rejected", "name", env.Node.Kubelet.NodeName), Source: "/etc/rancher/node/password"}
		f := found(NodePasswordRejected, Confirmed, append([]Evidence{waits}, said...)...)
		f.blocksJoin = true
		return failed(waits.Text, f), nil
	}
	a, applies, err := configuredApproach(env)
	said := joinComplaint(env, supervisorLog(env), tokenInvalidLines)
	if !applies || err != nil || !a.first && said == nil {
		return notApplicable(), err // a node that has joined may get by on its certificate
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	a.source = cmp.Or(settings.TokenPlace.Place(), env.Node.Layout.Kubelet.Unit)
	return judgeToken(a, said), err
}

// judgeToken falls back on what the agent logged where the wizard may not send the token itself.
func judgeToken(a approach, said []Evidence) Result {
	f := found(TokenInvalid, Confirmed, Evidence{Text: msg.New("evidence.token." + string(a.Verdict)), Source: a.source, Quote: a.Reply})
	f.blocksJoin = true
	text := f.Evidence[0].Text
	switch {
	case a.Verdict == facts.TokenAccepted:
		return passed(text)
	case a.Verdict == facts.TokenUnsigned:
		f.Confidence = Possible // a new token waits a moment for its signature
	case a.Verdict == facts.TokenRefused, a.Verdict == facts.TokenMalformed, a.Verdict == facts.TokenAbsent:
	case a.Server.FailedAt != "":
		return couldNotCheck(msg.New("detail.server-first"))
	case said == nil:
		return couldNotCheck(text)
	default:
		f.Confidence, text = Likely, msg.New("detail.token-logged")
	}
	f.Evidence = append(f.Evidence, said...)
	return failed(text, f)
}

func guideToToken(env Env, f Finding) []Instruction {
	if f.Reported {
		return nil
	}
	if own, _ := checkOwnAdmission(env); own.Status == Failed && isSupervised(env.Node) {
		return []Instruction{
			whereToGetToken(facts.JoinQuery{Installer: facts.Installer(env.Node.Distribution), AsServer: env.Node.Has(facts.ControlPlaneRole) || env.Node.Has(facts.EtcdRole)}),
			advise(msg.New("guide.token-put", "place", f.Evidence[0].Source), "systemctl", "restart", "--no-block", env.Node.Layout.Kubelet.Unit),
		}
	} else if own.Status == Failed {
		return []Instruction{
			whereToGetToken(facts.JoinQuery{Installer: facts.KubeadmJoin}),
			advise(msg.New("guide.token-put", "place", env.Node.Layout.Kubeconfig), "systemctl", "restart", "kubelet"),
		}
	}
	pasted, _, _ := pastedApproach(env)
	if pasted.Verdict == facts.TokenUnsigned {
		return []Instruction{advise(msg.New("guide.token-unsigned"), "kubectl", "-n", "kube-system", "get", "pods", "-l", "component=kube-controller-manager")}
	}
	return []Instruction{whereToGetToken(pasted.query)}
}

func storeToken(env Env, _ Finding) (plan.Plan, error) {
	a, applies, _ := configuredApproach(env)
	if own, _ := checkOwnAdmission(env); !applies || own.Status != Failed {
		return plan.Plan{}, errDoesNotApply
	}
	settings, err := facts.Enrolment.Ask(env, facts.None{})
	if err != nil {
		return plan.Plan{}, err
	}
	if settings.TokenPlace.Path == "" {
		return plan.Plan{}, errDoesNotApply // a file that never held a token may be readable by every user
	}
	p, err := joinSettingPlan(env, settings.TokenPlace, plan.SecretValue, AnswerToken)
	switch {
	case err != nil:
		return p, err
	case env.Answers[AnswerToken] == "":
		return p, &Question{Key: AnswerToken}
	}
	a.query.Handle = AnswerToken
	trial, err := facts.JoinTrial.Ask(env, a.query)
	switch {
	case err != nil:
		return p, err
	case trial.Verdict == facts.TokenWithheld && trial.Server.FailedAt == "":
		return p, msg.Fail("refuse.token-short")
	case trial.Verdict != facts.TokenAccepted:
		return p, msg.Fail("refuse.token-not-accepted", "address", trial.Server.Address).With(cmp.Or(trial.Server.Error, trial.Reply))
	}
	p.Why, p.Verify = msg.New("why.store-token", "address", trial.Server.Address), checkIDs(acceptedCheck, serverCheck, kubeletRunningCheck)
	return p, nil
}
