package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/nodetest"
)

// The node's own member, laid out as Kubespray does.
const (
	Unit     = "etcd.service"
	Settings = "/etc/etcd.env"
	DataDir  = "/var/lib/etcd"
	Database = DataDir + "/member/snap/db"
	Log      = DataDir + "/member/wal/0000000000000000-0000000000000000.wal"
	Snapshot = "/var/backups/etcd/snapshot.db"

	certificates = "/etc/ssl/etcd"
)

// Cluster is a node that has only etcd, and its peers.
type Cluster struct {
	Node  *nodetest.Node
	Own   *Member
	Peers []*Member

	t    testing.TB
	self string
}

// New founds a cluster, with more settings such as ETCD_NAME=a for every member, and writes the key "first".
func New(t testing.TB, size int, settings ...string) *Cluster {
	t.Helper()
	if !programsHandled {
		t.Fatal("call etcdtest.BeProgram in TestMain: else each etcd that a test starts would run all the tests again")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	n := nodetest.New(t)
	c := &Cluster{Node: n, t: t, self: self}
	for _, program := range []string{"etcd", "etcdutl"} {
		n.Program("/usr/local/bin/"+program,
			fmt.Sprintf("#!/bin/sh\n%s=%s exec '%s' \"$@\"\n", programVariable, program, self))
	}
	files := n.WriteKeyPair(certificates, n.Loopback, "127.0.0.1")
	var members []*Member
	var initial []string
	for i := range size {
		m := &Member{
			c: c, Name: fmt.Sprint("etcd", i+1), DataDir: fmt.Sprint("/peers/data", i),
			settings: fmt.Sprint("/peers/env", i),
		}
		m.Client = files.At(fmt.Sprintf("https://%s:%d", n.Loopback, 12379+10*i))
		m.PeerURL = fmt.Sprintf("https://%s:%d", n.Loopback, 12380+10*i)
		members, initial = append(members, m), append(initial, m.Name+"="+m.PeerURL)
		t.Cleanup(m.Kill)
	}
	c.Own, c.Peers = members[0], members[1:]
	c.Own.DataDir, c.Own.settings = DataDir, Settings
	for _, m := range members {
		n.Write(m.settings,
			strings.Join(append(m.variables(files, strings.Join(initial, ",")), settings...), "\n")+"\n")
	}
	n.Install(Unit, fmt.Sprintf("User=%d\nGroup=%d\nEnvironmentFile=%s\nExecStart=/usr/local/bin/etcd",
		os.Getuid(), os.Getgid(), Settings))
	n.OnStart(Unit, c.Own.launch)
	n.OnStop(Unit, func() { c.Own.end(syscall.SIGTERM) })
	n.Boot(Unit)
	for _, peer := range c.Peers {
		peer.Start()
	}
	c.Own.Put("first")
	for _, peer := range c.Peers {
		peer.AwaitKey("first")
	}
	return c
}

// Damaged is a lone member with a damaged database, and a Snapshot that has the key "first" and not "second".
func Damaged(t testing.TB) *Cluster {
	t.Helper()
	c := New(t, 1)
	c.Own.Save(Snapshot)
	c.Own.Put("second")
	c.DamageDatabase()
	return c
}

func (m *Member) variables(files facts.EtcdEndpoint, initial string) []string {
	list := []string{
		"ETCD_NAME=" + m.Name, "ETCD_DATA_DIR=" + m.DataDir,
		"ETCD_INITIAL_CLUSTER=" + initial, "ETCD_INITIAL_CLUSTER_STATE=new",
		"ETCD_LISTEN_CLIENT_URLS=" + m.Client.URL, "ETCD_ADVERTISE_CLIENT_URLS=" + m.Client.URL,
		"ETCD_LISTEN_PEER_URLS=" + m.PeerURL, "ETCD_INITIAL_ADVERTISE_PEER_URLS=" + m.PeerURL,
	}
	for _, prefix := range []string{"ETCD_", "ETCD_PEER_"} {
		list = append(list, prefix+"CLIENT_CERT_AUTH=true", prefix+"TRUSTED_CA_FILE="+files.CAFile,
			prefix+"CERT_FILE="+files.CertFile, prefix+"KEY_FILE="+files.KeyFile)
	}
	return list
}

// Until repeats a request to the member until it succeeds.
func (m *Member) Until(what string, request func(context.Context, node.EtcdClient) error) {
	m.c.t.Helper()
	var err error
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(m.c.t.Context(), 3*time.Second)
		var client node.EtcdClient
		if client, err = node.DialEtcd(ctx, m.c.Node.Host, m.Client, nil); err == nil {
			err = request(ctx, client)
		}
		if cancel(); err == nil {
			return
		}
	}
	m.c.t.Fatalf("%s: %s: %v", m.Name, what, err)
}

