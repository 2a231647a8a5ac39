package etcdfiles

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"k8s-wizard/internal/facts"
)

// SystemNamespace is the key of the object that every Kubernetes cluster creates first, and never replaces.
const SystemNamespace = "/registry/namespaces/kube-system"

// IdentityOf reads that object as an API server stores it. It is zero if the value is encrypted.
func IdentityOf(namespace []byte) facts.ClusterIdentity {
	var object struct {
		Metadata struct {
			UID               string
			CreationTimestamp time.Time
		}
	}
	meta := &object.Metadata
	if envelope, isProtobuf := bytes.CutPrefix(namespace, []byte("k8s\x00")); isProtobuf {
		// The numbers of runtime.Unknown's raw, Namespace's metadata, and two fields of ObjectMeta.
		const raw, metadata, uid, created = 2, 1, 5, 8
		fields := field(field(envelope, raw), metadata)
		seconds, _ := protowire.ConsumeVarint(bytes.TrimPrefix(field(fields, created),
			protowire.AppendTag(nil, 1, protowire.VarintType)))
		meta.UID, meta.CreationTimestamp = string(field(fields, uid)), time.Unix(int64(seconds), 0)
	} else if json.Unmarshal(namespace, &object) != nil {
		return facts.ClusterIdentity{}
	}
	if meta.UID == "" {
		return facts.ClusterIdentity{}
	}
	sum := sha256.Sum256([]byte(meta.UID))
	return facts.ClusterIdentity{ID: hex.EncodeToString(sum[:8]), Created: meta.CreationTimestamp.UTC()}
}

// field is a protobuf message's string or message of that number; nil if it has none.
func field(message []byte, wanted protowire.Number) []byte {
	for {
		number, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			return value
		}
		message = message[length:]
	}
}

// encryptedWith turns a value that begins k8s:enc:aescbc:v1:key1: into aescbc/key1. It is empty for one in clear.
func encryptedWith(value []byte) string {
	rest, encrypted := bytes.CutPrefix(value, []byte("k8s:enc:"))
	if !encrypted {
		return ""
	}
	parts := bytes.SplitN(rest, []byte(":"), 4)
	if len(parts) < 4 {
		return ""
	}
	return string(parts[0]) + "/" + string(parts[2])
}
