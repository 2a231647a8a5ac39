package etcdfiles

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"k8s-wizard/internal/facts"
)

const bootstrapPrefix = "/bootstrap/"

// Contents is what a database holds.
type Contents struct {
	facts.Database
	// bootstrap are the keys under which RKE2 or k3s keep the cluster's certificates. They derive from its token.
	bootstrap []string
}

// FitOf tells whether RKE2 or k3s could open the database with that token.
func (c Contents) FitOf(token string) facts.TokenFit {
	password := token
	if _, credentials, full := strings.Cut(token, "::"); full && strings.HasPrefix(token, "K10") {
		_, password, _ = strings.Cut(credentials, ":")
	}
	// Old releases used the whole token, or none; newer ones migrate both.
	opens := slices.ContainsFunc([]string{password, token, ""}, func(secret string) bool {
		sum := sha256.Sum256([]byte(secret))
		return slices.Contains(c.bootstrap, bootstrapPrefix+hex.EncodeToString(sum[:6]))
	})
	switch {
	case len(c.bootstrap) == 0:
		return ""
	case opens:
		return facts.TokenFits
	case token == "":
		return facts.NoToken
	}
	return facts.TokenDiffers
}

// reader gathers Contents from a walk.
type reader struct {
	Contents
	seed maphash.Seed
	// latest holds each key's last revision by the key's hash, negated if that deleted it.
	latest map[uint64]int64
	// encrypted holds, by the same hash, what a key's last value is encrypted with.
	encrypted map[uint64]string
	record    mvccpb.KeyValue
}

// ReadDatabase reads every page. Damage is part of the answer, and no error.
func ReadDatabase(ctx context.Context, file io.ReaderAt, size int64) (Contents, error) {
	r := &reader{seed: maphash.MakeSeed(), latest: make(map[uint64]int64), encrypted: make(map[uint64]string)}
	err := walk(ctx, file, size, r.visit)
	if r.Damage = Damaged(err); err != nil && r.Damage == "" {
		return Contents{}, err
	}
	for _, revision := range r.latest {
		if revision > 0 {
			r.Keys++
		}
	}
	r.bootstrap = slices.DeleteFunc(r.bootstrap, func(key string) bool {
		return r.latest[maphash.String(r.seed, key)] < 0
	})
	r.EncryptedWith = slices.Compact(slices.Sorted(maps.Values(r.encrypted)))
	r.Revision = max(r.Revision, 1) // where an empty store begins
	slices.SortFunc(r.Members, func(a, b facts.Member) int { return cmp.Compare(a.ID, b.ID) })
	return r.Contents, nil
}

func (r *reader) visit(bucket string, key, value []byte) error {
	switch name := string(key); {
	case bucket == "key":
		return r.revision(key, value)
	case bucket == "members":
		return r.member(value)
	case bucket == "cluster" && name == "clusterVersion":
		r.Version = string(value)
	case bucket == "meta" && name == "consistent_index" && len(value) == 8:
		r.Applied = binary.BigEndian.Uint64(value)
	case bucket == "meta" && name == "finishedCompactRev" && len(value) >= 8:
		r.Revision = max(r.Revision, int64(binary.BigEndian.Uint64(value)))
	}
	return nil
}

// revision reads one change. Its key is two numbers around an underscore, and then a "t" for a deletion.
func (r *reader) revision(key, value []byte) error {
	const length = 17
	if len(key) < length || key[8] != '_' {
		return errors.New("malformed revision")
	}
	r.record.Key, r.record.Value = r.record.Key[:0], r.record.Value[:0]
	if err := r.record.Unmarshal(value); err != nil {
		return err
	}
	revision, hash := int64(binary.BigEndian.Uint64(key)), maphash.Bytes(r.seed, r.record.Key)
	r.Revision = max(r.Revision, revision)
	if seen := r.latest[hash]; revision >= max(seen, -seen) {
		if r.latest[hash] = revision; len(key) > length {
			r.latest[hash] = -revision
		}
		r.latestValue(hash)
	}
	if bytes.HasPrefix(r.record.Key, []byte(bootstrapPrefix)) {
		r.bootstrap = append(r.bootstrap, string(r.record.Key))
	}
	return nil
}

// latestValue notes what Kubernetes has stored in the record, which is its key's newest so far.
func (r *reader) latestValue(hash uint64) {
	if provider := encryptedWith(r.record.Value); provider != "" {
		r.encrypted[hash] = provider
	} else {
		delete(r.encrypted, hash)
	}
	if string(r.record.Key) == SystemNamespace {
		r.Kubernetes = IdentityOf(r.record.Value)
	}
}

func (r *reader) member(value []byte) error {
	var member JSONMember
	if err := json.Unmarshal(value, &member); err != nil {
		return err
	}
	r.Members = append(r.Members, member.Fact())
	return nil
}

// JSONMember is a member as etcd stores it, and as its peer port lists it.
type JSONMember struct {
	ID                   uint64
	Name                 string
	PeerURLs, ClientURLs []string
	IsLearner            bool
}

// Fact keeps one URL of each kind.
func (m JSONMember) Fact() facts.Member {
	return facts.Member{
		ID: HexID(m.ID), Name: m.Name, PeerURL: cmp.Or(m.PeerURLs...),
		ClientURL: cmp.Or(m.ClientURLs...), Learner: m.IsLearner,
	}
}

// HexID writes an ID as etcdctl does, and none as nothing.
func HexID(id uint64) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatUint(id, 16)
}
