package redact

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// sightings are the names that a text shows to be those of hosts, domains or Services.
type sightings map[string]role

func (s sightings) add(name string, as role) { s[name] = max(s[name], as) }

// addList takes names parted by commas or spaces, each perhaps with a port.
func (s sightings) addList(list string, as role) {
	for _, entry := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }) {
		host, port, _ := strings.Cut(entry, ":")
		if isTopLevel := strings.LastIndexByte(host, '.') == 0; !isTopLevel && (port == "" || digits.spells(port)) {
			s.add(host, as)
		}
	}
}

// hostKeys are the words, in lower case and without their dashes, that a host's name follows.
var hostKeys = map[string]role{
	"node": asNode, "nodes": asNode, "nodename": asNode,
	"node-name": asNode, "node_name": asNode, "k3s_node_name": asNode,
	"rke2_node_name": asNode, "cattle_node_name": asNode, "hostname": asNode,
	"hostname-override": asNode, "hostname_override": asNode,
	"hostnameoverride": asNode, "set-hostname": asNode, "leases": asNode, "csinodes": asNode,
	"host": asServer, "server": asServer, "servername": asServer,
	"tls-san": asServer, "lookup": asServer, "dns": asServer,
}

var (
	keyOpeners  = byteSetOf("-_cdhklnrstvCDHKLNRS")
	gapBytes    = byteSetOf(" \t=:\\\"'[/")
	webSchemes  = wordSet("http https ws wss tcp ssh socks5 mysql postgres nfs")
	serverPorts = wordSet("443 6443 8443 9345 2379 2380 10250 5000 3128 8080")

	// The rest of a syslog header, after the host; the PID may be missing only after a month's name.
	syslogProgram = lazily(`^ [\w./()@-]+(\[\d+\])?: `)
	syslogDate    = lazily(`(?:[A-Z][a-z]{2}|月) +\d+ $|\dT$`)
	coveredNames  = lazily(`^(?: for ((?:[\w.*-]+, )+)not ([\w.-]+)| names \[([\w.* -]+)\])`)
	nodeRow       = lazily(`^ +(?:Not)?Ready[ ,]`)
	unameRest     = lazily(`^ ([\w.-]+) \d+\.\d+\.\d+\S* #`)
	proxyList     = lazily(`^[\\"']*[=:] ?[\\"']*([\w.*:/,-]+)`)
	etcdPeer      = lazily(`^=https?://[^\s,]+:2380\b`)
	hostsFile     = lazily(`127\.0\.0\.1[ \t]+localhost`)
)