// AwaitPort waits until the member listens for clients, which it does before it has quorum.
func (m *Member) AwaitPort() {
	m.Until("listen", func(ctx context.Context, _ node.EtcdClient) error {
		conn, err := m.c.Node.Host.Dial(ctx, strings.TrimPrefix(m.Client.URL, "https://"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Put writes a key, whose value is its name after "known-".
func (m *Member) Put(key string) {
	m.c.t.Helper()
	m.Store(key + "=known-" + key)
}

// Store writes a key=value.
func (m *Member) Store(entry string) {
	m.c.t.Helper()
	key, value, _ := strings.Cut(entry, "=")
	m.Until("put "+key, func(ctx context.Context, client node.EtcdClient) error {
		_, err := client.Put(ctx, &pb.PutRequest{Key: []byte(key), Value: []byte(value)})
		return err
	})
}

// Has reports whether the cluster has that key, as this member reads it.
func (m *Member) Has(key string) (has bool) {
	m.c.t.Helper()
	m.Until("get "+key, func(ctx context.Context, client node.EtcdClient) error {
		found, err := client.Range(ctx, &pb.RangeRequest{Key: []byte(key)})
		has = len(found.GetKvs()) == 1 && string(found.Kvs[0].Value) == "known-"+key
		return err
	})
	return has
}

// AwaitKey fails the test unless it does.
func (m *Member) AwaitKey(key string) {
	m.c.t.Helper()
	if !m.Has(key) {
		m.c.t.Fatalf("%s lacks %s", m.Name, key)
	}
}

// Members is its member list.
func (m *Member) Members() (members []*pb.Member) {
	m.c.t.Helper()
	m.Until("list members", func(ctx context.Context, client node.EtcdClient) error {
		list, err := client.MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
		members = list.GetMembers()
		return err
	})
	return members
}

// AwaitStatus returns once its status satisfies is.
func (m *Member) AwaitStatus(what string, is func(*pb.StatusResponse) bool) {
	m.c.t.Helper()
	m.Until(what, func(ctx context.Context, client node.EtcdClient) error {
		status, err := client.Status(ctx, &pb.StatusRequest{})
		if err == nil && !is(status) {
			return errors.New(status.String())
		}
		return err
	})
}

// Save writes its snapshot to a file of the node.
func (m *Member) Save(path string) {
	m.c.t.Helper()
	m.Until("save", func(ctx context.Context, client node.EtcdClient) error {
		var content []byte
		stream, err := client.Snapshot(ctx, &pb.SnapshotRequest{})
		for err == nil {
			var part *pb.SnapshotResponse
			part, err = stream.Recv()
			content = append(content, part.GetBlob()...)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		m.c.Node.Edit(path, string(content))
		return nil
	})
}

// DamageDatabase stops the node's member, and overwrites the start of each page that holds a known value.
func (c *Cluster) DamageDatabase() {
	c.Own.Stop()
	content, page := []byte(c.Node.Read(Database)), os.Getpagesize()
	for at := 0; at+page <= len(content); at += page {
		if strings.Contains(string(content[at:at+page]), "known-") {
			copy(content[at:], strings.Repeat("X", 64))
		}
	}
	c.Node.Edit(Database, string(content))
}

// DamageLog stops it, and changes a byte of the first known value in its log.
func (c *Cluster) DamageLog() {
	c.Own.Stop()
	c.Node.Edit(Log, strings.Replace(c.Node.Read(Log), "known-", "Known-", 1))
}
