package facts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"time"

	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

// BundleFormat is the version of the facts file that this build writes.
const BundleFormat = 1

const (
	bundleKind     = "node-wizard-facts"
	maxBundleBytes = 32 << 20
)

// Bundle is a saved set of facts. As a Source it opens no connection.
type Bundle struct {
	Recorded time.Time
	// Answers are what the operator had told the wizard.
	Answers map[string]string
	Facts   map[Key]Answer
	// Pseudonyms is set when its addresses and names are not the real ones.
	Pseudonyms bool
}

type bundleFile struct {
	Kind       string            `json:"kind"`
	Format     int               `json:"format"`
	Recorded   time.Time         `json:"recorded"`
	Pseudonyms bool              `json:"stand_ins,omitempty"`
	Answers    map[string]string `json:"answers,omitempty"`
	Facts      []bundleEntry     `json:"facts"`
}

type bundleEntry struct {
	Kind  string          `json:"kind"`
	Query json.RawMessage `json:"query"`
	Answer
}

// Answer replays a fact.
func (b *Bundle) Answer(key Key) Answer {
	if answer, found := b.Facts[key]; found {
		return answer
	}
	// A tool that has since saved the file may have sorted the query's keys.
	for other, answer := range b.Facts {
		if other.Kind == key.Kind && canonical(other.Query) == canonical(key.Query) {
			return answer
		}
	}
	return Answer{Problem: &Problem{Reason: NotRecorded, Subject: key.Kind}}
}

func canonical(query string) string {
	var value any
	_ = json.Unmarshal([]byte(query), &value) // it was valid when it was read or asked
	sorted, _ := json.Marshal(value)
	return string(sorted)
}

// Encode renders the bundle in a stable order, so that two can be diffed.
func (b *Bundle) Encode() ([]byte, error) {
	file := bundleFile{
		Kind: bundleKind, Format: BundleFormat, Recorded: b.Recorded, Pseudonyms: b.Pseudonyms, Answers: b.Answers,
	}
	for key, answer := range b.Facts {
		file.Facts = append(file.Facts, bundleEntry{Kind: key.Kind, Query: json.RawMessage(key.Query), Answer: answer})
	}
	slices.SortFunc(file.Facts, func(a, b bundleEntry) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), bytes.Compare(a.Query, b.Query))
	})
	encoded, err := json.MarshalIndent(file, "", " ")
	return append(encoded, '\n'), err
}

var bundleOpening = regexp.MustCompile(`^\s*\{\s*"kind":\s*"` + bundleKind + `"`)

// OpensBundle reports whether a file that begins with head was written as a bundle.
func OpensBundle(head []byte) bool {
	text, _ := logs.DecodeText(head)
	return bundleOpening.MatchString(text)
}

// DecodeBundle reads a facts file; name is for error messages.
func DecodeBundle(name string, r io.Reader) (*Bundle, error) {
	content, err := io.ReadAll(io.LimitReader(r, maxBundleBytes+1))
	if err != nil {
		return nil, CannotRead(name, err)
	} else if len(content) > maxBundleBytes {
		return nil, msg.Fail("error.bundle-too-large", "path", name, "most", strconv.Itoa(maxBundleBytes>>20))
	}
	text, _ := logs.DecodeText(content) // PowerShell saves what ssh prints as UTF-16
	var file bundleFile
	switch err = json.Unmarshal([]byte(text), &file); {
	case file.Kind == bundleKind && file.Format > BundleFormat: // whose other fields may not decode
		return nil, msg.Fail("error.newer-format", "path", name)
	case err == nil && (file.Kind != bundleKind || file.Format < 1):
		return nil, msg.Fail("error.not-a-bundle", "path", name)
	}
	bundle := &Bundle{
		Recorded: file.Recorded, Pseudonyms: file.Pseudonyms,
		Answers: file.Answers, Facts: make(map[Key]Answer, len(file.Facts)),
	}
	if err == nil {
		err = bundle.add(file.Facts)
	}
	if err != nil {
		return nil, msg.Fail("error.not-a-bundle", "path", name).With(err.Error())
	}
	return bundle, nil
}

func (b *Bundle) add(entries []bundleEntry) error {
	for i, entry := range entries {
		var query bytes.Buffer
		if json.Compact(&query, entry.Query) != nil || entry.Kind == "" ||
			(entry.Fact == nil) == (entry.Problem == nil) {
			return fmt.Errorf("facts[%d]: want kind, query, and either fact or problem", i)
		}
		b.Facts[Key{Kind: entry.Kind, Query: query.String()}] = entry.Answer
	}
	// Without the node, a replay would say that the machine has no Kubernetes.
	if _, err := ThisNode.Ask(b, None{}); Is(err, NotRecorded) || Is(err, Malformed) {
		return errors.New("facts: " + err.Error())
	}
	return nil
}
