package flows

import (
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

const hostResolvConf = "/etc/resolv.conf"

var resolvConfOption = facts.KubeletOption{Flag: "--resolv-conf", Key: []string{"resolvConf"}, Default: hostResolvConf}

const ResolvConfMissing CauseID = "resolv-conf-missing"

var _ = kubeletSubject.AddCause(Cause{
	ID:         ResolvConfMissing,
	Symptom:    Kubelet,
	Layer:      NetworkLayer,
	Check:      kubeletConfigCheck,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable, CNINotReady},
	Remedies:   []Remedy{{ID: "repoint-resolv-conf", Plan: repointResolvConf}},
	Signatures: resolvConfMissingLines,
	Inspect:    []string{"ls", "-lL", hostResolvConf, "/run/systemd/resolve/resolv.conf"},
	Guide: func(env Env, _ Finding) []Instruction {
		setting, _ := kubeletOption(env, resolvConfOption)
		steps := throughRancher(env, msg.New("guide.provide-resolv-conf", "path", setting.Value))
		if strings.HasPrefix(setting.Value, "/run/systemd/resolve/") {
			steps = append(steps, advise(msg.New("guide.start-resolved"), "systemctl", "enable", "--now", "systemd-resolved"))
		}
		return steps
	},
})

var resolvConfMissingLines = lines{
	proves("resolv-conf-absent", "resolv.conf: no such file or directory").with("sandbox", "Could not open resolv conf file", "dns.go").
		unless("/sandboxes/", "/containers/", "ResolvConfPath", "rewrite resolv.conf"),
	suggests("resolved-file-absent", "open /run/systemd/resolve/resolv.conf: no such file"),
}.until(sandboxStarted)

func checkResolvConf(env Env) (Result, error) {
	setting, err := kubeletOption(env, resolvConfOption)
	file := setting.Value
	madeAtBoot := strings.HasPrefix(file, "/run/")
	// A kubelet in a container shares only these with the host.
	onHost := env.Node.Layout.Kubelet.Container == "" || madeAtBoot || file == hostResolvConf
	if err != nil || file == "" || file == "/dev/null" || !onHost {
		return nothingWrong(err)
	}
	if content, err := facts.FileAt.Ask(env, facts.Location{Path: file}); err != nil || content.SHA256 != "" {
		return nothingWrong(err)
	}
	detail := msg.New("detail.missing", "names", file)
	finding := found(ResolvConfMissing, Likely, optionEvidence(resolvConfOption, setting), Evidence{Text: msg.New("evidence.kubelet-file-absent", "path", file)})
	switch said := kubeletComplaint(env, resolvConfMissingLines); {
	case env.settling() && (madeAtBoot || file == hostResolvConf):
		return nothingWrong(nil)
	case said != nil:
		finding.Confidence, finding.Evidence = Confirmed, append(finding.Evidence, said...)
	case kubeletFailing(env) || !env.Fails(podsCheck):
		return warned(detail, finding), nil
	}
	return failed(detail, finding), nil
}

// usableResolvConf finds a file whose name servers a pod can reach. A loopback one would make CoreDNS ask itself.
func usableResolvConf(env Env) (file string, servers []string, err error) {
	for _, file := range []string{hostResolvConf, "/run/systemd/resolve/resolv.conf", "/run/NetworkManager/no-stub-resolv.conf"} {
		content, err := facts.FileAt.Ask(env, facts.Location{Path: file})
		if err != nil {
			return "", nil, err
		}
		servers := conf.ResolvConf([]byte(content.Text)).Servers
		if len(servers) > 0 && !slices.ContainsFunc(servers, isLocalResolver) {
			return file, servers, nil
		}
	}
	return "", nil, msg.Fail("refuse.no-usable-resolver")
}

func isLocalResolver(server string) bool {
	ip, err := netip.ParseAddr(server)
	return err != nil || ip.IsLoopback() || ip.IsUnspecified()
}

func repointResolvConf(env Env, f Finding) (plan.Plan, error) {
	setting, err := kubeletOption(env, resolvConfOption)
	if err != nil {
		return plan.Plan{}, err
	} else if setting.Path == "" {
		return plan.Plan{}, errDoesNotApply
	}
	file, servers, err := usableResolvConf(env)
	if err != nil {
		return plan.Plan{}, err
	}
	steps, err := setKubeletOption(env, setting, file)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Why:   msg.New("why.repoint-resolv-conf", "path", file, "servers", strings.Join(servers, ", ")),
		Steps: steps, Lasting: overwrittenBy(env, steps), Verify: checkIDs(kubeletConfigCheck),
	}
	// A kubelet that keeps the old path starts no new pod, so even a warning is worth the restart.
	f.Warning = false
	return thenRestartKubelet(env, f, p)
}
