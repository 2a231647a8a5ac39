// Package scenario breaks a virtual node, runs the wizard on it and checks the outcome with other tools.
package scenario

import (
	"context"
	"embed"
	"io"
	"os"

	"k8s-wizard/lab/internal/image"
	"k8s-wizard/lab/internal/vm"
)

//go:embed guest
var guestFiles embed.FS

const guestDir = "/opt/lab/scenario"

// Scenario is one state of a node and what the wizard must do about it.
type Scenario struct {
	Name    string
	Summary string
	Node    *image.Layer
	// Peer, if set, is a second machine on the node's LAN. The wizard is not run there.
	Peer *image.Layer
	// stage breaks the node and returns once the fault shows. It is nil for a node left as it is.
	stage    func(*run)
	exercise func(*run)
}

// All lists the scenarios in the order in which they run.
var All = []Scenario{
	wrongArch,
	cgroupDriver,
	cgroupDriverRuntime,
	webhookScaledDown,
	webhookBackendDown,
	supervisor503,
	slowLookupRKE1,
	slowLookupKubeadm,
	dataRoot,
	containerGone,
	etcdStopped,
	etcdManifestMoved,
	etcdUnmounted,
	etcdEmptied,
	etcdPermissions,
	etcdNospace,
	etcdClusterFull,
	etcdRestored,
	rkeRestored,
	etcdWALCorrupt,
	etcdOneLost,
	etcdPodRejoins,
	etcdTwoLost,
	etcdPhantom,
	etcdPartition,
	rkeSnapshots,
	etcdRestoreKilled,
	etcdRestoreFull,
	powerCut,
	sshDropped,
	readOnlyDisk,
	allFrozen,
	diskFull,
	checkpointCorrupt,
	staleState,
	outOfMemory,
	portInUse,
	httpProxy,
	pauseSwitched,
	pauseImported,
	mirrorAdded,
	manifestMoved,
	apiServerStopped,
	firewallBlocks,
	staleUpstream,
	agentStopped,
	agentAliased,
	swapOn,
	swapTolerated,
	kernelDefaults,
	twoFaults,
	inotifyLimit,
	forwardingOff,
	removedFlag,
	unknownGate,
	resolvConfGone,
	csiMigrationOff,
	criDisabled,
	cniRemoved,
	runtimeFrozen,
	pastedJoin,
	certExpired,
	dnsFailure,
	clockSkew,
	workingWebhooks(image.Kubeadm), workingWebhooks(image.Webhook134),
	orphanedWebhook,
	webhookOutgrown,
	webhookFrozen,
	webhookPending,
	webhookFlapping,
	webhookDeadlock,
	podPortFirewalled,
	serviceProxyGone,
	webhookProxied,
	webhookCertExpired,
	webhookCAMismatch,
	extensionsDown,
	webhookBenchmark,
	healthyKubeadm.running(), healthyKubeadm.rebooted(),
	healthyRKE1.running(), healthyRKE1.rebooted(),
	healthyRKE1Worker.running(), healthyRKE1Worker.rebooted(),
	healthyRKE2.running(), healthyRKE2.rebooted(),
	healthyKubeadm134.running(), healthyKubeadm134.rebooted(),
	healthyCgroupV1.running(), healthyCgroupV1.rebooted(),
	joinedWorker,
	workerIPWrong,
	workerClockWrong,
	benchmark,
	noKubernetes,
	rancherHost,
	notRoot,
	dockerDown,
	tuiChinese,
	plantedSecrets,
	debInstalled,
	manyNodes,
}

// Bench is what a scenario runs on.
type Bench struct {
	Machine *vm.Machine
	// Peer is nil unless the scenario has one.
	Peer *vm.Machine
	// Wizard is the host path of the binary under test.
	Wizard string
	// Scratch is a host directory for temporary files.
	Scratch string
	// Record, if set, is the host directory that receives the node's facts.
	Record string
	// Logs, if set, is the host directory that receives a healthy node's logs.
	Logs string
	Out  io.Writer
}

// Stage copies the wizard to the node and breaks it.
func (s Scenario) Stage(ctx context.Context, bench Bench) error {
	if err := install(ctx, bench); err != nil {
		return err
	}
	if s.stage == nil {
		return nil
	}
	return s.perform(ctx, bench, s.stage)
}

// Exercise runs the wizard on a staged node and returns the first check that fails.
func (s Scenario) Exercise(ctx context.Context, bench Bench) error {
	return s.perform(ctx, bench, s.exercise)
}

func (s Scenario) perform(ctx context.Context, bench Bench, part func(*run)) error {
	r := &run{Bench: bench, ctx: ctx, scenario: s.Name}
	part(r)
	return r.failure()
}

func install(ctx context.Context, bench Bench) error {
	wizard, err := os.ReadFile(bench.Wizard)
	if err != nil {
		return err
	}
	var files vm.Archive
	if err := files.Add("/usr/local/bin/wizard", wizard); err != nil {
		return err
	}
	if err := files.AddTree(guestFiles, "guest", guestDir); err != nil {
		return err
	}
	return bench.Machine.Unpack(ctx, &files)
}
