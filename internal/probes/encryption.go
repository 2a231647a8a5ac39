package probes

import (
	"cmp"
	"context"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"k8s-wizard/internal/facts"
)

func init() { register(facts.Encryption, (*Run).encryption) }

// encryptionFile has only the names from an EncryptionConfiguration, and none of its secrets.
type encryptionFile struct {
	Resources []struct {
		Providers []map[string]struct {
			// Name is a KMS plugin's.
			Name string
			Keys []struct{ Name string }
		}
	}
}

func (run *Run) encryption(ctx context.Context, _ facts.None) (facts.EncryptionConfig, error) {
	args, mounts, err := run.apiServerCommand(ctx)
	inside := flagValue(args, "--encryption-provider-config")
	if err != nil || inside == "" {
		return facts.EncryptionConfig{}, err
	}
	config := facts.EncryptionConfig{Path: cmp.Or(hostPath(inside, mounts), inside)}
	content, err := run.Host.ReadFile(config.Path)
	if err != nil {
		return config, facts.ProblemOf(config.Path, err)
	}
	var file encryptionFile
	if yaml.Unmarshal(content, &file) != nil { // its complaint may quote a key
		return config, &facts.Problem{Reason: facts.Malformed, Subject: config.Path}
	}
	for _, resource := range file.Resources {
		for _, provider := range resource.Providers {
			for kind, settings := range provider {
				if settings.Name != "" {
					config.Providers = append(config.Providers, kind+"/"+settings.Name)
				}
				for _, key := range settings.Keys {
					config.Providers = append(config.Providers, kind+"/"+key.Name)
				}
			}
		}
	}
	slices.Sort(config.Providers)
	return config, nil
}

// apiServerCommand is how the API server here is set to start, as a static pod, a container or a unit.
func (run *Run) apiServerCommand(ctx context.Context) (args []string, mounts map[string]string, err error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil {
		return nil, nil, err
	}
	manifest := path.Join(n.Kubelet.StaticPodDir, apiServerName+".yaml")
	for _, file := range []string{manifest, facts.Parked(manifest)} {
		if pod, err := run.manifest(file); err == nil {
			return podArgs(pod), podMounts(pod), nil
		}
	}
	if slices.Contains(n.Layout.Components, apiServerName) {
		docker, err := facts.DockerState.Ask(run, facts.None{})
		if container, found := docker.Containers.Named(apiServerName); found || err != nil {
			return container.Args, container.Mounts, err
		}
	}
	unit, err := run.unit(ctx, apiServerName+".service")
	if err == nil && !unit.Loaded {
		err = &facts.Problem{Reason: facts.Missing, Subject: apiServerName}
	}
	if err != nil {
		return nil, nil, err
	}
	return texts(run.unitCommand(unit).configured), nil, nil
}
