package plan

import (
	"github.com/kballard/go-shellquote"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Reset runs RKE2 or k3s once, as its unit would and with these arguments too.
type Reset struct {
	Unit string   `json:"unit"`
	Args []string `json:"args"`
	// Flag is the empty file by which they refuse a second reset before a normal start. It is removed first.
	Flag string `json:"flag,omitempty"`
}

func (*Reset) key() string            { return "reset" }
func (r *Reset) Visit(v Visitor)      { v.Reset(r) }
func (*Reset) Recovers() bool         { return true }
func (*Reset) Scope() Scope           { return ChangesHost }
func (*Reset) ChangedFiles() []string { return nil }
func (*Reset) inverse(Trace) inverse  { return notUndone }

func (r *Reset) Preview() Preview {
	args := shellquote.Join(r.Args...)
	if r.Flag != "" {
		return Preview{Text: msg.New("step.reset-again", "unit", r.Unit, "args", args, "path", r.Flag)}
	}
	return Preview{Text: msg.New("step.reset", "unit", r.Unit, "args", args)}
}

// OrderVerb is what etcd is told to do.
type OrderVerb string

const (
	Compact      OrderVerb = "compact"
	Defragment   OrderVerb = "defragment"
	DisarmSpace  OrderVerb = "disarm"
	RemoveMember OrderVerb = "remove"
	// AddLearner adds a member without a vote, so that one which never starts costs no quorum.
	AddLearner OrderVerb = "add"
	Promote    OrderVerb = "promote"
)

// Order is a request to one member. Each may be repeated, and none undone.
type Order struct {
	Verb OrderVerb          `json:"verb"`
	Via  facts.EtcdEndpoint `json:"via"`
	// ID names the member to remove, and PeerURL the one to add or promote.
	ID      string `json:"id,omitempty"`
	PeerURL string `json:"peer_url,omitempty"`
}

func (*Order) key() string            { return "order" }
func (o *Order) Visit(v Visitor)      { v.Order(o) }
func (*Order) Recovers() bool         { return true }
func (*Order) Scope() Scope           { return ChangesCluster }
func (*Order) ChangedFiles() []string { return nil }
func (*Order) inverse(Trace) inverse  { return notUndone }

func (o *Order) Preview() Preview {
	switch o.Verb {
	case Compact:
		return Preview{Text: msg.New("step.compact")}
	case Defragment:
		return Preview{Text: msg.New("step.defragment", "url", o.Via.URL)}
	case DisarmSpace:
		return Preview{Text: msg.New("step.disarm")}
	case RemoveMember:
		return Preview{Text: msg.New("step.remove-member", "id", o.ID, "url", o.Via.URL)}
	case AddLearner:
		return Preview{Text: msg.New("step.add-learner", "url", o.PeerURL)}
	case Promote:
		return Preview{Text: msg.New("step.promote")}
	}
	return Preview{}
}
