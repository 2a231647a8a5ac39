package runtime

import (
	"path"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/msg"
)

// airGapSteps lead to the directory whose archives RKE2 and k3s load as they start, compressed or not.
func airGapSteps(env diagnosis.Env, image string) []diagnosis.Instruction {
	supervisor := supervisorOfRuntime(env)
	if supervisor == nil {
		return nil
	}
	dir, version := path.Join(path.Dir(env.Node.Layout.Kubeconfig), "images"), env.Node.Version
	archives := supervisor.ImageArchives(env) // without them, the steps name no file
	var placed, elsewhere []string
	for _, archive := range archives {
		if path.Dir(archive) == dir {
			placed = append(placed, path.Base(archive))
		} else {
			elsewhere = append(elsewhere, archive)
		}
	}
	steps := []diagnosis.Instruction{
		diagnosis.Advise(msg.New("guide.air-gap-dir", "image", image, "version", version, "arch", env.Node.Arch),
			"mkdir", "-p", dir),
	}
	if placed != nil {
		steps = append(steps,
			diagnosis.Advise(msg.New("guide.air-gap-placed", "names", strings.Join(placed, ", "), "version", version)))
	}
	if elsewhere != nil {
		steps = append(steps, diagnosis.Advise(msg.New("guide.air-gap-found", "version", version),
			slices.Concat([]string{"cp"}, elsewhere, []string{dir})...))
	}
	return append(steps,
		diagnosis.Advise(msg.New("guide.air-gap-restart"), distro.Of(env.Node).RestartKubeletCommand()...))
}
