// Package joincmd reads the command with which an operator tried to join a node,
// as people paste it. It runs nothing and expands nothing.
package joincmd

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Command is a join command without its token.
type Command struct {
	Installer facts.Installer
	// URL is the server's, without any login.
	URL string
	// Pins are the hashes that the server's CA must have.
	Pins     []string
	NodeName string
	// AsServer is set for a k3s or RKE2 server, whose token is not an agent's.
	AsServer bool
	// Proxied is set when the command names an HTTP proxy, so its route may not be the direct one.
	Proxied bool
	// StrictVerify is "true" or "false" where the command overrides Rancher's agent-tls-mode.
	StrictVerify string
}

// strictVariables override agent-tls-mode. The system agent's script sets STRICT_VERIFY itself.
var strictVariables = map[facts.Installer]string{
	facts.RancherAgent: "STRICT_VERIFY", facts.SystemAgent: "CATTLE_AGENT_STRICT_VERIFY",
}

var (
	hostAndPort = regexp.MustCompile(`^(?:https://)?(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+):\d{1,5}/?$`)
	plainHost   = regexp.MustCompile(`^[0-9A-Za-z:][\w.:-]*$`)
	// A host is often called k3s-1 or rke2-1, and that says nothing.
	namesRKE2 = regexp.MustCompile(`RKE2_|get\.rke2\.io|/rke2/|(?:^|/)rke2(?:-(?:agent|server)(?:\.service)?)?$`)
	namesK3s  = regexp.MustCompile(`K3S_|get\.k3s\.io|/k3s/|(?:^|/)k3s$`)
)

// Parse finds the last join command in text. Its errors never quote the text, which holds a secret.
func Parse(text string) (command Command, token string, err error) {
	lines := commandLines(text)
	// k3s and RKE2 take their settings from several lines: exports, or a configuration file.
	whole := slices.Concat(lines...)
	err = msg.Fail("error.join-unknown")
	for _, line := range slices.Backward(lines) {
		c, token, recognised := read(line, whole)
		if !recognised {
			continue
		}
		if c.URL, err = serverURL(c.URL); err == nil {
			c.Proxied = whole.value("HTTPS_PROXY", "https_proxy") != ""
			return c, token, nil
		}
	}
	return Command{}, "", err
}

func read(line, whole words) (c Command, token string, recognised bool) {
	if rest, found := line.after("kubeadm"); found && slices.Contains(rest, "join") {
		c, token = kubeadm(rest)
	} else if rest, found := line.after("rancher/rancher-agent"); found {
		c, token = rancher(facts.RancherAgent, rest, line)
	} else if rest, found := line.after("system-agent-install.sh"); found {
		c, token = rancher(facts.SystemAgent, rest, line)
	} else if slices.ContainsFunc(line, namesRKE2.MatchString) {
		c, token = supervised(facts.RKE2Join, whole)
	} else if slices.ContainsFunc(line, namesK3s.MatchString) {
		c, token = supervised(facts.K3sJoin, whole)
	}
	return c, token, c.Installer != ""
}

func kubeadm(args words) (Command, string) {
	c := Command{Installer: facts.KubeadmJoin, NodeName: args.value("--node-name")}
	if i := slices.IndexFunc(args, hostAndPort.MatchString); i >= 0 {
		c.URL = "https://" + strings.TrimPrefix(args[i], "https://")
	}
	for _, list := range args.values("--discovery-token-ca-cert-hash") {
		c.Pins = append(c.Pins, strings.Split(strings.ToLower(list), ",")...)
	}
	return c, args.value("--discovery-token", "--token")
}

func rancher(installer facts.Installer, args, line words) (Command, string) {
	c := Command{
		Installer: installer,
		URL:       cmp.Or(args.value("--server"), shortServer(args), line.value("CATTLE_SERVER")),
		NodeName:  cmp.Or(args.value("--node-name", "-n"), line.value("CATTLE_NODE_NAME")),
	}
	if pin := cmp.Or(args.value("--ca-checksum", "-c"), line.value("CATTLE_CA_CHECKSUM")); pin != "" {
		c.Pins = []string{strings.ToLower(pin)}
	}
	if strict := line.value(strictVariables[installer]); strict != "" {
		c.StrictVerify = strconv.FormatBool(strings.EqualFold(strict, "true"))
	}
	return c, cmp.Or(args.value("--token", "-t"), line.value("CATTLE_TOKEN"))
}

func supervised(installer facts.Installer, all words) (Command, string) {
	prefix := strings.ToUpper(string(installer)) + "_"
	c := Command{
		Installer: installer,
		URL:       cmp.Or(all.value("--server"), shortServer(all), all.value("server:", prefix+"URL")),
		NodeName:  all.value("--node-name", "node-name:", prefix+"NODE_NAME"),
		AsServer: slices.Contains(all, "server") ||
			all.value("INSTALL_RKE2_TYPE") == "server" || all.mentions("rke2-server"),
	}
	// Before the role, -t would be ssh's or sudo's.
	role := slices.IndexFunc(all, func(word string) bool { return word == "agent" || word == "server" })
	short := ""
	if role >= 0 {
		short = all[role:].value("-t")
	}
	return c, cmp.Or(all.value("--token"), short, all.value("token:", prefix+"TOKEN"))
}

// shortServer tells the server's -s from the one of sh and curl.
func shortServer(args words) string {
	for _, value := range args.values("-s") {
		if strings.Contains(value, "://") && !strings.Contains(value, "//get.") && !strings.Contains(value, ".sh") {
			return value
		}
	}
	return ""
}

func serverURL(given string) (string, error) {
	if given == "" {
		return "", msg.Fail("error.join-no-server")
	}
	server, err := url.Parse(given)
	if err != nil || server.Scheme == "" || !plainHost.MatchString(server.Hostname()) {
		return "", msg.Fail("error.join-bad-server")
	}
	return server.Scheme + "://" + server.Host, nil
}

// String is the shortest command that parses to c. It is what sessions and bundles keep.
func (c Command) String() string {
	var args []string
	if c.Proxied {
		args = append(args, "HTTPS_PROXY=set")
	}
	if c.StrictVerify != "" {
		args = append(args, strictVariables[c.Installer]+"="+c.StrictVerify)
	}
	pinFlag := "--ca-checksum"
	switch {
	case c.Installer == facts.KubeadmJoin:
		args, pinFlag = append(args, "kubeadm", "join",
			strings.TrimPrefix(c.URL, "https://")), "--discovery-token-ca-cert-hash"
	case c.Installer == facts.RancherAgent:
		args = append(args, "docker", "run", "rancher/rancher-agent", "--server", c.URL)
	case c.Installer == facts.SystemAgent:
		args = append(args, "system-agent-install.sh", "--server", c.URL)
	case c.AsServer:
		args = append(args, string(c.Installer), "server", "--server", c.URL)
	default:
		args = append(args, string(c.Installer), "agent", "--server", c.URL)
	}
	for _, pin := range c.Pins {
		args = append(args, pinFlag, pin)
	}
	if c.NodeName != "" {
		args = append(args, "--node-name", c.NodeName)
	}
	return shellquote.Join(args...)
}
