package flows_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"k8s-wizard/internal/etcdtest"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

// cluster is real etcd of that size, changed.
func cluster(size int, change func(*etcdtest.Cluster), settings ...string) builder {
	return func(t testing.TB) *nodetest.Node {
		c := etcdtest.New(t, size, settings...)
		change(c)
		return c.Node
	}
}

func asItIs(*etcdtest.Cluster) {}

func losePeers(c *etcdtest.Cluster) {
	for _, peer := range c.Peers {
		peer.Kill()
	}
	c.Own.AwaitStatus("lose its leader", func(s *pb.StatusResponse) bool { return s.Leader == 0 })
}

// awaitsRestart ends the member as a start timeout does, with systemd about to try again.
func awaitsRestart(c *etcdtest.Cluster) {
	c.Own.Stop()
	c.Node.SetUnit(etcdtest.Unit, func(u *nodetest.Unit) { u.Active, u.Sub = "activating", "auto-restart" })
}

// closePeerPorts has every member listen for its peers where none looks for it.
func closePeerPorts(c *etcdtest.Cluster) {
	members := append([]*etcdtest.Member{c.Own}, c.Peers...)
	for _, m := range members {
		m.Kill()
		m.Set("ETCD_LISTEN_PEER_URLS", strings.TrimSuffix(m.PeerURL, "0")+"1")
	}
	for _, peer := range c.Peers {
		peer.Start()
		peer.AwaitPort()
	}
	c.Node.Boot(etcdtest.Unit)
	c.Own.AwaitPort()
	c.Node.Timeout = 3 * time.Second
}

const smallQuota = "ETCD_QUOTA_BACKEND_BYTES=2000000"

func fillQuota(c *etcdtest.Cluster) {
	c.Own.Until("fill the quota", func(ctx context.Context, client node.EtcdClient) error {
		for {
			if _, err := client.Put(ctx, &pb.PutRequest{Key: []byte("filler"), Value: make([]byte, 200_000)}); err != nil {
				if strings.Contains(err.Error(), "space exceeded") {
					return nil
				}
				return err
			}
		}
	})
}

// removeOwn has the peers drop the node's member, which then ends by itself.
func removeOwn(c *etcdtest.Cluster) {
	for _, member := range c.Own.Members() {
		if member.Name == c.Own.Name {
			c.Own.Stop()
			c.Peers[0].Until("remove it", func(ctx context.Context, client node.EtcdClient) error {
				if _, err := client.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: member.ID}); err != nil && !strings.Contains(err.Error(), "not found") {
					return err
				}
				return nil
			})
		}
	}
	c.Peers[0].AwaitKey("first")
}

func wipeOwn(c *etcdtest.Cluster) {
	c.Own.Stop()
	c.Node.Remove(etcdtest.DataDir + "/member")
	for _, peer := range c.Peers {
		peer.AwaitKey("first")
	}
}

// refoundOwn starts the node's member as a cluster of its own, at the same address.
func refoundOwn(c *etcdtest.Cluster) {
	wipeOwn(c)
	c.Own.Refound()
	c.Own.Put("stray")
	for !strings.Contains(c.Node.Read("/.standin/journal/"+etcdtest.Unit), "mismatch") {
		c.Peers[0].Put("second") // which its leader tries to pass on
	}
}

func damaged(damage func(*etcdtest.Cluster)) func(*etcdtest.Cluster) {
	return func(c *etcdtest.Cluster) {
		c.Own.Save(etcdtest.Snapshot)
		c.Own.Put("second")
		damage(c)
		for _, peer := range c.Peers {
			peer.AwaitKey("second")
		}
	}
}

func slowSyncs(count int, every, last time.Duration) builder {
	return with(nodetest.KubeadmControlPlane, func(n *nodetest.Node) {
		for i := count - 1; i >= 0; i-- {
			n.PodLog("kube-system/etcd-"+nodetest.Hostname, "etcd", last+time.Duration(i)*every, `{"level":"warn","msg":"slow fdatasync","took":"2.4s","expected-duration":"1s"}`)
		}
	})
}

