package flows_test

import (
	"testing"
	"time"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
)

// copiedLongBefore dates the directory ahead, since no test can set a file's ctime back.
func copiedLongBefore(n *nodetest.Node) { n.Age("/etc/kubernetes/manifests", -90*24*time.Hour) }

func TestACopyOfTheManifestIsTrustedOnlyIfItIsTheOneThatLastRan(t *testing.T) {
	t.Parallel()
	const config = "/etc/kubernetes/enc/enc.yaml"
	encrypted := writes(config, "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\n")
	copyEncrypts := func(n *nodetest.Node) { n.Append(parkedManifest, "    - --encryption-provider-config="+config) }
	for name, c := range map[string]struct {
		changes []func(*nodetest.Node)
		want    string
	}{
		"moved out":                          {nil, "restore-api-manifest"},
		"moved out, and encrypts":            {[]func(*nodetest.Node){encrypted, copyEncrypts}, "restore-api-manifest"},
		"an old backup":                      {[]func(*nodetest.Node){copiedLongBefore}, "last resort effect.copy-is-old"},
		"an old backup that encrypts":        {[]func(*nodetest.Node){encrypted, copyEncrypts, copiedLongBefore}, "last resort effect.copy-is-old"},
		"saved just before encryption began": {[]func(*nodetest.Node){encrypted}, "last resort effect.copy-does-not-encrypt"},
		"saved long before it":               {[]func(*nodetest.Node){encrypted, copiedLongBefore}, "refuse.copy-predates-encryption"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := changed(with(nodetest.KubeadmControlPlane, manifestParked), c.changes...)(t)
			options := finding(t, n.Diagnose(flows.Join, ""), flows.ControlPlaneDown).Options
			if len(options) != 1 {
				t.Fatalf("it offers %+v", options)
			}
			got := options[0].Remedy
			if options[0].Err != nil {
				got = refusal(options[0].Err)
			} else if options[0].LastResort {
				got = "last resort " + options[0].Plan.Effects[0].ID
			}
			if got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
