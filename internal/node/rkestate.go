package node

import (
	"context"
	"encoding/json"
	"errors"

	"k8s-wizard/internal/facts"
)

const clusterStateName = "full-cluster-state"

// rkeAdminKubeconfig reads the administrator's kubeconfig, which RKE1 keeps on
// no disk. Newer releases store the state in a Secret, older ones in a ConfigMap.
func rkeAdminKubeconfig(ctx context.Context, api *API) ([]byte, error) {
	const namespace = "/api/v1/namespaces/kube-system/"
	secret, err := Fetch[struct{ Data map[string][]byte }](ctx, api, namespace+"secrets/"+clusterStateName, nil)
	stored := secret.Data[clusterStateName]
	if _, refused := errors.AsType[*Refusal](err); refused {
		var configMap struct{ Data map[string]string }
		configMap, err = Fetch[struct{ Data map[string]string }](ctx,
			api, namespace+"configmaps/"+clusterStateName, nil)
		stored = []byte(configMap.Data[clusterStateName])
	}
	if err != nil {
		// Flattened, so that a missing state is not taken for the caller's object missing.
		return nil, facts.ProblemOf(clusterStateName, err)
	}
	var state struct {
		CurrentState struct {
			CertificatesBundle map[string]struct{ Config string }
		}
	}
	if err := json.Unmarshal(stored, &state); err != nil {
		return nil, facts.Because(facts.Malformed, clusterStateName, err)
	}
	return []byte(state.CurrentState.CertificatesBundle["kube-admin"].Config), nil
}
