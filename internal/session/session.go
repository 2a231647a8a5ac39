// Package session is the one walker behind the screens, the line mode and every
// command. It runs the trees, hands fixes their recheck and verification, and
// records what happened.
package session

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/gofrs/flock"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
	"k8s-wizard/internal/redact"
)

// Fixer changes the node, or plays back a recording of that.
type Fixer interface {
	Apply(context.Context, plan.Plan, fixes.Hooks) (fixes.Record, error)
	PlanUndo(ctx context.Context, id string) (plan.Plan, error)
	PlanFinish(ctx context.Context, id string) (plan.Plan, error)
	History() ([]fixes.Record, error)
}

// Config is what a session works on.
type Config struct {
	// NewSource takes a fresh look at the node.
	NewSource func(context.Context) facts.Source
	// Fixer is nil where there is no journal to read.
	Fixer Fixer
	// ReadOnly, if set, says why fixes are shown and not applied.
	ReadOnly msg.Message
	// Recording is set when the facts are not a live node's.
	Recording bool
	Answers   map[string]string
	// Store is nil for a session that is not kept.
	Store  *Store
	Timing Timing
}

// Timing paces the verification of a fix.
type Timing struct {
	// Timeout is how long the fault may take to go.
	Timeout time.Duration
	// StableFor is how long it must then stay gone.
	StableFor time.Duration
	Poll      time.Duration
}

// Session is one operator's work on one node.
type Session struct {
	config Config

	mu      sync.Mutex
	log     Log
	answers map[string]string
	// secrets are the tokens taken out of answers. They are never saved.
	secrets map[string]string
	saveErr error
	key     redact.Key
	// mark is held from an interactive session's first save.
	interactive bool
	mark        *flock.Flock
}

// New starts a session. Nothing is written until something happens.
func New(config Config) *Session {
	s := &Session{
		config: config, log: newLog(config.Recording),
		answers: make(map[string]string), secrets: make(map[string]string),
	}
	for key, value := range config.Answers {
		s.Answer(key, value)
	}
	return s
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Answer takes the operator's answer to a question, for all later walks.
func (s *Session) Answer(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Colour codes between a name and its value would hide the secret from the mask.
	kept, secret := withoutSecret(key, redact.Plain(ansi.Strip(lineEnds.Replace(value))))
	s.answers[key], s.secrets[key] = redact.Secrets(kept), secret
	s.log.Pseudonyms = false // an answer may bring real identities into a redacted bundle's session
	switch key {
	case ids.AnswerError:
		s.log.OperatorInput = s.log.OperatorInput.With(OperatorInput{Pasted: []string{s.answers[key]}})
	case ids.AnswerJoin:
		s.log.OperatorInput.Join = s.answers[key]
	}
}

// Amend changes what the operator has told for the post, and saves it with the session.
func (s *Session) Amend(change func(OperatorInput) OperatorInput) {
	s.mu.Lock()
	defer s.mu.Unlock()
	told := change(s.log.OperatorInput.With(OperatorInput{}))
	for key, text := range told.Fields {
		told.Fields[key] = s.masked(text)
	}
	told.Notes = slices.Clone(told.Notes)
	for i, note := range told.Notes {
		told.Notes[i] = s.masked(note)
	}
	s.log.OperatorInput = told
	s.save()
}

// Answers returns the answers so far, with secrets masked.
func (s *Session) Answers() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.answers)
}

// ReadOnly says why fixes cannot be applied; it is zero when they can.
func (s *Session) ReadOnly() msg.Message { return s.config.ReadOnly }

// Log returns what has happened so far.
func (s *Session) Log() Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// Saved reports whether the session is on disk, and if that failed, why.
func (s *Session) Saved() (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config.Store != nil && len(s.log.Events) > 0 && s.saveErr == nil, s.saveErr
}

// record keeps an event. A full disk loses the saved copy, not the session.
func (s *Session) record(event Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event.At = time.Now().UTC()
	s.log.Events = append(s.log.Events, event)
	s.save()
}

func (s *Session) save() {
	if s.config.Store != nil && len(s.log.Events) > 0 {
		s.saveErr = s.config.Store.save(s.log)
		s.markOpen()
	}
}

// env takes a fresh look and detects the node.
func (s *Session) env(ctx context.Context) diagnosis.Env {
	return s.envOf(s.config.NewSource(s.WithSecrets(ctx)))
}

func (s *Session) envOf(source facts.Source) diagnosis.Env {
	node, err := facts.ThisNode.Ask(source, facts.None{})
	if err != nil {
		// Privileged keeps this from being blamed on the user's rights.
		node = facts.Node{
			Distribution: facts.NoKubernetes, Privileged: true, Gaps: []facts.Problem{*facts.ProblemOf("node", err)},
		}
	}
	return flows.Catalog().Env(source, node, s.Answers())
}
