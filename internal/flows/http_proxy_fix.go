package flows

import (
	"slices"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

func extendNoProxy(env Env, _ Finding) (plan.Plan, error) {
	captures, _, err := proxyCaptures(env)
	if err != nil {
		return plan.Plan{}, err
	}
	p := plan.Plan{Risk: plan.Safe, UndoRisk: plan.Disruptive, Lasting: msg.New("lasting.no-proxy"), Verify: checkIDs(httpProxyCheck, serverCheck, kubeletRunningCheck)}
	var entries []string
	for _, c := range captures {
		exempt := exemptInUnit
		effect := msg.New("effect.service-restarts", "name", c.name)
		if c.query.Manifest != "" {
			exempt, effect = exemptInManifest, msg.New("effect.api-restarts")
			p.Risk, p.UndoRisk = plan.Destructive, plan.Destructive
			if callsLostToProxy(env) != nil {
				p.Verify = append(p.Verify, string(webhookListCheck), string(egressCheck), string(admissionCheck))
			}
		} else {
			p.Verify = append(p.Verify, string(heartbeatCheck))
		}
		steps, err := exempt(env, c)
		if err != nil {
			return p, err
		}
		p.Steps, p.Effects, entries = append(p.Steps, steps...), append(p.Effects, effect), append(entries, c.missing...)
	}
	slices.Sort(entries)
	p.Why, p.UndoEffects = msg.New("why.extend-no-proxy", "entries", strings.Join(slices.Compact(entries), ", ")), p.Effects
	return p, nil
}

// exemptInUnit extends NO_PROXY where it is set, or else sets it beside the proxy.
func exemptInUnit(env Env, c proxyCapture) ([]plan.Step, error) {
	exempt, at := c.proxy.Exempt, c.proxy.Exempt
	if exempt.EditedSinceStart && sentToProxy(c.proxy.URL.Value, exempt.Written, c.missing) == nil {
		return restart(c.query.Service), nil
	}
	// A value that no file holds comes from systemd's own environment, and a new one would hide it.
	if at.Path == "" && exempt.Value == "" {
		at = c.proxy.URL
	}
	if at.Path == "" {
		return nil, errDoesNotApply
	}
	edit, err := changeFile(env, at.Path, conf.Change{Op: conf.AddPart, Format: at.Format, Key: exempt.Key, Value: strings.Join(c.missing, ",")})
	return append([]plan.Step{edit}, restart(c.query.Service)...), err
}

// exemptInManifest needs no restart: the kubelet replaces a pod whose manifest changes.
func exemptInManifest(env Env, c proxyCapture) ([]plan.Step, error) {
	exempt := c.proxy.Exempt
	text, err := wholeText(env, c.query.Manifest)
	if err != nil {
		return nil, err
	}
	lines := strings.SplitAfter(text, "\n")
	// In a flow mapping, a comma would end an unquoted value.
	if exempt.Value == "" || exempt.Line > len(lines) || strings.Count(lines[exempt.Line-1], exempt.Value) != 1 || strings.ContainsAny(lines[exempt.Line-1], "{}") {
		return nil, errDoesNotApply
	}
	lines[exempt.Line-1] = strings.Replace(lines[exempt.Line-1], exempt.Value, exempt.Value+","+strings.Join(c.missing, ","), 1)
	edit, err := editFile(env, plan.Edit{File: facts.Location{Path: c.query.Manifest}, Replace: &plan.Content{Text: strings.Join(lines, "")}})
	return []plan.Step{edit}, err
}
