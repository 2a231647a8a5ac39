package flows

import (
	"cmp"
	"net/netip"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

const etcdAddressCheck CheckID = "etcd-address"

var _ = etcdSubject.AddCheck(Check{
	ID:             etcdAddressCheck,
	Run:            onEtcdHost(checkEtcdAddress),
	WithoutKubelet: true,
})

const EtcdAddressChanged CauseID = "etcd-address-changed"

var _ = etcdSubject.AddCause(Cause{
	ID:         EtcdAddressChanged,
	Symptom:    Etcd,
	Layer:      DatastoreLayer,
	Check:      etcdAddressCheck,
	Explains:   append([]CauseID{CertSANMissing, NodeIPWrong}, etcdDownSymptoms...),
	Remedies:   []Remedy{{ID: "reset-address", Plan: resetAddress}},
	Signatures: etcdAddressChangedLines,
	Inspect:    []string{"ip", "-brief", "address"},
	Guide:      guideToAddress,
})

var etcdAddressChangedLines = lines{
	proves("etcd-address-not-local", "bind: cannot assign requested address").with(":2379", ":2380", "etcd"),
	proves("etcd-member-elsewhere", "this server is a not a member of the etcd cluster", "this server is not a member of the etcd cluster"),
	suggests("etcd-peer-url-differs", "--initial-cluster has ", "--initial-cluster must include", "--initial-advertise-peer-urls has ").until(etcdServing),
}.until(etcdRestored)

// lostAddress is the address that this member is known by, or binds, and that the host no longer has.
// One that it only advertises may be a NAT's.
func lostAddress(env Env, r roster) (address string, seen msg.Message) {
	foreign := func(address string) bool {
		ip, err := netip.ParseAddr(hostOf(address))
		return err == nil && !ip.IsUnspecified() && !env.Node.IsSelf(ip.String()) && len(env.Node.Addresses) > 0
	}
	if foreign(r.etcd.Binds) && !r.own.Quorum {
		return hostOf(r.etcd.Binds), msg.New("evidence.binds-foreign", "url", r.etcd.Binds)
	}
	for _, m := range r.members {
		if m.ID == r.id && foreign(m.PeerURL) && r.etcd.Peer.URL != "" && hostOf(m.PeerURL) != hostOf(r.etcd.Peer.URL) {
			return hostOf(m.PeerURL), msg.New("evidence.listed-foreign", "url", m.PeerURL, "now", r.etcd.Peer.URL)
		}
	}
	return "", msg.Message{}
}

func checkEtcdAddress(env Env, etcd *facts.Etcd) (Result, error) {
	r, err := readRoster(env, etcd)
	address, seen := lostAddress(env, r)
	if address == "" {
		return passed(raw(etcd.Peer.URL)), err
	}
	f := found(EtcdAddressChanged, env.unlessSettling(Confirmed), append([]Evidence{{Text: seen}}, dyingWords(env, etcd, etcdAddressChangedLines)...)...)
	// A lone etcd never dials its own entry. RKE2 and k3s compare it, and refuse to start.
	if r.own.Quorum && len(r.members) == 1 && !isSupervised(env.Node) {
		return warned(seen, f), nil
	}
	return failed(seen, f), nil
}

func guideToAddress(env Env, f Finding) []Instruction {
	etcd := env.Node.Layout.Etcd
	if etcd == nil || f.Reported {
		return nil
	}
	r, _ := readRoster(env, etcd) // the finding stands without it
	address, _ := lostAddress(env, r)
	steps := []Instruction{advise(msg.New("guide.address-back", "address", address), "ip", "-brief", "address")}
	switch {
	case etcd.Managed:
		return append(steps, advise(msg.New("guide.rancher-replace")))
	case isSupervised(env.Node):
		return append(steps, advise(msg.New("guide.address-supervised")))
	}
	return append(steps, advise(msg.New("guide.address-settings", "address", address)),
		advise(msg.New("guide.address-update"), "etcdctl", "member", "update", cmp.Or(r.id, "ID"), "--peer-urls="+r.memberAt("NEW-ADDRESS").PeerURL))
}
