package flows

import "sync"

// BuiltIn is the wizard's own catalogue.
var BuiltIn = sync.OnceValue(func() *Catalog {
	catalog, err := NewCatalog(BuiltInDefinition())
	if err != nil {
		panic(err) // every test that diagnoses anything would have shown it
	}
	return catalog
})

// BuiltInDefinition is what that is made from.
func BuiltInDefinition() Definition {
	return Definition{
		Flows: []Flow{joinFlow, kubeletFlow, webhookFlow, etcdFlow},
		Subjects: []*Subject{
			hostSubject, runtimeSubject, kubeletSubject, networkSubject, controlplaneSubject, certsSubject,
			joinSubject, etcdSubject, webhookSubject, rancherSubject, pastedSubject,
		},
		Guard:   rules(),
		Markers: liveMarkers,
		Writers: byNode,
	}
}