func k3sWithToken(configured string) builder {
	return with(nodetest.K3sEtcdServer, func(n *nodetest.Node) {
		n.Etcd.Hold(nodetest.BootstrapKey("original"))
		n.Append("/etc/rancher/k3s/config.yaml", "token: "+configured)
		n.Etcd.Stop()
	})
}

func etcdFlags(flags ...string) func(*nodetest.Node) {
	return func(n *nodetest.Node) {
		n.Replace(nodetest.EtcdManifest, "    - --data-dir", "    - "+strings.Join(flags, "\n    - ")+"\n    - --data-dir")
	}
}

func runAsAnother(c *etcdtest.Cluster) {
	c.Own.Stop()
	c.Node.DropIn(etcdtest.Unit, "user.conf", fmt.Sprintf("User=%d\nGroup=%[1]d", os.Getuid()+4000))
}

func memberScenarios(all map[flows.CauseID]coverage) {
	stoppedBy := func(cause flows.CauseID) string {
		return fmt.Sprintf("fault; confirmed %s; confirmed etcd-stopped from %[1]s", cause)
	}
	const merelyStopped = "fault; confirmed etcd-stopped"
	all[flows.EtcdDBCorrupt] = coverage{fires: []scenario{
		{"a page overwritten", cluster(1, damaged((*etcdtest.Cluster).DamageDatabase)), "", stoppedBy(flows.EtcdDBCorrupt)},
		{"SQLite cut short", with(nodetest.K3sServer, func(n *nodetest.Node) { n.Write(nodetest.SQLiteFile, nodetest.SQLiteHeader(9)) }), "", "fault; confirmed etcd-db-corrupt"},
	}, nearMisses: []scenario{
		{"killed", cluster(1, func(c *etcdtest.Cluster) { c.Own.Kill() }), "", merelyStopped},
		{"SQLite with pages still in its log", with(nodetest.K3sServer, func(n *nodetest.Node) {
			n.Write(nodetest.SQLiteFile, nodetest.SQLiteHeader(9))
			n.Write(nodetest.SQLiteFile+"-wal", "pages")
		}), "", "healthy"},
	}}
	all[flows.EtcdWALCorrupt] = coverage{fires: []scenario{
		{"a byte changed", cluster(1, damaged((*etcdtest.Cluster).DamageLog)), "", stoppedBy(flows.EtcdWALCorrupt)},
	}, nearMisses: []scenario{
		{"a torn tail", cluster(1, func(c *etcdtest.Cluster) {
			c.Own.Stop()
			log := strings.TrimRight(c.Node.Read(etcdtest.Log), "\x00")
			c.Node.Edit(etcdtest.Log, log[:len(log)-3])
		}), "", merelyStopped},
	}}
	all[flows.EtcdQuorumLost] = coverage{fires: []scenario{
		{"two of three killed", cluster(3, losePeers), "", "fault; confirmed etcd-quorum-lost"},
		{"it is between two starts", cluster(3, func(c *etcdtest.Cluster) { losePeers(c); awaitsRestart(c) }), "", "fault; likely etcd-quorum-lost"},
		{"only client ports answer", cluster(3, closePeerPorts), "", "fault; confirmed etcd-quorum-lost"},
	}, nearMisses: []scenario{
		{"between two starts, beside its peers", cluster(3, awaitsRestart), "", "unexplained"},
		{"all three stopped", cluster(3, func(c *etcdtest.Cluster) { losePeers(c); c.Own.Stop() }), "", merelyStopped},
		{"one of three stopped", cluster(3, func(c *etcdtest.Cluster) { c.Peers[0].Stop(); c.Own.Put("second") }), "", "healthy; warning etcd-stopped"},
	}}
	all[flows.EtcdNospace] = coverage{fires: []scenario{
		{"filled", cluster(1, fillQuota, smallQuota), "", "fault; confirmed etcd-nospace"},
	}, nearMisses: []scenario{
		{"a small quota", cluster(1, asItIs, smallQuota), "", "healthy"},
		{"nearly filled", with(nodetest.KubeadmControlPlane, etcdFlags("--quota-backend-bytes=1100000")), "", "healthy; warning etcd-nospace"},
	}}
	all[flows.EtcdMemberRemoved] = coverage{fires: []scenario{
		{"removed while stopped", cluster(3, removeOwn), "", stoppedBy(flows.EtcdMemberRemoved)},
	}, nearMisses: []scenario{
		{"only stopped", cluster(3, func(c *etcdtest.Cluster) { c.Own.Stop() }), "", merelyStopped},
	}}
	all[flows.EtcdMemberConflict] = coverage{fires: []scenario{
		{"wiped, and still listed", cluster(3, wipeOwn), "",
			"fault; likely etcd-data-missing; confirmed etcd-member-conflict from etcd-data-missing; confirmed etcd-stopped from etcd-member-conflict"},
	}, nearMisses: []scenario{
		{"wiped, and removed", cluster(3, func(c *etcdtest.Cluster) { removeOwn(c); wipeOwn(c) }), "", "fault; likely etcd-data-missing; confirmed etcd-stopped from etcd-data-missing"},
	}}
	all[flows.EtcdClusterIDMismatch] = coverage{fires: []scenario{
		{"founded anew beside its peers", cluster(3, refoundOwn), "", "fault; likely etcd-cluster-id-mismatch"},
	}, nearMisses: []scenario{
		{"three that agree", cluster(3, asItIs), "", "healthy"},
	}}
	all[flows.EtcdDataDirPermission] = coverage{fires: []scenario{
		{"another user's files", cluster(1, runAsAnother), "", stoppedBy(flows.EtcdDataDirPermission)},
	}, nearMisses: []scenario{
		{"a wide mode, which this etcd takes", with(nodetest.RKE1AllRoles, etcdStopped), "", merelyStopped},
	}}
	crashing := func(n *nodetest.Node) { n.Etcd.Stop() }
	all[flows.EtcdAddressChanged] = coverage{fires: []scenario{
		{"it binds the old one", with(with(nodetest.KubeadmControlPlane, etcdFlags("--listen-peer-urls=https://192.0.2.99:2380")), crashing), "", "fault; confirmed etcd-address-changed"},
		{"RKE2 still advertises the old one", with(nodetest.RKE2Server, readdressed), "", "fault; confirmed etcd-address-changed; warning node-ip-wrong"},
		{"k3s is listed under the old one", with(nodetest.K3sEtcdServer, readdressed), "", "fault; confirmed etcd-address-changed"},
	}, nearMisses: []scenario{
		{"it binds every address", with(with(nodetest.KubeadmControlPlane, etcdFlags("--listen-peer-urls=https://0.0.0.0:2380")), crashing), "", "unexplained"},
	}}
	all[flows.EtcdSlowDisk] = coverage{fires: []scenario{
		{"for minutes on end", slowSyncs(20, 10*time.Second, time.Second), "", "fault; likely etcd-slow-disk"},
	}, nearMisses: []scenario{
		{"one burst", slowSyncs(8, 2*time.Second, time.Second), "", "healthy"},
		{"an hour ago", slowSyncs(20, 10*time.Second, time.Hour), "", "healthy"},
		{"now and then", slowSyncs(6, time.Hour, time.Second), "", "healthy; warning etcd-slow-disk"},
	}}
	all[flows.EtcdTokenMismatch] = coverage{fires: []scenario{
		{"another token is configured", k3sWithToken("another"), "", "fault; confirmed etcd-token-mismatch"},
	}, nearMisses: []scenario{
		{"the same, in its long form", k3sWithToken("K10" + strings.Repeat("ab", 32) + "::server:original"), "", "unexplained"},
	}}
}

// readdressed moves a supervised node to another address, where its next start has etcd listen. RKE2 goes on advertising the founding one.
func readdressed(n *nodetest.Node) {
	n.MoveTo("192.0.2.77")
	n.Replace(n.Etcd.DataDir+"/config", ",https://"+nodetest.Address, ",https://192.0.2.77")
}
