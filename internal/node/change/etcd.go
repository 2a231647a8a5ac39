package change

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"k8s-wizard/internal/etcdfiles"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
	"k8s-wizard/internal/plan"
)

// notYet are etcd's refusals that pass: its members have only just met, or a learner is still catching up.
var notYet = []string{"unhealthy cluster", "in sync with leader", "request timed out", "leader changed", "no leader"}

// Order does nothing where its effect is already in place.
func (m Machine) Order(ctx context.Context, order plan.Order) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := node.DialEtcd(ctx, m.Host, order.Via, nil)
	if err != nil {
		return err
	}
	for {
		err := give(ctx, client, order)
		if err == nil || !slices.ContainsFunc(notYet,
			func(words string) bool { return strings.Contains(err.Error(), words) }) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pollInterval):
		}
	}
}

func give(ctx context.Context, client node.EtcdClient, order plan.Order) error {
	switch order.Verb {
	case plan.Compact:
		return compact(ctx, client)
	case plan.Defragment:
		_, err := client.Defragment(ctx, &pb.DefragmentRequest{})
		return err
	case plan.DisarmSpace:
		return disarmSpace(ctx, client)
	default:
		return changeMembers(ctx, client, order)
	}
}

func compact(ctx context.Context, client node.EtcdClient) error {
	status, err := client.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return err
	}
	_, err = client.Compact(ctx, &pb.CompactionRequest{Revision: status.GetHeader().GetRevision(), Physical: true})
	if err != nil && strings.Contains(err.Error(), "has been compacted") {
		return nil
	}
	return err
}

// disarmSpace leaves a CORRUPT alarm standing.
func disarmSpace(ctx context.Context, client node.EtcdClient) error {
	raised, err := client.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
	for _, alarm := range raised.GetAlarms() {
		if err == nil && alarm.Alarm == pb.AlarmType_NOSPACE {
			_, err = client.Alarm(ctx, &pb.AlarmRequest{
				Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm,
			})
		}
	}
	return err
}

func changeMembers(ctx context.Context, client node.EtcdClient, order plan.Order) error {
	list, err := client.MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
	if err != nil {
		return err
	}
	var member *pb.Member
	for _, listed := range list.Members {
		if strconv.FormatUint(listed.ID, 16) == order.ID || slices.Contains(listed.PeerURLs, order.PeerURL) {
			member = listed
		}
	}
	switch {
	case order.Verb == plan.RemoveMember && member != nil:
		_, err = client.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: member.ID})
	case order.Verb == plan.AddLearner && member == nil:
		_, err = client.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{order.PeerURL}, IsLearner: true})
	case order.Verb == plan.Promote && member == nil:
		err = fmt.Errorf("no member has %s", order.PeerURL)
	case order.Verb == plan.Promote && member.IsLearner:
		_, err = client.MemberPromote(ctx, &pb.MemberPromoteRequest{ID: member.ID})
	}
	return err
}

func (m Machine) databaseSize(ctx context.Context, member facts.EtcdEndpoint) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := node.DialEtcd(ctx, m.Host, member, nil)
	if err != nil {
		return 0, err
	}
	status, err := client.Status(ctx, &pb.StatusRequest{})
	return status.GetDbSize(), err
}

// saveSnapshot streams a live member's snapshot to a real path, and reads it back from the disk.
func (m Machine) saveSnapshot(ctx context.Context, member facts.EtcdEndpoint, name string, copied func(int)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client, err := node.DialEtcd(ctx, m.Host, member, nil)
	if err != nil {
		return err
	}
	stream, err := client.Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return err
	}
	stalled := time.AfterFunc(time.Minute, cancel)
	defer stalled.Stop()
	err = writeNew(name, func(file io.Writer) error {
		for {
			part, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if _, err := file.Write(part.Blob); err != nil {
				return err
			}
			stalled.Reset(time.Minute)
			copied(len(part.Blob))
		}
	})
	if stalled.Stop(); err != nil {
		return err
	}
	return readBack(name, func(file io.ReaderAt, size int64) error {
		snapshot, err := etcdfiles.OpenSnapshot(file, size)
		if err == nil {
			_, err = snapshot.Verify(ctx, io.Discard)
		}
		return err
	})
}
