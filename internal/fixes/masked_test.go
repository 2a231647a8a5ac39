package fixes

import (
	"strings"
	"testing"

	"k8s-wizard/internal/msg"
)

func TestAFailuresDetailLosesItsSecrets(t *testing.T) {
	const output = "Mar 09 02:00:00 n1 k3s[7]: --token\nMar 09 02:00:00 n1 k3s[7]: planted\nvia http://OFFICE\\li:planted@proxy.test:3128"
	if got := masked(msg.Fail("refuse.cannot-edit", "path", "/a").With(output)).Detail; got != strings.ReplaceAll(output, "planted", "[redacted]") {
		t.Errorf("got %q", got)
	}
}
