package probes

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.EtcdHealth, (*Run).etcdHealth)
	register(facts.EtcdPeer, (*Run).etcdPeer)
	register(facts.EtcdStatus, (*Run).etcdStatus)
	register(facts.EtcdKeys, (*Run).etcdKeys)
}

// A member that takes this share of a probe's time to say anything is taken to be silent.
const etcdPatience = 0.4

// etcdGet fetches a path from a member. reached is false if its socket did not open.
func (run *Run) etcdGet(
	ctx context.Context, endpoint facts.EtcdEndpoint, path string,
) (reply node.Reply, reached bool, err error) {
	address, err := node.EtcdAddress(endpoint)
	if err != nil {
		return reply, false, err
	}
	var conn net.Conn
	if conn, err = run.Host.Dial(ctx, address); err != nil {
		return reply, false, err
	}
	defer conn.Close()
	if config, err := run.Host.EtcdTLS(endpoint); err != nil {
		return reply, true, err
	} else if config != nil {
		conn = tls.Client(conn, config)
	}
	reply, err = run.Host.GetAs(ctx, conn, strings.TrimSuffix(endpoint.URL, "/")+path, "")
	return reply, true, err
}

// A dying process may close its callers' sockets before the one it listens on, so one redial can be too few.
const etcdRedials = 2

// redialled asks again at once when an exchange breaks off. A member that keeps crashing listens
// for a moment each time, and only the next dial tells it from one that turns this caller away.
func redialled[Answer any](
	endpoint facts.EtcdEndpoint, ask func(context.Context, facts.EtcdEndpoint) (Answer, error),
) func(context.Context) (Answer, error) {
	return func(ctx context.Context) (Answer, error) {
		first, err := ask(ctx, endpoint)
		for left, last := etcdRedials, err; left > 0 && facts.Is(last, facts.Failed) && ctx.Err() == nil; left-- {
			var next Answer
			if next, last = ask(ctx, endpoint); last == nil {
				return next, nil
			}
		}
		return first, err
	}
}

func (run *Run) etcdHealth(ctx context.Context, endpoint facts.EtcdEndpoint) (facts.Health, error) {
	unhealthy := func(h facts.Health) bool { return h.Listening && !h.Healthy }
	return twice(ctx, run, unhealthy, redialled(endpoint, run.etcdHealthNow))
}

func (run *Run) etcdHealthNow(ctx context.Context, endpoint facts.EtcdEndpoint) (facts.Health, error) {
	reply, reached, err := run.etcdGet(ctx, endpoint, "/health")
	if !reached && errors.Is(err, syscall.ECONNREFUSED) {
		return facts.Health{Detail: err.Error()}, nil
	} else if err != nil {
		return facts.Health{}, facts.ProblemOf(endpoint.URL, err)
	}
	var said struct{ Health string }
	if err := json.Unmarshal(reply.Body, &said); err != nil {
		return facts.Health{}, facts.Because(facts.Malformed, endpoint.URL, err)
	}
	return facts.Health{
		Listening: true, Healthy: said.Health == "true", Detail: strings.TrimSpace(string(reply.Body)),
	}, nil
}

func (run *Run) etcdPeer(ctx context.Context, endpoint facts.EtcdEndpoint) (facts.PeerView, error) {
	if _, err := node.EtcdAddress(endpoint); err != nil {
		return facts.PeerView{}, err
	}
	brief, cancel := run.part(ctx, etcdPatience)
	defer cancel()
	reply, reached, err := run.etcdGet(brief, endpoint, "/members")
	var members []etcdfiles.JSONMember
	if err == nil {
		err = json.Unmarshal(reply.Body, &members)
	}
	if err != nil {
		return facts.PeerView{Answers: reached, Error: err.Error()}, ctx.Err()
	}
	view := facts.PeerView{Answers: true, Cluster: reply.Header.Get("X-Etcd-Cluster-ID")}
	for _, member := range members {
		view.Members = append(view.Members, member.Fact())
	}
	return view, nil
}

var alarmText = regexp.MustCompile(`(?:memberID:(\d+) +)?alarm:(\w+)`)

