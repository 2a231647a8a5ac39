package plan

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Run runs a program on the host. With none of Undo, Keep, Rereads and Evidence
// it cannot be undone, and its preview says so.
type Run struct {
	Args []string `json:"args"`
	// Undo reverses it, and needs Done.
	Undo []string `json:"undo,omitempty"`
	// Done tells whether its effect is in place. If it already is, the step is skipped.
	Done *Sign `json:"done,omitempty"`
	// Keep names files, or directories of small files, that are backed up first and restored by the undo.
	Keep []string `json:"keep,omitempty"`
	// Rereads is set when it only makes a program pick up its files, so the undo runs it again.
	Rereads bool `json:"rereads,omitempty"`
	// Evidence is set when it changes nothing, and its output is saved beside the journal.
	Evidence bool `json:"evidence,omitempty"`
	// Restarts is a service that it may restart, so that etcd can be guarded.
	Restarts facts.Service `json:"restarts,omitzero"`
}

func (*Run) key() string              { return "run" }
func (r *Run) Visit(v Visitor)        { v.Run(r) }
func (*Run) Recovers() bool           { return false }
func (r *Run) ChangedFiles() []string { return r.Keep }

func (r *Run) Scope() Scope {
	if r.Evidence {
		return ReadsOnly
	}
	return ChangesHost
}

func (r *Run) Preview() Preview {
	preview := Preview{Command: r.Args}
	switch {
	case r.Evidence:
		preview.UndoNote = msg.New("step.saves-output")
	case r.Keep != nil:
		preview.UndoNote = msg.New("step.keeps", "paths", strings.Join(r.Keep, ", "))
	case r.Undo != nil:
		preview.UndoNote = msg.New("step.undone-by", "command", shellquote.Join(r.Undo...))
	}
	return preview
}

func (r *Run) inverse(trace Trace) inverse {
	undo := inverse{repeat: r.Rereads, final: r.Undo == nil && r.Keep == nil && !r.Rereads && !r.Evidence}
	switch {
	case r.Keep != nil:
		undo.action = &Restore{Files: trace.Kept}
	case r.Undo != nil && r.Done != nil:
		gone := *r.Done
		gone.Not = !gone.Not
		undo.action = &Run{Args: r.Undo, Undo: r.Args, Done: &gone, Restarts: r.Restarts}
	}
	return undo
}

// Sign is a look at the host that changes nothing: Args succeeds, or else File exists.
type Sign struct {
	Args []string `json:"args,omitempty"`
	File string   `json:"file,omitempty"`
	// Words, if set, must also stand in the output or the file, between white space.
	Words string `json:"words,omitempty"`
	// Until, if set, has Words fill a whole line, or a line up to this word.
	Until string `json:"until,omitempty"`
	// Not turns the answer round.
	Not bool `json:"not,omitempty"`
}

// In reports whether text holds the sign's words.
func (s Sign) In(text string) bool {
	spaced := func(text string) string { return " " + strings.Join(strings.Fields(text), " ") + " " }
	if s.Until == "" {
		return s.Words == "" || strings.Contains(spaced(text), spaced(s.Words))
	}
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		return strings.HasPrefix(spaced(line+" "+s.Until), spaced(s.Words+" "+s.Until))
	})
}

// forbidden lists the arguments that no fix gives a program; with none, the program itself.
var forbidden = map[string][]string{
	"sh": nil, "bash": nil, "dash": nil, "env": nil, "rm": nil, "setenforce": nil,
	// Services are reached through Control, where the guard sees them.
	"systemctl": nil, "service": nil,
	"firewall-cmd": {"--reload", "--complete-reload"},
	"ufw":          {"enable", "reload", "reset"},
	"iptables":     {"-F", "--flush"},
	"ip6tables":    {"-F", "--flush"},
	"nft":          {"flush"},
	"kubeadm":      {"reset"},
	"docker":       {"prune", "rmi", "start", "stop", "restart"},
	"crictl":       {"rmi"},
}

// Check refuses a step that breaks the rules of every fix.
func (r Run) Check() error {
	switch {
	case len(r.Args) == 0:
		return errors.New("the step has no command")
	case r.Undo != nil && r.Done == nil:
		return fmt.Errorf("nothing would tell whether %s has run", r.Args[0])
	case r.Undo != nil && r.Keep != nil:
		return fmt.Errorf("%s has two ways to be undone", r.Args[0])
	}
	commands := [][]string{r.Args, r.Undo}
	if r.Done != nil {
		commands = append(commands, r.Done.Args)
	}
	for _, args := range commands {
		if len(args) == 0 {
			continue
		}
		words, listed := forbidden[path.Base(args[0])]
		isForbidden := func(arg string) bool { return slices.Contains(words, arg) }
		if listed && (words == nil || slices.ContainsFunc(args[1:], isForbidden)) {
			return fmt.Errorf("no fix runs %s", strings.Join(args, " "))
		}
	}
	return nil
}
