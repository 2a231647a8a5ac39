package etcdfiles_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/nodetest"
)

func TestAClusterIsKnownByItsSystemNamespaceInEitherEncoding(t *testing.T) {
	_, stored, _ := strings.Cut(nodetest.SystemNamespace("7c1e", time.Hour), "=")
	identity := etcdfiles.IdentityOf([]byte(stored))
	if age := time.Since(identity.Created); identity.ID == "" || age < time.Hour || age > 2*time.Hour {
		t.Fatalf("got %+v", identity)
	}
	asJSON := `{"kind":"Namespace","metadata":{"uid":"7c1e","creationTimestamp":"` + identity.Created.Format(time.RFC3339) + `"}}`
	if got := etcdfiles.IdentityOf([]byte(asJSON)); got != identity {
		t.Errorf("JSON gives %+v, and protobuf %+v", got, identity)
	}
	for _, unreadable := range []string{"", "k8s:enc:aescbc:v1:key1:\x8f", stored[:len(stored)/2]} {
		if got := etcdfiles.IdentityOf([]byte(unreadable)); got != (facts.ClusterIdentity{}) {
			t.Errorf("%q gives %+v", unreadable, got)
		}
	}
}

func TestOnlyTheLastValuesCountForEncryption(t *testing.T) {
	db := nodetest.DatabaseOf("/a=k8s:enc:aescbc:v1:old:x", "/a=k8s:enc:kms:v2:vault:x", "/b=k8s:enc:secretbox:v1:gone:x", "/b=clear")
	contents, err := etcdfiles.ReadDatabase(t.Context(), strings.NewReader(db), int64(len(db)))
	if err != nil || !slices.Equal(contents.EncryptedWith, []string{"kms/vault"}) {
		t.Errorf("got %v, %v", contents.EncryptedWith, err)
	}
}
