package view

import (
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Distribution names the node's distribution and version.
func (v View) Distribution(n facts.Node) string {
	return strings.TrimSpace(v.Say(msg.New("distribution."+string(n.Distribution))) + " " + n.Version)
}

// Roles lists the node's roles, which keep their Kubernetes names.
func Roles(n facts.Node) string {
	return strings.Join(convert(n.Roles, func(role facts.Role) string { return string(role) }), ", ")
}

// Runtime names the runtime that the kubelet uses.
func Runtime(n facts.Node, version string) string {
	return strings.TrimSpace(string(n.Layout.Runtime.Name) + " " + version)
}

// Identity is the node in a few words, most important first.
func (v View) Identity(n facts.Node, runtimeVersion string) []string {
	parts := []string{n.Hostname, v.Distribution(n), Runtime(n, runtimeVersion), n.Arch, Roles(n)}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// Caveats say what limits the wizard on this machine.
func (v View) Caveats(n facts.Node) []Line {
	var lines []Line
	if server := n.RancherServer; server != nil {
		lines = append(lines, v.Line(Plain, msg.New("node.rancher-server", "name", server.Name, "image", server.Image)))
	}
	if n.Privileged {
		for _, gap := range n.Gaps {
			lines = append(lines, v.Line(Caution, msg.New("node.gap", "reason", v.problem(&gap))))
		}
		return lines
	}
	notRoot := v.Line(Caution, msg.New("node.not-root"))
	if n.Distribution == facts.NoKubernetes {
		notRoot = v.Line(Muted, msg.New("node.not-root-no-kubernetes"))
	}
	if lines = append(lines, notRoot); v.Sudo != "" {
		lines = append(lines, Line{Style: Command, Indent: 2, Text: v.Sudo})
	}
	return lines
}

func (v View) problem(p *facts.Problem) string {
	if p.Detail == "" {
		return v.Say(p.Message())
	}
	return v.Say(msg.New("problem.with-detail", "problem", v.Say(p.Message()), "detail", p.Detail))
}

// WithoutKubernetes lists what the wizard can still do on such a machine.
func (v View) WithoutKubernetes() []Line {
	offer := func(text msg.Message, args ...string) []Line {
		return []Line{{Indent: 2, Bullet: "-", Text: v.Say(text)}, {Style: Command, Indent: 6, Text: v.Wizard(args...)}}
	}
	return slices.Concat([]Line{v.Line(Plain, msg.New("node.can-still"))},
		offer(msg.New("node.can-demo"), "demo"),
		offer(msg.New("node.can-read-error"), "explain", "kubelet.log"),
		offer(msg.New("node.can-list-causes"), "causes"))
}
