package session_test

import (
	"reflect"
	"testing"

	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
)

func TestTheSetupIsTheSameWhicheverSymptomWasChosen(t *testing.T) {
	n := nodetest.WrongConfd(t)
	n.Docker.Add(nodetest.Container{
		Name: "agent", Image: "rancher/rancher-agent:v2.6.5", Args: []string{"--server", "https://rancher.test", "--worker"},
	})
	n.Write("/etc/cni/net.d/10-canal.conflist", "{}")
	want := session.Setup{
		Downstream: true, Custom: true, RancherVersion: "v2.6.5", Servers: []string{n.Loopback}, Network: "10-canal.conflist",
	}
	for _, symptom := range flows.Catalog().Symptoms() {
		s := n.Session(nil)
		if _, err := s.Walk(t.Context(), symptom, func(session.Progress) {}); err != nil {
			t.Fatal(err)
		}
		if got := s.Log().Setup; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", symptom, got)
		}
	}
}
