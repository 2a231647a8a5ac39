package facts

import (
	"fmt"

	"k8s-wizard/internal/conf"
)

// Setting is an effective value and the place it really comes from.
type Setting struct {
	// Value is empty when it could not be told; Problem then says why.
	Value   string   `json:"value,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
	// Path, Format and Key say where to change it. Path is empty when no file can.
	Path   string      `json:"path,omitempty"`
	Format conf.Format `json:"format,omitempty" compare:"ignore"`
	Key    []string    `json:"key,omitempty" compare:"ignore"`
	// Item names the element that holds it, where Key is a list or a repeated flag.
	Item string `json:"item,omitempty"`
	// Beside is the line of other flags that an absent one would join.
	Beside int `json:"beside,omitempty"`
	// Line is zero when the file is silent and Value is the program's default.
	Line int `json:"line,omitempty"`
	// Written is what the file says now, where the running program has another value.
	Written string `json:"written,omitempty"`
	// EditedSinceStart is set when the running program may not have read this value.
	EditedSinceStart bool `json:"edited_since_start,omitempty"`
	// Overrides is a setting of lower precedence that says otherwise.
	Overrides *Setting `json:"overrides,omitempty" compare:"ignore"`
}

// Place is the file and line, as editors take it.
func (s Setting) Place() string {
	if s.Line == 0 {
		return s.Path
	}
	return fmt.Sprintf("%s:%d", s.Path, s.Line)
}
