package flows

import (
	"cmp"
	"slices"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// hop is one stage of the API server's call.
type hop struct {
	id    string
	judge judge
}

func hops() []hop {
	return []hop{{"egress", judgeEgress}, {"service", judgeService}, {"endpoints", judgeEndpoints}, {"network", judgeNetwork}, {"pod", judgePods}, {"tls", judgeTLS}}
}

func (b backend) hopFindings(env Env) []Finding {
	return worstOf(together(hops(), func(h hop) Result { return h.judge.run(env, b) })).Findings
}

// The stations that a path has besides its hops.
const firstStation, lastStation = "api-server", "call"

// StationIDs lists every station, in order.
func StationIDs() []string {
	ids := []string{firstStation}
	for _, h := range hops() {
		ids = append(ids, h.id)
	}
	return append(ids, lastStation)
}

func (b backend) origin(env Env) msg.Message {
	switch route, _ := b.dialling(env); {
	case !route.Local:
		return msg.New("detail.api-elsewhere")
	case b.byURL():
		return msg.New("detail.dials-url")
	case route.ByEndpoint:
		return msg.New("detail.dials-pod")
	}
	return msg.New("detail.dials-service")
}

func (b backend) path(env Env) []Station {
	b.hooks = b.all
	all := append(hops(), hop{lastStation, judgeAdmission})
	results := together(all, func(h hop) Result {
		if result := h.judge.run(env, b); h.id != "pod" || result.Status != OK {
			return result
		}
		return worstOf([]Result{h.judge.run(env, b), judge(judgeStability).run(env, b)})
	})
	path, broken := []Station{{ID: firstStation, Status: OK, Detail: b.origin(env)}}, false
	for i, result := range results {
		station := Station{ID: all[i].id, Status: result.Status, Detail: result.Detail}
		switch {
		case station.ID == lastStation && broken:
			station.Status, station.Detail = NotApplicable, msg.Message{}
		case result.Warned:
			station.Status = Failed
		case result.Problem != nil:
			station.Detail = result.Problem.Message()
		}
		if station.Status != NotApplicable || broken {
			path = append(path, station)
		}
		broken = broken || station.Status == Failed
	}
	return path
}

// callees lists all that the API server calls: what blocks requests first, then what is broken, unknown and well.
func callees(env Env) []Callee {
	list := together(allBackends(env), func(b backend) Callee {
		c := Callee{Target: b.target(), Status: OK, Path: b.path(env), Webhooks: b.all}
		for _, station := range c.Path {
			if station.Status == Failed || station.Status == CouldNotCheck && station.ID != lastStation && c.Status != Failed {
				c.Status = station.Status
			}
		}
		if slices.ContainsFunc(b.all, func(h facts.Webhook) bool { return h.Unavailable != "" }) {
			c.Status = Failed
		}
		return c
	})
	rank := func(c Callee) int {
		if c.Status == Failed && c.FailsOpen() {
			return 1
		}
		return map[Status]int{CouldNotCheck: 2, OK: 3}[c.Status]
	}
	slices.SortStableFunc(list, func(a, b Callee) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Target, b.Target)) })
	return list
}

func pathOf(env Env, f Finding) []Station {
	if b := backendOf(f); b != nil {
		return b.path(env)
	}
	return nil
}
