package probes

import (
	"context"
	"fmt"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"go.yaml.in/yaml/v3"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

func init() { register(facts.ProxySettings, (*Run).proxySettings) }

func variablesOf(entries []string) variables {
	all := make(variables)
	for _, entry := range entries {
		if name, value, found := strings.Cut(entry, "="); found {
			all[name] = facts.Setting{Value: value}
		}
	}
	return all
}

// either picks as Go does: upper case first, unless it is empty.
func (v variables) either(name string) facts.Setting {
	lower := strings.ToLower(name)
	if _, set := v[name]; v[name].Value == "" && (v[lower].Value != "" || !set && v[lower].Path != "") {
		name = lower
	}
	setting := v[name]
	setting.Key = []string{name}
	return setting
}

func (v variables) proxy() facts.Proxy {
	proxy := facts.Proxy{URL: v.either("HTTPS_PROXY"), Exempt: v.either("NO_PROXY")}
	// A password need not be escaped well enough for the URL to parse.
	if at := strings.LastIndex(proxy.URL.Value, "@"); at >= 0 {
		proxy.URL.Value = proxy.URL.Value[at+1:]
	}
	return proxy
}

func (run *Run) proxySettings(ctx context.Context, query facts.ProxyQuery) (facts.Proxy, error) {
	switch {
	case query.Manifest != "":
		return run.manifestProxy(query.Manifest)
	case query.Service.Container != "":
		return run.containerProxy(ctx, query.Service.Container)
	}
	return run.unitProxy(ctx, query.Service.Unit)
}

func (run *Run) containerProxy(ctx context.Context, name string) (facts.Proxy, error) {
	docker, err := run.Host.Docker(ctx)
	if err != nil {
		return facts.Proxy{}, err
	}
	defer docker.Close()
	details, err := docker.ContainerInspect(ctx, name)
	if err != nil && !cerrdefs.IsNotFound(err) {
		return facts.Proxy{}, facts.ProblemOf("Docker", err)
	}
	if details.Config == nil {
		return facts.Proxy{}, nil
	}
	return variablesOf(details.Config.Env).proxy(), nil
}

func (run *Run) manifestProxy(file string) (facts.Proxy, error) {
	content, err := run.Host.ReadFile(file)
	if err != nil {
		return facts.Proxy{}, facts.ProblemOf(file, err)
	}
	var pod struct {
		Spec struct {
			Containers []struct {
				Env []struct {
					Name  string
					Value yaml.Node
				}
			}
		}
	}
	if err := yaml.Unmarshal(content, &pod); err != nil {
		return facts.Proxy{}, facts.Because(facts.Malformed, file, err)
	}
	all := make(variables)
	for _, container := range pod.Spec.Containers[:min(1, len(pod.Spec.Containers))] {
		for _, variable := range container.Env {
			all[variable.Name] = facts.Setting{
				Value: variable.Value.Value, Path: file, Line: variable.Value.Line, Format: conf.YAML,
			}
		}
	}
	return all.proxy(), nil
}

// unitProxy takes the values from the running process, and their places from the unit's files.
func (run *Run) unitProxy(ctx context.Context, name string) (facts.Proxy, error) {
	unit, err := run.unit(ctx, name)
	if err != nil {
		return facts.Proxy{}, err
	}
	configured, err := run.unitVariables(unit)
	if err != nil {
		return facts.Proxy{}, facts.ProblemOf(name, err)
	}
	proxy := configured.proxy()
	environ, _ := run.Host.ReadFile(fmt.Sprintf("/proc/%d/environ", unit.PID))
	// systemd always sets PATH. Without it, the process has overwritten this memory with its title.
	if running := variablesOf(strings.Split(string(environ), "\x00")); running["PATH"].Value != "" {
		now := running.proxy()
		proxy = facts.Proxy{URL: runningWith(proxy.URL, now.URL), Exempt: runningWith(proxy.Exempt, now.Exempt)}
	}
	return proxy, nil
}

func runningWith(configured, now facts.Setting) facts.Setting {
	if configured.Value != now.Value {
		configured.Written, configured.Value = configured.Value, now.Value
		configured.EditedSinceStart = configured.Path != ""
	}
	return configured
}
