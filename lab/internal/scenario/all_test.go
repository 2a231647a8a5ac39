package scenario

import (
	"slices"
	"testing"

	"k8s-wizard/lab/internal/image"
)

func names(scenarios []Scenario) (list []string) {
	for _, s := range scenarios {
		list = append(list, s.Name)
	}
	return list
}

func TestNoScenarioExistsTwice(t *testing.T) {
	if sorted := slices.Sorted(slices.Values(names(All))); len(slices.Compact(sorted)) != len(All) {
		t.Errorf("a name is repeated among %v", names(All))
	}
}

func TestEveryScenarioHasItsHosts(t *testing.T) {
	for _, s := range All {
		if s.Peer != nil && s.Peer.Emulated() != s.Node.Emulated() {
			t.Errorf("%s and its peer are on different back ends", s.Name)
		}
		if !s.Node.Emulated() && !slices.ContainsFunc(s.Node.Hosts(), func(h image.Host) bool { return h.Name == s.Host() }) {
			t.Errorf("%s runs on %q, which %s does not have", s.Name, s.Host(), s.Node.Name)
		}
	}
}

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		names, subjects []string
		tags            []Tag
		want            []string
	}{
		"names keep their order":   {names: []string{"not-root", "disk-full"}, want: []string{"not-root", "disk-full"}},
		"a tag narrows a subject":  {subjects: []string{"host"}, tags: []Tag{Native}, want: []string{"disk-full"}},
		"the smoke set":            {tags: []Tag{Smoke}, want: []string{"healthy-kubeadm-1.34", "001-cgroup-driver", "002-webhook-scaled-down", "etcd-wal-corrupt"}},
		"an unknown name":          {names: []string{"disk-full", "dsik-full"}},
		"an unknown subject":       {subjects: []string{"host", "hots"}},
		"an unknown tag":           {tags: []Tag{"smoek"}},
		"tags that nothing shares": {tags: []Tag{Native, Emulated}},
	} {
		chosen, err := Choose(c.names, c.subjects, c.tags)
		if !slices.Equal(names(chosen), c.want) || (err == nil) != (c.want != nil) {
			t.Errorf("%s: got %v, %v", name, names(chosen), err)
		}
	}
}

func TestAFixOutsideRepairIsRefused(t *testing.T) {
	r := &run{}
	if r.wizard([]string{"fix", "swap-enabled", "--yes"}, exitOK); r.err == nil {
		t.Error("it was run")
	}
}
