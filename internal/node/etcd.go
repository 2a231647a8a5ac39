package node

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"k8s-wizard/internal/facts"
)

// EtcdReader is the part of etcd's API that changes nothing. Even listing alarms would be a proposal.
type EtcdReader interface {
	Status(context.Context, *pb.StatusRequest, ...grpc.CallOption) (*pb.StatusResponse, error)
	MemberList(context.Context, *pb.MemberListRequest, ...grpc.CallOption) (*pb.MemberListResponse, error)
	Range(context.Context, *pb.RangeRequest, ...grpc.CallOption) (*pb.RangeResponse, error)
}

// EtcdClient is all of it, for one member, with no retries and no balancing behind the caller's back.
type EtcdClient struct {
	pb.KVClient
	pb.ClusterClient
	pb.MaintenanceClient
}

// EtcdAddress is the host and port of a member's URL.
func EtcdAddress(endpoint facts.EtcdEndpoint) (string, error) {
	target, err := url.Parse(endpoint.URL)
	if err != nil || target.Port() == "" {
		return "", &facts.Problem{Reason: facts.Malformed, Subject: endpoint.URL}
	}
	return target.Host, nil
}

// EtcdTLS verifies a member against the endpoint's CA. It is nil for a URL without TLS.
func (h *Host) EtcdTLS(endpoint facts.EtcdEndpoint) (*tls.Config, error) {
	target, err := url.Parse(endpoint.URL)
	if err != nil || target.Scheme != "https" {
		return nil, err
	}
	var pems [3][]byte
	for i, file := range []string{endpoint.CAFile, endpoint.CertFile, endpoint.KeyFile} {
		if file == "" {
			return nil, &facts.Problem{Reason: facts.Missing, Subject: "etcd --cert-file"}
		}
		if pems[i], err = h.ReadFile(file); err != nil {
			return nil, facts.ProblemOf(file, err)
		}
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pems[0])
	pair, err := tls.X509KeyPair(pems[1], pems[2])
	if err != nil {
		return nil, facts.Because(facts.Malformed, endpoint.CertFile, err)
	}
	return &tls.Config{ServerName: target.Hostname(), RootCAs: roots, Certificates: []tls.Certificate{pair}}, nil
}

// Etcd connects for reading. onConnect, if set, is told how each attempt to open the socket ended.
func (h *Host) Etcd(ctx context.Context, endpoint facts.EtcdEndpoint, onConnect func(error)) (EtcdReader, error) {
	return DialEtcd(ctx, h, endpoint, onConnect)
}

// DialEtcd connects to one member. The connection closes when ctx ends.
func DialEtcd(ctx context.Context, h *Host, endpoint facts.EtcdEndpoint, onConnect func(error)) (EtcdClient, error) {
	address, err := EtcdAddress(endpoint)
	if err != nil {
		return EtcdClient{}, err
	}
	security := insecure.NewCredentials()
	if config, err := h.EtcdTLS(endpoint); err != nil {
		return EtcdClient{}, err
	} else if config != nil {
		security = credentials.NewTLS(config)
	}
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security), grpc.WithNoProxy(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 24 * time.Hour}),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := h.Dial(ctx, address)
			if onConnect != nil {
				onConnect(err)
			}
			return conn, err
		}))
	if err != nil {
		return EtcdClient{}, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return EtcdClient{pb.NewKVClient(conn), pb.NewClusterClient(conn), pb.NewMaintenanceClient(conn)}, nil
}
