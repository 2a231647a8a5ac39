package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
)

// stepFlags is what stands beside a step's action in JSON, as in {"swap": {...}, "commits": true}.
type stepFlags struct {
	BeforeUndo *Safeguard `json:"before_undo,omitempty"`
	Commits    bool       `json:"commits,omitempty"`
	Always     bool       `json:"always,omitempty"`
}

// kinds has the type of each kind by its key. It comes from Visitor, so that none can be left out.
var kinds = sync.OnceValue(func() map[string]reflect.Type {
	byKey := map[string]reflect.Type{}
	for method := range reflect.TypeFor[Visitor]().Methods() {
		kind := method.Type.In(0).Elem()
		byKey[newAction(kind).key()] = kind
	}
	return byKey
})

func newAction(kind reflect.Type) Action { return reflect.New(kind).Interface().(Action) }

// MarshalJSON writes the action under its kind's key.
func (s Step) MarshalJSON() ([]byte, error) {
	if s.Action == nil {
		return nil, errors.New("a step has no action")
	}
	action, err := json.Marshal(map[string]Action{s.key(): s.Action})
	if err != nil {
		return nil, err
	}
	flags, err := json.Marshal(stepFlags{s.BeforeUndo, s.Commits, s.Always})
	if err != nil || string(flags) == "{}" {
		return action, err
	}
	return slices.Concat(action[:len(action)-1], []byte(","), flags[1:]), nil
}

// UnmarshalJSON refuses a step of no known kind, which an undo would otherwise pass over.
func (s *Step) UnmarshalJSON(data []byte) error {
	var flags stepFlags
	var members map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, &flags), json.Unmarshal(data, &members)); err != nil {
		return err
	}
	var actions []Action
	for key, member := range members {
		if kind, known := kinds()[key]; known && string(member) != "null" {
			action := newAction(kind)
			if err := json.Unmarshal(member, action); err != nil {
				return err
			}
			actions = append(actions, action)
		}
	}
	if len(actions) != 1 {
		return fmt.Errorf("a step has %d actions of a known kind, and needs one", len(actions))
	}
	*s = Step{Action: actions[0], BeforeUndo: flags.BeforeUndo, Commits: flags.Commits, Always: flags.Always}
	return nil
}
