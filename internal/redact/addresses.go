package redact

import (
	"bytes"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	macLength = len("00:00:00:00:00:00")
	// netfilter logs both of a frame's addresses and its type as one.
	frameLength = 2*(macLength+1) + len("08:00")
)

var (
	// What makes four numbers a version: its name, an image's repository, or a kernel's release before them.
	beforeVersion = lazily(`(?:(?i:version|release)[\\"':= ]*|\w/[a-z][\w.-]*:|(?:^|[^\d.])\d+\.\d+\.\d+-)$`)
	// A program whose releases have four numbers, or may be written so.
	beforeRelease = lazily(`(?i)(?:kernel|linux|内核|版本|containerd(?:\.io)?|docker(?:-ce)?|` +
		`cri-?o|runc|openresty|tengine|systemd|glibc|openssl|driver|firmware|bios|` +
		`rancher|k3s|rke2?|kubernetes|k8s|calico|cilium|helm|chart|iptables|\bver\.?)(?:://|[\\"':=/ -]|：|是|为)*$`)
	afterVersion = lazily(`^(?:[-+~][A-Za-z]|\.(?:el|fc|al|ky|oe)\d)`)
)

// addresses finds those in the name between start and end. It returns where the
// name ends, which is further on if colons go on to make it an IPv6 address or a MAC.
func (s *search) addresses(start, end int) int {
	if end-start >= len("1.2.3.4") {
		for i := start; i < end; i++ {
			if digits[s.text[i]] {
				i = s.ipv4(i, end)
			}
		}
		if at := end - macLength; at >= start && s.text[at+2] == '-' && !alphanumerics.at(s.text, at-1) &&
			strings.ContainsAny(s.text[at:end], "abcdefABCDEF") {
			s.mac(at)
		}
	}
	if end < len(s.text) && s.text[end] == ':' {
		group := max(alphanumerics.start(s.text, end), start)
		if end-group <= 4 && hexDigits.spells(s.text[group:end]) {
			return max(s.withColons(group), end)
		}
	}
	return end
}

// ipv4 reads four numbers parted by dots or, as in a name, by hyphens or underscores.
// It returns where to go on.
func (s *search) ipv4(start, limit int) int {
	text := s.text[:limit]
	first := digits.end(text, start)
	if first == limit || isAlphanumeric(text[first]) {
		return first
	}
	var octets [4]byte
	separator, end := text[first], start-1
	for i := range octets {
		from := end + 1
		if i > 0 && (end == limit || text[end] != separator) {
			return first
		}
		if end = digits.end(text, from); end == from || end-from > 3 || end-from > 1 && text[from] == '0' {
			return first
		}
		n, _ := strconv.Atoi(text[from:end]) // they are digits
		if n > 255 {
			return first
		}
		octets[i] = byte(n)
	}
	reversed := strings.HasPrefix(text[end:], ".in-addr.arpa")
	if reversed {
		slices.Reverse(octets[:])
	}
	ip := netip.AddrFrom4(octets)
	if !reversed && !s.readsAsAddress(ip, start, end, separator) {
		return first
	}
	if !inAny(sharedRanges, ip) && !publicResolvers[ip] {
		parts := strings.Split(s.pseudonymAt(ip, end).String(), ".")
		if reversed {
			slices.Reverse(parts)
		}
		s.swap(start, end, strings.Join(parts, string(separator)))
	}
	return end
}