// discover reads the names out of the places where programs put a host's.
func discover(text string) sightings {
	found := make(sightings)
	isHostsFile := sync.OnceValue(func() bool { return hostsFile().MatchString(text) })
	for start, end := nextName(text, 0); start < end; start, end = nextName(text, end) {
		name, before, after := text[start:end], text[:start], text[end:]
		if start == 0 || text[start-1] == '\n' {
			found.fromLine(name, after, isHostsFile)
		}
		if keyOpeners[name[0]] && gapBytes.at(after, 0) {
			found.fromKey(name, before, after)
		}
		if standsAsHost(name, before, after) {
			found.add(name, asServer)
		} else if startsWithAny(after, " ") && isSyslogHost(name, before, after) {
			found.add(name, asNode)
		}
	}
	for rest := text; ; {
		before, after, cut := strings.Cut(rest, ".svc")
		if !cut {
			break
		}
		service := before[nameBytes.start(before, len(before)):]
		if strings.HasSuffix(before[:len(before)-len(service)], `\`) && service != "" {
			service = service[1:] // the letter of an escape
		}
		label, _, _ := strings.Cut(service, ".")
		found.add(service, asService)
		found.add(label, asService)
		rest = after
	}
	return found
}

// fromLine reads the lines of /etc/hosts, of resolv.conf and of kubectl get nodes.
func (s sightings) fromLine(first, after string, isHostsFile func() bool) {
	rest, _, _ := strings.Cut(after[:lineEnd(after, 0)], "#")
	switch {
	case startsWithAny(rest, " ") && nodeRow().MatchString(rest):
		s.add(first, asNode)
	case first == "search" || first == "domain":
		for name := range strings.FieldsSeq(rest) {
			if strings.Contains(name, ".") {
				s.add(name, asServer)
			}
		}
	case hexDigits[first[0]] && len(rest) < maxLead && (strings.Contains(first, ".") || startsWithAny(rest, ":")):
		fields := strings.Fields(first + rest)
		if _, err := netip.ParseAddr(fields[0]); err != nil ||
			slices.ContainsFunc(fields[1:], func(f string) bool { return !isName(f) }) {
			return
		}
		for _, name := range fields[1:] {
			if looksLikeHost(name) || len(fields) <= 4 && isHostsFile() {
				s.add(name, asServer)
			}
		}
	}
}

// fromKey reads what follows a word such as node or --hostname-override.
func (s sightings) fromKey(key, before, after string) {
	if len(key) < len("dns") || len(key) > len("--hostname-override") {
		return
	}
	var buffer [24]byte
	lower := buffer[:0]
	for i := range len(key) {
		if len(lower) > 0 || isAlphanumeric(key[i]) {
			lower = append(lower, lowerByte(key[i]))
		}
	}
	switch string(lower) {
	case "valid", "dns":
		if m := coveredNames().FindStringSubmatch(after); m != nil {
			s.addList(strings.Join(m[1:], " "), asServer)
		}
	case "linux":
		if m := unameRest().FindStringSubmatch(after); m != nil {
			s.add(m[1], asNode)
		}
	case "no_proxy", "noproxy":
		if m := proxyList().FindStringSubmatch(after); m != nil {
			s.addList(m[1], asServer)
		}
	}
	as := hostKeys[string(lower)]
	if as == 0 {
		return
	}
	start := gapBytes.end(after, 0)
	if strings.HasPrefix(after[start:], "“") {
		start += len("“")
	}
	gap, end := after[:start], nameEnd(after, start)
	if name := after[start:end]; name != "" && name[0] != '-' && namesAHost(key, before, gap, name, after[end:]) {
		s.add(name, as)
	}
}

// namesAHost tells the name after a key from the next word of a sentence or of a path.
func namesAHost(key, before, gap, name, rest string) bool {
	gap = strings.ReplaceAll(gap, `\`, "")
	switch {
	case gap == "" || startsWithAny(rest, "=(") || strings.HasPrefix(rest, "://"):
		return false
	case key == "leases":
		return gap == "/" && strings.HasSuffix(before, "kube-node-lease/")
	case strings.Contains(gap, "/"):
		return gap == "/" &&
			(strings.HasSuffix(before, "v1/") || !strings.HasSuffix(before, "/") && looksLikeHost(name))
	case key == "lookup":
		return gap == " " && (strings.HasPrefix(rest, " on ") || startsWithAny(rest, ":")) &&
			(looksLikeHost(name) || strings.HasSuffix(before, ": "))
	case strings.EqualFold(key, "dns"):
		return gap == ":"
	case strings.EqualFold(strings.TrimLeft(key, "-"), "server"), startsWithAny(gap, `"'`) &&
		!strings.Contains(gap, ":"): // a quote ends after the key
		return (strings.ContainsAny(gap, "=:") || key[0] == '-') && strings.Contains(name, ".") && looksLikeHost(name)
	case gap == " " || gap == ": " && strings.HasSuffix(before, " ") && len(key) <= len("nodes") ||
		strings.HasSuffix(gap, "["):
		return key[0] == '-' || key == "set-hostname" || looksLikeHost(name) ||
			key == "host" && gap == " [" && startsWithAny(rest, "]")
	}
	// In `node: "Error ...`, the quote opens a sentence.
	return !strings.HasPrefix(rest, " ") || !letters.at(rest, 1) || gap == "=" || gap == ":" || looksLikeHost(name)
}

// looksLikeHost is for a name that might as well be a word, an ID or a version.
func looksLikeHost(name string) bool {
	name = strings.TrimRight(name, ".")
	return letters.at(name, 0) && (strings.ContainsAny(name, digitChars) || strings.Count(name, ".") > 1) &&
		!versionName().MatchString(name) && (len(name) < 12 || !hexDigits.spells(name))
}

// standsAsHost goes by the punctuation of a URL, a login, a prompt or a dialled address.
func standsAsHost(name, before, after string) bool {
	dotted := func() bool { return strings.IndexByte(name, '.') > 0 }
	switch {
	case strings.HasSuffix(before, "://"):
		scheme := before[:len(before)-len("://")]
		// What precedes an @, or a colon and no port, is a user.
		return webSchemes[scheme[alphanumerics.start(scheme, len(scheme)):]] && !startsWithAny(after, "@") &&
			(!startsWithAny(after, ":") || digits.at(after, 1))
	case followsLeadIn(before) && looksLikeHost(name) && !productName().MatchString(name):
		return true
	case strings.HasPrefix(after, "=http"):
		return etcdPeer().MatchString(after) && (strings.HasSuffix(before, "=") || strings.HasSuffix(before, ","))
	case strings.HasSuffix(before, "@"):
		isPrompt := strings.HasPrefix(after, ":~") || strings.HasPrefix(after, ":/") || strings.HasPrefix(after, " ~]")
		return isPrompt || strings.HasSuffix(before, "root@") || strings.HasSuffix(before, Mask+"@") ||
			dotted() && alphanumerics.at(before, len(before)-2)
	case startsWithAny(after, ":") && digits.at(after, 1) && letters[name[0]]:
		return strings.HasSuffix(before, "dial tcp ") ||
			dotted() && serverPorts[after[1:digits.end(after, 1)]] || strings.HasPrefix(after, ":5000/")
	}
	return false
}

// followsLeadIn knows an event's source, k3s's password check, and a sentence in Chinese.
func followsLeadIn(before string) bool {
	before = strings.TrimSuffix(before, " ")
	if last := len(before) - 1; last < 0 ||
		before[last] < utf8.RuneSelf && before[last] != '[' &&
			before[last] != '\'' && !strings.HasSuffix(before, "t,") {
		return false
	}
	return slices.ContainsFunc([]string{
		" kubelet,", "validation failed for [", "validation failed for '", "节点", "主机", "主机名：", "服务器",
	}, func(leadIn string) bool { return strings.HasSuffix(before, leadIn) })
}

func isSyslogHost(name, before, after string) bool {
	const clock = len("15:04:05")
	if !strings.HasSuffix(before, " ") ||
		!digits.at(before, len(before)-2) && !strings.HasSuffix(before, "Z ") || digits.spells(name) {
		return false
	}
	stamp := before[max(len(before)-48, 0) : len(before)-1]
	field := strings.LastIndexByte(stamp, ' ') + 1
	at := field + strings.IndexByte(stamp[field:], ':') - len("15")
	if at < field || len(stamp)-at < clock || stamp[at+len("15:04")] != ':' {
		return false
	}
	bracket := nameEnd(after, 1)
	if startsWithAny(after[bracket:], "[") && strings.HasPrefix(after[digits.end(after, bracket+1):], "]: ") {
		return true // the usual case, without the pattern's cost
	}
	m := syslogProgram().FindStringSubmatch(after)
	return m != nil && (m[1] != "" || syslogDate().MatchString(stamp[:at]))
}
