package etcd

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/etcdstate"
	"k8s-wizard/internal/human"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/plan"
)

// etcdVersion is a release of etcd 3. It is zero if unknown.
type etcdVersion struct{ minor, patch int }

func parseEtcdVersion(text string) (v etcdVersion) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(text, "v"), "3.%d.%d", &v.minor, &v.patch) // the rest stays zero
	return v
}

func (v etcdVersion) String() string { return fmt.Sprintf("3.%d.%d", v.minor, v.patch) }

// bumps reports whether a restore can move the revision on, so that no client trusts its cache.
func (v etcdVersion) bumps() bool {
	return v.minor > 5 || v.minor == 5 && v.patch >= 10 || v.minor == 4 && v.patch >= 27
}

// memberVersion is that of the member's image or binary.
func memberVersion(env diagnosis.Env, etcd *facts.Etcd) (etcdVersion, error) {
	if etcd.Binary == "" {
		return parseEtcdVersion(facts.ImageTag(etcd.Image)), nil
	}
	tools, err := facts.EtcdTools.Ask(env, etcd.Binary)
	return parseEtcdVersion(tools.Version), err
}

// etcdTool is the node's own program that turns what is staged into a cluster of one.
func etcdTool(env diagnosis.Env, etcd *facts.Etcd, from dataSource, workspace string) (*plan.Tool, error) {
	version, err := memberVersion(env, etcd)
	if err != nil {
		return nil, err
	}
	tool, server, restorer := &plan.Tool{Image: etcd.Image, Runtime: env.Node.Layout.Runtime}, "etcd", "etcdctl"
	if version.minor > 5 {
		restorer = "etcdutl"
	}
	if etcd.Binary != "" {
		tools := diagnosis.Optional(env, facts.EtcdTools, etcd.Binary) // the version came from it
		tool, server, restorer = new(plan.Tool), etcd.Binary, tools.Restorer
	}
	name := cmp.Or(etcd.Name, "default")
	switch {
	case version.minor == 0 || etcd.Peer.URL == "":
		return nil, msg.Fail("refuse.etcd-unknown")
	case from.snapshot == "":
		// It listens on sockets in the workspace, which only root can enter.
		tool.Until = "ready to serve client requests"
		tool.Args = []string{
			server, "--force-new-cluster", "--data-dir=" + plan.StagedData,
			"--name=" + name, "--quota-backend-bytes=" + human.Int(etcd.Quota),
			"--listen-peer-urls=unix://peer:0", "--listen-client-urls=unix://client:0",
			"--advertise-client-urls=unix://client:0",
		}
		return tool, nil
	case restorer == "":
		return nil, msg.Fail("refuse.no-restorer", "version", version.String())
	case parseEtcdVersion(from.contents.Version).minor > version.minor:
		return nil, msg.Fail("refuse.etcd-too-old", "version", version.String(), "path", from.snapshot)
	}
	tool.Args = []string{
		restorer, "snapshot", "restore", plan.StagedSnapshot, "--data-dir=" + plan.StagedData, "--name=" + name,
		"--initial-cluster=" + name + "=" + etcd.Peer.URL, "--initial-advertise-peer-urls=" + etcd.Peer.URL,
		// A cluster's ID follows from this and its first member's URL. The old members must not take it for theirs.
		fmt.Sprintf("--initial-cluster-token=%s-%d", path.Base(workspace), from.contents.Applied),
	}
	if version.bumps() {
		tool.Args = append(tool.Args, "--bump-revision="+human.Int(etcdstate.RevisionBump), "--mark-compacted")
	}
	return tool, nil
}