// readsAsAddress tells an address from a version, a date or an OID. A private one needs less to go by.
func (s *search) readsAsAddress(ip netip.Addr, start, end int, separator byte) bool {
	before, after := s.text[max(start-48, 0):start], s.text[end:]
	escaped := strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `\t`) ||
		len(before) > 2 && before[len(before)-3] == '%' ||
		len(before) > 5 && strings.HasPrefix(before[len(before)-6:], `\u00`)
	glued := letters.at(s.text, start-1) && !escaped
	// number is the one before these four, if it is joined to them as they are to each other.
	number := ""
	if last := len(before) - 1; last > 0 && before[last] == separator {
		if from := alphanumerics.start(before, last); digits.spells(before[from:last]) {
			number = before[from:last]
		}
	}
	if inAny(privateRanges, ip) || inAny(sharedRanges, ip) {
		isDate := separator != '.' && len(number) == len("2006")
		return (number == "" || separator != '.') && !isDate && (!glued || lowerByte(s.text[start-1]) != 'v')
	}
	goesOn := startsWithAny(after, string(separator)) && digits.at(after, 1)
	switch lowMajor := ip.As4()[0] < 10; {
	case glued, number != "", letters.at(after, 0), goesOn && (lowMajor || separator != '.'), separator == '_':
		return false
	case separator == '-':
		return !lowMajor && startsWithAny(after, ".") ||
			strings.HasSuffix(before, "-") && (!lowMajor || strings.HasSuffix(before, "ec2-"))
	case ip.As4()[0] < 30 && ip.As4()[1] < 40 && !startsWithAny(after, ":/") && beforeRelease().MatchString(before):
		return false
	default:
		return !beforeVersion().MatchString(before) && (!lowMajor || !afterVersion().MatchString(after))
	}
}

// pseudonymAt keeps the host bits zero in a network such as 10.8.0.0/16, whose address ends at end.
func (s *search) pseudonymAt(ip netip.Addr, end int) netip.Addr {
	pseudonym := s.pseudonymAddress(ip)
	if startsWithAny(s.text[end:], "/") {
		bits, err := strconv.Atoi(s.text[end+1 : digits.end(s.text, end+1)])
		if network, _ := ip.Prefix(bits); err == nil && network.Addr() == ip {
			return netip.PrefixFrom(pseudonym, bits).Masked().Addr()
		}
	}
	return pseudonym
}

// withColons reads the hexadecimal groups at start, and returns where they end.
func (s *search) withColons(start int) int {
	end := hexAndColons.end(s.text, start)
	if alphanumerics.at(s.text, end) ||
		startsWithAny(s.text[end:], ".") && digits.at(s.text, end+1) &&
			s.text[end-1] != ':' && !strings.Contains(s.text[start:end], "::") {
		end = start + strings.LastIndexByte(s.text[start:end], ':') // the last group begins a word, or an IPv4 address
	}
	run := s.text[start:end]
	if !strings.HasSuffix(run, "::") {
		run = strings.TrimSuffix(run, ":")
	}
	colons := strings.Count(run, ":")
	inPairs := len(run) == 3*colons+2 && !strings.Contains(run, "::")
	switch {
	case inPairs && len(run) == macLength:
		s.mac(start)
	case inPairs && len(run) == frameLength && strings.HasSuffix(s.text[:start], "MAC="):
		s.mac(start)
		s.mac(start + macLength + 1)
	case inPairs && len(run) > macLength: // a fingerprint
	case colons >= 7 || strings.Contains(run, "::") && strings.ContainsAny(run, digitChars):
		return s.ipv6(start, run)
	default:
		return start
	}
	return start + len(run)
}

func (s *search) ipv6(start int, run string) int {
	ip, err := netip.ParseAddr(run)
	if err != nil {
		run = run[:strings.LastIndexByte(run, ':')] // it may be a port
		if ip, err = netip.ParseAddr(run); err != nil {
			return start
		}
	}
	end := start + len(run)
	if inAny(privateRanges, ip) || inAny(globalIPv6, ip) && !publicResolvers[ip] {
		s.swap(start, end, s.pseudonymAt(ip, end).String())
	}
	return end
}

// mac leaves those of one repeated byte: none, broadcast, and the one Calico gives every pod.
func (s *search) mac(start int) {
	text := s.text[start : start+macLength]
	if mac, err := net.ParseMAC(text); err == nil && bytes.Count(mac, mac[:1]) < len(mac) {
		s.swap(start, start+macLength, strings.ReplaceAll(s.pseudonymMAC(mac), ":", text[2:3]))
	}
}
