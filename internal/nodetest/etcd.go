package nodetest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"
)

// The stand-in member's identity.
const memberID, clusterID, peerURL = 0xa1, 0xc1, "https://" + Address + ":2380"

// Etcd is a lone member that says how it is, and its data directory. Package etcdtest runs real ones.
type Etcd struct {
	*Server
	DataDir    string
	leaderless atomic.Bool
	served     atomic.Pointer[[]string]

	electingForStatus, electingForHealth atomic.Bool
}

// LoseQuorum keeps it listening, and unhealthy.
func (e *Etcd) LoseQuorum() { e.leaderless.Store(true) }

// Elect leaves it without a leader for one request of its status and one of its health.
func (e *Etcd) Elect() {
	e.electingForStatus.Store(true)
	e.electingForHealth.Store(true)
}

// Wipe empties its data directory.
func (e *Etcd) Wipe() { e.n.Remove(e.DataDir + "/member") }

// Hold gives its database those keys.
func (e *Etcd) Hold(keys ...string) { e.n.Write(e.DataDir+"/member/snap/db", DatabaseOf(keys...)) }

// Serve has it hold those keys, each alone or as key=value. Until then it answers no read.
func (e *Etcd) Serve(keys ...string) { e.served.Store(&keys) }

type etcdAPI struct {
	pb.UnimplementedKVServer
	pb.UnimplementedMaintenanceServer
	pb.UnimplementedClusterServer
	e *Etcd
}

func (a *etcdAPI) Status(context.Context, *pb.StatusRequest) (*pb.StatusResponse, error) {
	status := &pb.StatusResponse{
		Header:  &pb.ResponseHeader{MemberId: memberID, ClusterId: clusterID, Revision: 2},
		Version: "3.5.3", DbSize: 1 << 20,
	}
	if !a.e.leaderless.Load() && !a.e.electingForStatus.Swap(false) {
		status.Leader = memberID
	}
	return status, nil
}

func (a *etcdAPI) Range(ctx context.Context, request *pb.RangeRequest) (*pb.RangeResponse, error) {
	keys := a.e.served.Load()
	if keys == nil {
		return a.UnimplementedKVServer.Range(ctx, request)
	}
	var found pb.RangeResponse
	from, to := string(request.Key), string(request.RangeEnd)
	for _, entry := range *keys {
		if key, value, _ := strings.Cut(entry, "="); key == from || key > from && (key < to || to == "\x00") {
			found.Count, found.Kvs = found.Count+1, append(found.Kvs,
				&mvccpb.KeyValue{Key: []byte(key), Value: []byte(value)})
		}
	}
	return &found, nil
}

func (*etcdAPI) MemberList(context.Context, *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	return &pb.MemberListResponse{
		Members: []*pb.Member{{ID: memberID, Name: Hostname, PeerURLs: []string{peerURL}}},
	}, nil
}

func (*etcdAPI) Snapshot(_ *pb.SnapshotRequest, stream pb.Maintenance_SnapshotServer) error {
	return stream.Send(&pb.SnapshotResponse{Blob: []byte(Snapshot())})
}

func (n *Node) startEtcd(listener net.Listener, config *tls.Config, dataDir string) {
	e := &Etcd{DataDir: dataDir}
	mux, rpc, api := http.NewServeMux(), grpc.NewServer(), &etcdAPI{e: e}
	pb.RegisterMaintenanceServer(rpc, api)
	pb.RegisterClusterServer(rpc, api)
	pb.RegisterKVServer(rpc, api)
	mux.Handle("POST /", rpc)
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		if e.leaderless.Load() || e.electingForHealth.Swap(false) {
			reply(w, http.StatusServiceUnavailable, map[string]string{"health": "false", "reason": "RAFT NO LEADER"})
			return
		}
		reply(w, http.StatusOK, map[string]string{"health": "true"})
	})
	if config != nil {
		config.NextProtos = []string{"h2", "http/1.1"}
	}
	e.Server = n.serve(listener, config, mux)
	n.Etcd = e
	n.Write(dataDir+"/member/wal/0000000000000000-0000000000000000.wal", emptyLog())
	n.Write(dataDir+"/member/snap/db", Database())
}

// startSupervisedEtcd also writes the file in which RKE2 and k3s configure their member.
func (n *Node) startSupervisedEtcd(dataDir string) {
	n.startEtcd(n.listenTCP(), nil, dataDir)
	n.Write(dataDir+"/config",
		"name: "+Hostname+"\nlisten-client-urls: http://"+n.Etcd.Addr+"\nlisten-metrics-urls: http://"+n.Etcd.Addr+
			"\nlisten-peer-urls: https://127.0.0.1:2380,"+peerURL+"\ninitial-advertise-peer-urls: "+peerURL+"\n")
}
