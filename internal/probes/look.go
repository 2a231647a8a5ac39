// Package probes answers questions about a live node. A probe changes nothing,
// has a deadline, and returns facts: no prose and no verdicts.
package probes

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/node"
)

// Prober knows how to ask a host.
type Prober struct {
	Host       *node.Host
	Signatures []logs.Signature
	// Timeout is the deadline of each probe.
	Timeout time.Duration
	// Kubeconfig, if set, replaces the node's own administrator credentials.
	Kubeconfig string
	// StateDir is where safety copies go.
	StateDir string

	// versions outlives a Look, because starting a kubelet to ask it is slow.
	versions  sync.Map
	compiling sync.Once
	compiled  *logs.Set
}

// Look is one look at the node: each question is probed once and then remembered.
type Look struct {
	*Prober
	ctx      context.Context
	handlers map[string]facts.Handler
	// patience ends early on a node that is frozen.
	patience     context.Context
	losePatience context.CancelFunc

	launch kubeletLaunch
	shared shared

	mu       sync.Mutex
	pending  map[facts.Key]func() facts.Answer
	answered map[facts.Key]facts.Answer
}

// Look starts afresh. Its probes stop when ctx ends.
func (p *Prober) Look(ctx context.Context) *Look {
	l := &Look{
		Prober: p, ctx: ctx,
		handlers: make(map[string]facts.Handler),
		pending:  make(map[facts.Key]func() facts.Answer),
		answered: make(map[facts.Key]facts.Answer),
	}
	l.patience, l.losePatience = context.WithCancel(context.Background())
	for _, handler := range []facts.Handler{
		facts.ThisNode.Handle(l.detect),
		facts.FileAt.Handle(l.file),
		facts.BinaryAt.Handle(l.binary),
		facts.ConfigSyntax.Handle(l.configSyntax),
		facts.ServiceState.Handle(l.service),
		facts.ChildKubelet.Handle(l.childKubelet),
		facts.RecentLog.Handle(l.recentLog),
		facts.StaticPods.Handle(l.staticPods),
		facts.KubeletSetting.Handle(l.kubeletSetting),
		facts.KubeletInputs.Handle(l.kubeletInputs),
		facts.InTreeVolumes.Handle(l.inTreeVolumes),
		facts.Sysctl.Handle(l.sysctl),
		facts.KernelModule.Handle(l.kernelModule),
		facts.HasKmsg.Handle(l.hasKmsg),
		facts.Forwarding.Handle(l.podRouting),
		facts.SwapState.Handle(l.swap),
		facts.SwapUnits.Handle(l.swapUnits),
		facts.CgroupState.Handle(l.cgroups),
		facts.InotifyUse.Handle(l.inotify),
		facts.CRISwitch.Handle(l.criSwitch),
		facts.RuntimeLatency.Handle(l.relist),
		facts.CNIFiles.Handle(l.cniFiles),
		facts.NetworkPods.Handle(l.networkPods),
		facts.RuntimeState.Handle(l.runtime),
		facts.RunningPods.Handle(l.runningPods),
		facts.DockerState.Handle(l.docker),
		facts.DockerOnDisk.Handle(l.dockerOnDisk),
		facts.Dial.Handle(l.dial),
		facts.APIServer.Handle(l.apiServer),
		facts.APIVersion.Handle(l.apiVersion),
		facts.KubeadmVersion.Handle(l.kubeadmVersion),
		facts.Certificates.Handle(l.certificates),
		facts.TimeSync.Handle(l.timeSync),
		facts.Enrolment.Handle(l.enrolment),
		facts.JoinTrial.Handle(l.joinTrial),
		facts.NameLookup.Handle(l.nameLookup),
		facts.Listeners.Handle(l.listeners),
		facts.PortHolders.Handle(l.portHolders),
		facts.ProxySettings.Handle(l.proxySettings),
		facts.APIServerFiles.Handle(l.apiServerFiles),
		facts.PodLogs.Handle(l.podLog),
		facts.Balancers.Handle(l.balancers),
		facts.ClusterRanges.Handle(l.clusterRanges),
		facts.SupervisorKey.Handle(l.supervisorKey),
		facts.KubeletFlag.Handle(l.kubeletFlag),
		facts.Routes.Handle(l.routes),
		facts.Firewall.Handle(l.firewall),
		facts.FirewalldZone.Handle(l.firewalldZone),
		facts.ImageState.Handle(l.imageState),
		facts.ImageArchives.Handle(l.imageArchives),
		facts.AirGapArchives.Handle(l.airGapArchives),
		facts.MirrorPlace.Handle(l.mirrorPlace),
		facts.ClusterAgent.Handle(l.clusterAgent),
		facts.NodeObject.Handle(l.nodeObject),
		facts.Webhooks.Handle(l.webhooks),
		facts.ConversionWebhooks.Handle(l.conversionWebhooks),
		facts.AggregatedAPIs.Handle(l.aggregatedAPIs),
		facts.BackendState.Handle(l.backend),
		facts.PodHistory.Handle(l.podHistory),
		facts.IngressPolicies.Handle(l.ingressPolicies),
		facts.APIDialling.Handle(l.apiDialling),
		facts.TunnelDial.Handle(l.tunnelDial),
		facts.WebhookTLS.Handle(l.webhookTLS),
		facts.WebhookSecrets.Handle(l.webhookSecrets),
		facts.FieldValue.Handle(l.fieldValue),
		facts.ChecksumOffload.Handle(l.checksumOffload),
		facts.DryRun.Handle(l.dryRun),
		facts.EtcdHealth.Handle(l.etcdHealth),
		facts.EtcdData.Handle(l.etcdData),
		facts.EtcdStatus.Handle(l.etcdStatus),
		facts.EtcdKeys.Handle(l.etcdKeys),
		facts.EtcdPeer.Handle(l.etcdPeer),
		facts.EtcdStore.Handle(l.etcdStore),
		facts.EtcdAccess.Handle(l.etcdAccess),
		facts.EtcdTools.Handle(l.etcdTools),
		facts.SQLiteFile.Handle(l.sqliteFile),
		facts.SavedDatabases.Handle(l.savedDatabases),
		facts.Encryption.Handle(l.encryption),
		facts.Manifests.Handle(l.manifests),
		facts.UnmountedDisks.Handle(l.unmountedDisks),
		facts.RoomAt.Handle(l.roomAt),
		facts.Snapshots.Handle(l.snapshots),
		facts.StraySnapshots.Handle(l.straySnapshots),
		facts.SnapshotContents.Handle(l.snapshotContents),
		facts.SnapshotCheck.Handle(l.snapshotCheck),
		facts.Filesystems.Handle(l.filesystems),
		facts.LargestUsers.Handle(l.largestUsers),
		facts.ShrinkableLogs.Handle(l.shrinkableLogs),
		facts.DiskPressure.Handle(l.diskPressure),
		facts.Checkpoints.Handle(l.checkpoints),
		facts.OOMKills.Handle(l.oomKills),
		facts.SELinux.Handle(l.selinuxDenials),
		facts.Labels.Handle(l.selinuxLabel),
		facts.ClusterTraces.Handle(l.clusterTraces),
		facts.PodProcesses.Handle(l.podProcesses),
	} {
		l.handlers[handler.Kind] = handler
	}
	return l
}

// Answer probes, or waits for the probe that is already running.
func (l *Look) Answer(key facts.Key) facts.Answer {
	l.mu.Lock()
	await, started := l.pending[key]
	if !started {
		await = sync.OnceValue(func() facts.Answer {
			answer := masked(l.probe(key))
			l.mu.Lock()
			defer l.mu.Unlock()
			l.answered[key] = answer
			return answer
		})
		l.pending[key] = await
	}
	l.mu.Unlock()
	return await()
}

// Facts returns all that has been answered so far.
func (l *Look) Facts() map[facts.Key]facts.Answer {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.answered)
}
