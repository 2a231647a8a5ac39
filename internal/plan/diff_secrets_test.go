package plan

import (
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
)

func TestADiffMasksWhatAnOldBundleDidNot(t *testing.T) {
	const login = "ETCDCTL_USER=root:planted\n"
	edit := Edit{Before: facts.File{Text: login + "ETCD_NAME=a\n"}, Replace: &Content{Text: login + "ETCD_NAME=b\n"}}
	if diff, err := edit.Diff(); err != nil || !strings.Contains(diff, " ETCDCTL_USER=root:[redacted]\n-ETCD_NAME=a\n+ETCD_NAME=b\n") {
		t.Errorf("the diff is %q (%v)", diff, err)
	}
}
