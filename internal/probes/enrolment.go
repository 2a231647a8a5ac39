package probes

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.Enrolment, (*Run).enrolment) }

// joinConfig is the configuration of this node's RKE2 or k3s, with the places its values come from.
type joinConfig struct {
	*supervisorConfig
	node facts.Node
	// written are its arguments as the unit spells them, short flags included.
	written []conf.Word
}

func (run *Run) joinConfig(ctx context.Context) (joinConfig, error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return joinConfig{}, err
	}
	s, supervised := supervisorOf(n)
	if !supervised {
		return joinConfig{}, &facts.Problem{Reason: facts.Unsupported, Subject: string(n.Distribution)}
	}
	unit, err := run.unit(ctx, s.unit)
	if err != nil {
		return joinConfig{}, err
	}
	c := run.unitCommand(unit)
	config := joinConfig{supervisorConfig: run.supervisorConfig(s, c), node: n, written: c.configured}
	if config.problem != nil {
		return config, config.problem
	}
	return config, nil
}

func (c joinConfig) dataDir() string { return supervisorDataDir(c.node) }

// setting is an option's value and the place that decides it. Path is empty if there is none.
func (c joinConfig) setting(key, short, variable string) facts.Setting {
	for _, flag := range []string{"--" + key, short} {
		if setting, given := flagSetting(c.written, flag); given {
			return setting
		}
	}
	for _, file := range slices.Backward(c.files) {
		format := yamlOrJSON(file.Content)
		if value, found, _ := conf.Lookup(format, file.Content, key); found && value.Text != "" {
			return facts.Setting{
				Value: value.Text, Path: file.Path, Line: value.Line, Format: format, Key: []string{key},
			}
		}
	}
	return c.environment[c.prefix+variable]
}

// configuredToken has no Format when it is the whole of a file.
func (run *Run) configuredToken(c joinConfig) (facts.Setting, error) {
	token := c.setting("token", "-t", "TOKEN")
	file := c.value("token-file")
	if file == "" {
		return token, nil
	}
	content, err := run.Host.ReadFile(file)
	if err != nil {
		return token, facts.ProblemOf(file, err)
	}
	return facts.Setting{Value: strings.TrimSpace(string(content)), Path: file}, nil
}

func (run *Run) enrolment(ctx context.Context, _ facts.None) (facts.JoinSettings, error) {
	c, err := run.joinConfig(ctx)
	if err != nil {
		return facts.JoinSettings{}, err
	}
	token, _ := run.configuredToken(c) // the trial reports a file that it cannot read
	token.Value = ""
	settings := facts.JoinSettings{
		DataDir: c.dataDir(), Server: c.setting("server", "-s", "URL"), TokenPlace: token,
		AsServer: c.node.Has(facts.ControlPlaneRole) || c.node.Has(facts.EtcdRole),
		Joined:   run.Host.Exists(c.node.Layout.Kubeconfig),
	}
	if server, err := url.Parse(settings.Server.Value); err == nil {
		config := httpproxy.Config{
			HTTPSProxy: c.environment.either("HTTPS_PROXY").Value, NoProxy: c.environment.either("NO_PROXY").Value,
		}
		proxy, _ := config.ProxyFunc()(server)
		settings.Proxied = proxy != nil
	}
	return settings, nil
}
