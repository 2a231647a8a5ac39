package flows

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const imagesCheck CheckID = "system-images"

var _ = runtimeSubject.AddCheck(Check{
	ID:         imagesCheck,
	Run:        checkImages,
	DependsOn:  []CheckID{diskCheck},
	Reads:      []CheckID{kubeletRunningCheck, podsCheck, readyCheck},
	Advisory:   true,
	NeedsAgent: true,
})

const ImagePullFailed CauseID = "image-pull-failed"

var _ = runtimeSubject.AddCause(Cause{
	ID:         ImagePullFailed,
	Symptom:    Join,
	Layer:      AccessLayer,
	Check:      imagesCheck,
	Explains:   []CauseID{ControlPlaneDown, ServerUnreachable, CNINotReady},
	Remedies:   []Remedy{{ID: "import-image", Plan: importImage}, {ID: "use-local-pause", Plan: useLocalPause}, {ID: "add-mirror", Plan: addMirror}},
	Signatures: imagePullFailedLines,
	Guide:      guideToImages,
})

// systemImages are those without which a node cannot join or run any pod.
var systemImages = []string{
	"/pause:", "-pause:", "/pause-amd64", "/pause-arm", "/kube-apiserver", "/kube-controller-manager", "/kube-scheduler", "/kube-proxy", "/etcd:", "coreos-etcd", "/coredns",
	"rancher/hyperkube", "rancher/rke-tools", "rke2-runtime", "rancher/hardened-", "rancher/mirrored-", "rancher/rancher-agent", "rancher/system-agent-installer",
	"calico/node", "calico/cni", "/flannel", "cilium/cilium",
}

var imagePullFailedLines = lines{
	proves("sandbox-image-unpulled", "failed to get sandbox image", "error creating pod sandbox with name", "Failed to create pod sandbox", "Failed create pod sandbox", "CreatePodSandbox",
		"RunPodSandbox from runtime service failed").
		with("failed to pull", "failed pulling image", "get sandbox image", "pinging container registry", "pinging docker registry", "image pull failed").until(sandboxStarted),
	proves("preflight-image-unpulled", "[ERROR ImagePull]").until(kubeadmDone),
	proves("runtime-image-unpulled", "failed to get runtime image").until(agentConfigured, agentStarted),
	suggests("system-image-unpulled", "failed to pull", "failed pulling image", "ErrImagePull", "ImagePullBackOff", "Back-off pulling image", "Can't pull Docker image",
		"PullImage from image service failed").with(systemImages...).until(rkeDone),
	// These registries hold little else than Kubernetes itself.
	suggests("system-registry-unreachable", "k8s.gcr.io/v", "registry.k8s.io/v2", "docker.pkg.dev/v2/k8s-artifacts").with(slices.Concat(timeouts, refusals, []string{"lookup ", "403 Forbidden"})...),
	hints("registry-unreachable", "server gave HTTP response to HTTPS client", "Failed to get image from endpoint"),
}

// pulledImage finds the name in a pull's error, in quotes that may be escaped. It cannot pass for a flag.
var pulledImage = regexp.MustCompile(`(?:image[ =]|reference )\\*"([a-z0-9][\w.:/@-]*)\\*"|runtime image ([a-z0-9][\w.:/@-]*\w)`)

// forSandbox tells the runtime's pause image from one that a placeholder pod runs as its container.
var forSandbox = regexp.MustCompile(`(?i)pod ?sandbox|sandbox (?:image|for pod)`)

// failedPull is a system image that is absent, and that the node has failed to pull of late.
type failedPull struct {
	facts.Images
	sandbox bool
	said    Evidence
}

// pullErrors quotes the latest line of each signature in turn, so that the sandbox's image comes first.
func pullErrors(env Env) (said []Evidence) {
	for _, source := range nodeLogs(env) {
		log := OptionalLog(env, source)
		for _, s := range imagePullFailedLines {
			if match, logged := log.Latest(lines{s}, Within(backOffHorizon)); logged {
				said = append(said, log.Evidence(match))
			}
		}
	}
	return said
}

