package network

import (
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/flows/inspect"
	"k8s-wizard/internal/flows/repair"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func extendNoProxy(env diagnosis.Env, _ diagnosis.Finding) (plan.Plan, error) {
	captures, _, err := proxyCaptures(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{
		Risk: plan.Safe, UndoRisk: plan.Disruptive, Lasting: msg.New("lasting.no-proxy"),
		Verify: diagnosis.VerifyBy(ids.HTTPProxyCheck, ids.ServerCheck, ids.KubeletRunningCheck),
	}
	var entries []string
	for _, c := range captures {
		exempt := exemptInUnit
		effect := msg.New("effect.service-restarts", "name", c.Name)
		if c.Query.Manifest != "" {
			exempt, effect = exemptInManifest, msg.New("effect.api-restarts")
			p.Risk, p.UndoRisk = plan.Destructive, plan.Destructive
			if callsLostToProxy(env) != nil {
				p.Verify = append(p.Verify, string(ids.WebhookListCheck),
					string(ids.WebhookEgressCheck), string(ids.WebhookAdmissionCheck))
			}
		} else {
			p.Verify = append(p.Verify, string(ids.HeartbeatCheck))
		}
		steps, err := exempt(env, c)
		if err != nil {
			return p, err
		}
		p.Steps, p.Effects, entries = append(p.Steps,
			steps...), append(p.Effects, effect), append(entries, c.Missing...)
	}
	slices.Sort(entries)
	p.Why, p.UndoEffects = msg.New("why.extend-no-proxy",
		"entries", strings.Join(slices.Compact(entries), ", ")), p.Effects
	return p, nil
}

// exemptInUnit extends NO_PROXY where it is set, or else sets it beside the proxy.
func exemptInUnit(env diagnosis.Env, c inspect.ProxyCapture) ([]plan.Step, error) {
	exempt, at := c.Proxy.Exempt, c.Proxy.Exempt
	if exempt.EditedSinceStart && inspect.SentToProxy(c.Proxy.URL.Value, exempt.Written, c.Missing) == nil {
		return repair.Restart(c.Query.Service), nil
	}
	// A value that no file holds comes from systemd's own environment, and a new one would hide it.
	if at.Path == "" && exempt.Value == "" {
		at = c.Proxy.URL
	}
	if at.Path == "" {
		return nil, diagnosis.ErrDoesNotApply
	}
	edit, err := repair.ChangeFile(env, at.Path, conf.Change{
		Op: conf.AddPart, Format: at.Format, Key: exempt.Key, Value: strings.Join(c.Missing, ","),
	})
	return append([]plan.Step{edit}, repair.Restart(c.Query.Service)...), err
}

// exemptInManifest needs no restart: the kubelet replaces a pod whose manifest changes.
func exemptInManifest(env diagnosis.Env, c inspect.ProxyCapture) ([]plan.Step, error) {
	exempt := c.Proxy.Exempt
	text, err := repair.WholeText(env, c.Query.Manifest)
	if err != nil {
		return nil, err
	}
	lines := strings.SplitAfter(text, "\n")
	// In a flow mapping, a comma would end an unquoted value.
	if exempt.Value == "" || exempt.Line > len(lines) || strings.Count(lines[exempt.Line-1], exempt.Value) != 1 ||
		strings.ContainsAny(lines[exempt.Line-1], "{}") {
		return nil, diagnosis.ErrDoesNotApply
	}
	lines[exempt.Line-1] = strings.Replace(lines[exempt.Line-1],
		exempt.Value, exempt.Value+","+strings.Join(c.Missing, ","), 1)
	edit, err := repair.EditFile(env, plan.Edit{
		File: facts.Location{Path: c.Query.Manifest}, Replace: &plan.Content{Text: strings.Join(lines, "")},
	})
	return []plan.Step{edit}, err
}
