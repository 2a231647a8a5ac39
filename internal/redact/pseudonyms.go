package redact

import (
	"crypto/sha256"
	"net"
	"net/netip"
	"regexp"
	"strings"
)

// A name's pseudonym is one of these labels, a hyphen and a code.
const (
	hostLabel   = "host"
	domainLabel = "domain"
	userLabel   = "user"
	wordLabel   = "word"

	// codeAlphabet has no vowel, so a code spells no word and few real names pass for one.
	codeAlphabet = "bcdfghjkmnpqrstvwxz23456789"
	codeLength   = 6

	pseudonymPattern = `(?i:host|domain|user|word)[-_][` + codeAlphabet + `]{6}`
)

var (
	pseudonym   = lazily(pseudonymPattern)
	replacement = lazily(pseudonymPattern + `|` + regexp.QuoteMeta(Mask))
)

func (r *Redactor) digest(text string) [sha256.Size]byte {
	return sha256.Sum256(append(append(make([]byte, 0, 128), r.key[:]...), text...))
}

// pseudonym keeps a capital or an underscore, since either may be why a name was refused.
func (r *Redactor) pseudonym(label, name string) string {
	lower := strings.ToLower(name)
	sum := r.digest(lower)
	text := append([]byte(label), '-')
	if strings.Contains(name, "_") {
		text[len(label)] = '_'
	}
	if lower != name {
		text[0] -= 'a' - 'A'
	}
	for _, b := range sum[:codeLength] {
		text = append(text, codeAlphabet[int(b)%len(codeAlphabet)])
	}
	return string(text)
}

func isPseudonym(name string) bool {
	return len(name) > codeLength && !isAlphanumeric(name[len(name)-codeLength-1]) &&
		pseudonym().FindString(name) == name
}

func insideReplacement(text string, start, end int) bool {
	const longest = len(domainLabel) + 1 + codeLength
	from := max(start-longest, 0)
	for _, m := range replacement().FindAllStringIndex(text[from:min(end+longest, len(text))], -1) {
		if from+m[0] <= start && end <= from+m[1] {
			return true
		}
	}
	return false
}

// WithoutPseudonyms puts one word for every name's pseudonym and another for every
// address that would get one, so that what two machines say can be compared.
func WithoutPseudonyms(text string) string {
	s := &search{Redactor: addressFinder, text: pseudonym().ReplaceAllString(text, "<name>")}
	for start, end := nextName(s.text, 0); start < end; start, end = nextName(s.text, end) {
		end = s.addresses(start, end)
	}
	for i := range s.swaps {
		s.swaps[i].with = "<address>"
	}
	return s.result()
}

var addressFinder = New(Options{Key: Key{1}})

var (
	// sharedRanges mean the same on every network: loopback, link-local, multicast and
	// masks, and the default ranges of Docker, Rancher's distributions, kubeadm and Flannel.
	sharedRanges = prefixes("0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3 " +
		"172.17.0.0/16 10.42.0.0/15 10.96.0.0/12 10.244.0.0/16 ::/8 ff00::/8")
	// An address in one of the privateRanges gets a pseudonym in the same one, and any other gets one outside them.
	privateRanges = prefixes(
		"10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/8 fd00::/8 fe80::/64 fec0::/10")
	globalIPv6 = prefixes("2000::/3")
)

func prefixes(list string) []netip.Prefix {
	var all []netip.Prefix
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func inAny(ranges []netip.Prefix, ip netip.Addr) bool {
	for _, p := range ranges {
		if p.Contains(ip) {
			return true
		}
	}
	return false
}

// pseudonymAddress flips each bit of the network by a keyed function of the bits before
// it. Two addresses therefore share exactly as long a prefix as their pseudonyms do,
// and every route, firewall rule and NO_PROXY range still covers what it covered.
func (r *Redactor) pseudonymAddress(ip netip.Addr) netip.Addr {
	networkBits := 64
	if ip.Is4() {
		networkBits = 24
	}
	from, to := ip.AsSlice(), ip.AsSlice()
	free := fixedBits(ip)
	var path, sum [16]byte
	for bit := range networkBits {
		place := byte(0x80) >> (bit % 8)
		if bit >= free {
			path[14], path[15] = byte(bit), byte(networkBits)
			// The first always flips, so that no address stands for itself.
			if r.block.Encrypt(sum[:], path[:]); bit == free || sum[0]&1 == 1 {
				to[bit/8] ^= place
			}
		}
		path[bit/8] |= from[bit/8] & place
	}
	// A long interface ID is as good as a serial number, and often holds the MAC.
	if ip.Is6() && [6]byte(from[8:14]) != [6]byte{} {
		sum := r.digest(string(from[8:]))
		copy(to[8:], sum[:])
	}
	pseudonym, _ := netip.AddrFromSlice(to)
	return pseudonym
}

// fixedBits counts the leading bits that decide which of the known ranges an address is in.
func fixedBits(ip netip.Addr) int {
	fixed := 0
	for _, ranges := range [][]netip.Prefix{sharedRanges, privateRanges, globalIPv6} {
		for _, p := range ranges {
			for p.Addr().Is4() == ip.Is4() && fixed < p.Bits() && netip.PrefixFrom(p.Addr(), fixed).Contains(ip) {
				fixed++
			}
		}
	}
	return fixed
}

// pseudonymMAC is a locally administered one.
func (r *Redactor) pseudonymMAC(mac net.HardwareAddr) string {
	sum := r.digest(string(mac))
	sum[0] = 0x02
	return net.HardwareAddr(sum[:len(mac)]).String()
}