func failedPulls(env Env) ([]failedPull, error) {
	var pulls []failedPull
	for _, said := range pullErrors(env) {
		match := pulledImage.FindStringSubmatch(said.Quote)
		if match == nil {
			continue
		}
		name := match[1] + match[2]
		pull := failedPull{sandbox: strings.Contains(path.Base(name), "pause") && forSandbox.MatchString(said.Quote), said: said}
		var err error
		pull.Images, err = facts.ImageState.Ask(env, facts.ImageQuery{Runtime: env.Node.Layout.Runtime, Image: name, Sandbox: pull.sandbox})
		// RKE2 takes containerd itself out of its runtime image, so a containerd that answers shows that it came.
		switch holdsRuntime := match[2] != ""; {
		case holdsRuntime && facts.Is(err, facts.Down):
			pull.Wanted.Value = name
		case err != nil:
			return nil, err
		case holdsRuntime:
			continue
		}
		if !pull.Present && !slices.ContainsFunc(pulls, func(p failedPull) bool { return p.Wanted.Value == pull.Wanted.Value }) {
			pulls = append(pulls, pull)
		}
	}
	return pulls, nil
}

func checkImages(env Env) (Result, error) {
	pulls, err := failedPulls(env)
	if err != nil {
		return Result{}, err
	}
	if pulls == nil {
		if _, err = ReadLog(env, env.Node.Layout.KubeletLog); err == nil && env.Fails(kubeletRunningCheck) {
			return couldNotCheck(msg.New("detail.no-pulls-tried")), nil
		}
		return passed(msg.Message{}), err
	}
	finding := found(ImagePullFailed, env.unlessSettling(Confirmed))
	for _, pull := range pulls {
		absent := Evidence{Text: msg.New("evidence.image-absent", "image", pull.Wanted.Value), Source: pull.Wanted.Place()}
		finding.Evidence = append(finding.Evidence, absent, pull.said)
	}
	// An add-on's image may be missing from a node that works.
	if !slices.ContainsFunc(pulls, func(p failedPull) bool { return p.sandbox }) &&
		!env.Fails(kubeletRunningCheck) && !env.Fails(podsCheck) && !env.Fails(readyCheck) {
		return warned(raw(pulls[0].Wanted.Value), finding), nil
	}
	return failed(raw(pulls[0].Wanted.Value), finding), nil
}

const dockerHub = "docker.io"

func registryOf(image string) string {
	registry, _, hasPath := strings.Cut(image, "/")
	if !hasPath || registry == "index."+dockerHub || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		return dockerHub
	}
	return registry
}

func guideToImages(env Env, f Finding) []Instruction {
	pulls, _ := failedPulls(env)
	if pulls == nil || f.Elsewhere {
		return nil
	}
	image, runtime := pulls[0].Wanted.Value, env.Node.Layout.Runtime
	registry := registryOf(image)
	place := "/etc/containers/registries.conf"
	switch {
	case runtime.Generated:
		place = supervisorFile(env, "registries.yaml")
	case runtime.Name == facts.Docker:
		place = runtime.Config + ", /etc/docker/certs.d/" + registry
	case runtime.Name == facts.Containerd:
		place = "/etc/containerd/certs.d/" + registry + "/hosts.toml (config_path)"
	}
	text := msg.New("guide.pull-blocked", "registry", registry, "place", place)
	switch said := strings.ToLower(pulls[0].said.Quote); {
	case strings.Contains(said, "x509"):
		text = msg.New("guide.pull-ca", "registry", registry, "place", place)
	case strings.Contains(said, "http response to https"):
		text = msg.New("guide.pull-http", "registry", registry, "place", place)
	case strings.Contains(said, "unauthorized"), strings.Contains(said, "access denied"), strings.Contains(said, "no basic auth"):
		text = msg.New("guide.pull-credentials", "registry", registry)
	}
	steps := append([]Instruction{advise(text)}, airGapSteps(env, image)...)
	// RKE2's ctr and containerd come out of its runtime image.
	if _, err := runtimeOf(env); err != nil && runtime.Generated {
		return steps
	}
	return append(steps, advise(msg.New("guide.pull-import", "image", image), importCommand(env, "FILE.tar")...))
}
