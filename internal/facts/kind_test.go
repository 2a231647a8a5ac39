package facts

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/redact"
)

func TestANameIsDeclaredOnce(t *testing.T) {
	err := Contain(func() error {
		declare[None, bool](string(ThisNode))
		return nil
	})
	if err == nil || Declared(string(ThisNode)).Fact.Name() != "Node" {
		t.Errorf("a second kind took the name: %v", err)
	}
}

func TestADeadlineIsInTimeouts(t *testing.T) {
	for name, want := range map[string]time.Duration{
		string(FileAt): 10 * time.Second, string(DryRun): 15 * time.Second, string(EtcdStore): time.Minute,
	} {
		if got := Declared(name).Deadline(10 * time.Second); got != want {
			t.Errorf("%s gets %s, want %s", name, got, want)
		}
	}
}

// A misspelt tag would leave a host's name in a shared bundle.
func TestTagsAreKnownAndAgree(t *testing.T) {
	redactTags := []redact.Tag{"", redact.NodeName, redact.HostNames, redact.Keep}
	compareTags := []CompareTag{"", CompareIgnore, CompareNumber, CompareKey, CompareSummary}
	byName := map[string]redact.Tag{}
	for _, field := range allFields() {
		if !slices.Contains(redactTags, field.Redact) || !slices.Contains(compareTags, field.Compare) {
			t.Errorf("%s has an unknown tag: %+v", field.Name, field)
		}
		if other, seen := byName[field.Name]; seen && other != field.Redact {
			t.Errorf("fields called %s are tagged both redact:%q and redact:%q", field.Name, other, field.Redact)
		}
		byName[field.Name] = field.Redact
	}
}

// Released bundles have these fields, so each must stay tagged.
func TestNoFieldLosesItsRedactTag(t *testing.T) {
	for tag, names := range map[redact.Tag]string{
		redact.NodeName:  "hostname node node_name own_name member_name",
		redact.HostNames: "hostnames names control_plane_hosts namesake address via configured remembered exempt",
		redact.Keep:      "distribution roles installer use flaw failed_at hook action handle fit",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := RedactTags()[name]; got != tag {
				t.Errorf("%s is tagged %q, want %q", name, got, tag)
			}
		}
	}
}
