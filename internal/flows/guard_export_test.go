package flows

import (
	"slices"

	"k8s-wizard/internal/plan"
)

// OfferedWithout lists the plans that would be offered with no further question if that rule were taken out
// of the guard: every remedy for what etcd's checks find, and those of the other plans that pass.
func OfferedWithout(name string, env Env, others []plan.Plan) (offered []plan.Plan) {
	left := slices.DeleteFunc(rules(), func(r rule) bool { return r.name == name })
	for _, check := range []*Check{etcdDataCheck, etcdProcessCheck, etcdQuorumCheck, etcdFilesCheck, etcdIdentityCheck} {
		for _, finding := range check.Run(env).findings {
			for _, option := range optionsUnder(left, env, finding) {
				if option.Err == nil {
					offered = append(offered, option.Plan)
				}
			}
		}
	}
	for _, p := range others {
		if guarded, err := guardWith(left, env, p); err == nil {
			offered = append(offered, guarded)
		}
	}
	return offered
}