func (run *Run) etcdStatus(ctx context.Context, endpoint facts.EtcdEndpoint) (facts.MemberStatus, error) {
	electing := func(s facts.MemberStatus) bool { return s.Serving && s.Leader == "" }
	return twice(ctx, run, electing, redialled(endpoint, run.etcdStatusNow))
}

func (run *Run) etcdStatusNow(ctx context.Context, endpoint facts.EtcdEndpoint) (facts.MemberStatus, error) {
	var reached atomic.Bool
	client, err := run.Host.Etcd(ctx, endpoint, func(err error) { reached.Store(err == nil) })
	if err != nil {
		return facts.MemberStatus{}, err
	}
	brief, cancel := run.part(ctx, etcdPatience)
	defer cancel()
	said, err := client.Status(brief, &pb.StatusRequest{})
	if err != nil && reached.Load() && status.Code(err) != codes.DeadlineExceeded {
		// it runs, and will not talk to this certificate
		return facts.MemberStatus{}, facts.ProblemOf(endpoint.URL, err)
	} else if err != nil {
		return facts.MemberStatus{Listening: reached.Load(), Error: status.Convert(err).Message()}, ctx.Err()
	}
	s := facts.MemberStatus{
		Listening: true, Serving: true, Version: said.Version, Size: said.DbSize,
		InUse: said.DbSizeInUse, Index: said.RaftIndex, Revision: said.GetHeader().GetRevision(),
		ID:      etcdfiles.HexID(said.GetHeader().GetMemberId()),
		Cluster: etcdfiles.HexID(said.GetHeader().GetClusterId()), Leader: etcdfiles.HexID(said.Leader),
	}
	for _, alarm := range alarmText.FindAllStringSubmatch(strings.Join(said.Errors, "\n"), -1) {
		id, _ := strconv.ParseUint(alarm[1], 10, 64)
		s.Alarms = append(s.Alarms, facts.Alarm{ID: etcdfiles.HexID(id), Name: alarm[2]})
	}
	if said.IsLearner {
		return s, nil // it answers nothing else
	}
	list, err := client.MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return s, facts.ProblemOf(endpoint.URL, err)
	}
	for _, m := range list.Members {
		s.Members = append(s.Members, etcdfiles.JSONMember{
			ID: m.ID, Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, IsLearner: m.IsLearner,
		}.Fact())
	}
	// A member that serves no Kubernetes, or wants a password, has no identity to show.
	found, _ := client.Range(ctx, &pb.RangeRequest{Key: []byte(etcdfiles.SystemNamespace), Serializable: true})
	if len(found.GetKvs()) == 1 {
		s.Kubernetes = etcdfiles.IdentityOf(found.Kvs[0].Value)
	}
	if s.Quorum = s.Leader != ""; s.Quorum && len(s.Members) > 1 {
		// A leader that has just lost its majority still names itself.
		brief, cancel := run.part(ctx, etcdPatience)
		defer cancel()
		_, err := client.Range(brief, &pb.RangeRequest{Key: []byte("health"), CountOnly: true})
		s.Quorum = status.Code(err) != codes.DeadlineExceeded && status.Code(err) != codes.Unavailable
	}
	return s, nil
}

func (run *Run) etcdKeys(ctx context.Context, query facts.KeyQuery) (int64, error) {
	client, err := run.Host.Etcd(ctx, query.Member, nil)
	if err != nil {
		return 0, err
	}
	request := &pb.RangeRequest{Key: []byte(query.Key), CountOnly: true, Serializable: true}
	if query.Key == "" {
		request.Key, request.RangeEnd = []byte{0}, []byte{0}
	} else if query.Under {
		request.Key, request.RangeEnd = []byte(query.Key+"/"), []byte(query.Key+"0") // the character after the slash
	}
	found, err := client.Range(ctx, request)
	if status.Code(err) == codes.DeadlineExceeded {
		err = context.DeadlineExceeded
	}
	if err != nil {
		return 0, facts.ProblemOf(query.Member.URL, err)
	}
	return found.Count, nil
}
