package redact

import (
	"strings"
)

// role is what a name was seen to be. Where it was seen as several, the greatest counts.
type role uint8

const (
	asServer role = iota + 1
	// asService is a label of a .svc name, which stays even if it was also dialled by itself.
	asService
	asNode
)

// maxNames bounds the memory of a stream.
// Pseudonyms do not depend on it, so a name that is met again is replaced as before.
const maxNames = 40_000

// directory holds, in lower case, the names that only their context showed to be identities.
type directory struct {
	names map[string]role
	// domains are the last two labels of a name.
	domains map[string]role
	// longest is, for the first word of each name, the length of the longest that begins with it.
	longest map[string]int
	// lengths has, under each first byte, a bit for the length of each such word. It spares most words the map.
	lengths [256]uint64
	// given are the names that are never forgotten.
	given []string
}

func newDirectory() *directory {
	return &directory{names: make(map[string]role), domains: make(map[string]role), longest: make(map[string]int)}
}

func (d *directory) hides(name string) bool {
	return d.names[name] == asServer || d.names[name] == asNode
}

// Learn takes the names of hosts, to replace them even where nothing around them says what they are.
func (r *Redactor) Learn(names ...string) {
	for _, name := range names {
		if !isASCII(name) && !r.keepIdentities {
			r.words = append(r.words, lowerASCII(name))
		}
		r.known.given = append(r.known.given, name)
		r.learn(name, asNode)
	}
}

func (r *Redactor) note(found sightings) {
	for name, as := range found {
		r.learn(name, as)
	}
}

// forgetIfFull is for a stream that never stops bringing new names.
func (r *Redactor) forgetIfFull() {
	if given := r.known.given; len(r.known.names)+len(r.known.domains) > maxNames {
		*r.known = *newDirectory()
		r.known.given = given
		for _, name := range given {
			r.learn(name, asNode)
		}
	}
}

func (r *Redactor) learn(name string, as role) {
	const longestName = 253
	name = strings.Clone(strings.ToLower(strings.Trim(name, "*-_."))) // or it would keep its whole text alive
	if !isName(name) || len(name) > longestName || !strings.ContainsAny(name, letterChars) {
		return
	}
	first, _, dotted := strings.Cut(name, ".")
	if dot := strings.LastIndexByte(name, '.'); dotted {
		last := name[dot+1:]
		if notTopLevels[last] && as != asService ||
			suffixIn(publicDomains, name) >= 0 || strings.Contains(name, ".svc.") {
			return
		}
		if letters.spells(last) || as == asService {
			domain := name[strings.LastIndexByte(name[:dot], '.')+1:]
			r.known.domains[domain] = max(r.known.domains[domain], as)
		} else if as != asNode {
			return
		}
		if as == asNode || as == asServer && strings.ContainsAny(first, digitChars) {
			r.learn(first, as)
		}
		if as != asNode {
			return
		}
	} else if r.isCommon(name) || len(name) < 3 && letters.spells(name) {
		return
	}
	word := name[:alphanumerics.end(name, 0)]
	r.known.names[name], r.known.longest[word] = max(r.known.names[name], as), max(r.known.longest[word], len(name))
	r.known.lengths[word[0]] |= 1 << (len(word) % 64)
}

// isCommon reports whether a label, in lower case, needs no pseudonym.
func (r *Redactor) isCommon(label string) bool {
	return commonWords[label] || r.vocabulary[label] || isPseudonym(label) ||
		strings.Contains(label, "-") && (componentName().MatchString(label) || addressName().MatchString(label))
}

// suffixIn returns where the longest of those domains that name ends in starts, or -1.
func suffixIn(domains map[string]bool, name string) int {
	for start := 0; ; {
		if domains[name[start:]] {
			return start
		}
		next := strings.IndexAny(name[start:], "._")
		if next < 0 {
			return -1
		}
		start += next + 1
	}
}

// names finds the hosts, the domain and the mailbox in the name between start and end.
func (s *search) names(start, end int) {
	name := s.text[start:end]
	if startsWithAny(s.text[end:], "@") {
		s.mailbox(start, end)
	}
	if length := s.domainLength(name); length > 0 {
		s.domain(start, start+length)
		start += length
	}
	s.knownHosts(start, end)
}

// knownHosts finds them as whole words, also inside a longer name such as a static pod's.
func (s *search) knownHosts(start, end int) {
	text := s.text[:end]
	for start < end && len(s.known.longest) > 0 {
		next := alphanumerics.end(text, start)
		if s.known.lengths[lowerByte(text[start])]>>((next-start)%64)&1 == 1 {
			for to := min(start+s.known.longest[strings.ToLower(text[start:next])], end); to >= next; to-- {
				if !alphanumerics.at(text, to) && s.known.hides(strings.ToLower(text[start:to])) {
					s.swap(start, to, s.pseudonym(hostLabel, text[start:to]))
					next = to
					break
				}
			}
		}
		start = next + 1
	}
}

// domainLength measures the domain that name begins with; zero if it is none.
func (s *search) domainLength(name string) int {
	for dot := strings.LastIndexByte(name, '.'); dot > 0; dot = strings.LastIndexByte(name[:dot], '.') {
		end := alphanumerics.end(name, dot+1)
		if !letters.spells(name[dot+1:end]) || !isAlphanumeric(name[dot-1]) {
			continue
		}
		top, rest := strings.ToLower(name[dot+1:end]), strings.TrimRight(name[end:], "-_.")
		switch known := s.knownDomain(name[:end], dot); {
		case top == "svc" && rest == "", known == asService:
			return 0
		case known != 0:
			return end
		case top != name[dot+1:end] && name != strings.ToUpper(name): // a Go or Java symbol
		case topLevels[top] &&
			(rest == "" || firmTopLevels[top] || rest[0] == '_' || len(top) > 2 && notTopLevels[rest[1:]]),
			ambiguousTopLevels[top] && rest == "" && strings.Count(strings.Trim(name, "."), ".") > 1:
			return end
		}
	}
	return 0
}

// knownDomain also knows one whose label before the last dot ends a longer word, as in etcd-node1.lab.
func (s *search) knownDomain(name string, dot int) role {
	for start := dot - 1; start >= 0 && name[start] != '.' && len(s.known.domains) > 0; start-- {
		if !alphanumerics.at(name, start-1) {
			if as := s.known.domains[strings.ToLower(name[start:])]; as != 0 {
				return as
			}
		}
	}
	return 0
}

// domain replaces label by label, so that a wildcard or a NO_PROXY suffix still covers what it covered.
func (s *search) domain(start, end int) {
	name := strings.ToLower(s.text[start:end])
	if public := suffixIn(publicDomains, name); public >= 0 {
		s.knownHosts(start, start+public)
		return
	}
	if name == "example.com" && strings.HasSuffix(s.text[:start], "e.g. '") {
		return // part of the API's complaint about a name
	}
	if s.isAPIGroup(name, start, end) {
		return
	}
	from := 0
	if svc := strings.Index(name, ".svc."); svc >= 0 {
		from = svc + len(".svc.")
	} else {
		from = s.nodeWithin(name)
	}
	s.knownHosts(start, start+from)
	suffix := suffixIn(providerDomains, name)
	hosted := suffix >= 0
	if !hosted {
		suffix = publicSuffix(name)
	}
	for from < suffix {
		label, _, _ := strings.Cut(name[from:suffix], ".")
		to := from + len(label)
		owners := to+1 >= suffix && !hosted
		switch original := s.text[start+from : start+to]; {
		case label == "", isPseudonym(label), addressName().MatchString(label),
			digits.spells(label) && len(label) <= 3 && !owners:
		case owners && !s.known.hides(label):
			s.swap(start+from, start+to, s.pseudonym(domainLabel, original))
		case !s.isCommon(label) && (!hosted || !cloudRegion().MatchString(label)):
			s.swap(start+from, start+to, s.pseudonym(hostLabel, original))
		}
		from = to + 1
	}
}

// isAPIGroup spares any project's group, unless it lies in a domain that has been seen to hold hosts.
func (s *search) isAPIGroup(name string, start, end int) bool {
	if !strings.HasPrefix(s.text[end:], "/v") || !digits.at(s.text, end+2) {
		return false
	}
	before := strings.TrimRight(s.text[max(start-32, 0):start], `\"':= `)
	isGroup := strings.HasSuffix(before, "apiVersion") ||
		strings.HasSuffix(before, "APIVersion") || strings.HasSuffix(before, "/apis/") ||
		apiVersion().MatchString(s.text[end:]) && !strings.HasSuffix(before, "//")
	return isGroup && s.knownDomain(name, strings.LastIndexByte(name, '.')) == 0
}

// nodeWithin returns where a node's full name starts in a pod's or a file's; zero if none does.
func (s *search) nodeWithin(name string) int {
	for start := 0; start < len(name); start = alphanumerics.end(name, start) + 1 {
		if s.known.names[name[start:]] == asNode && strings.Contains(name[start:], ".") &&
			(start == 0 || name[start-1] != '.') {
			return start
		}
	}
	return 0
}

// publicSuffix returns where com or com.cn starts in a domain.
func publicSuffix(name string) int {
	top := strings.LastIndexByte(name, '.') + 1
	second := strings.LastIndexByte(name[:top-1], '.') + 1
	if len(name)-top == len("cn") && registries[name[second:top-1]] {
		return second
	}
	return top
}

// mailbox replaces what stands before the @ at end, if a domain follows.
func (s *search) mailbox(start, end int) {
	domain := s.text[end+1 : nameEnd(s.text, end+1)]
	for start > 1 && s.text[start-1] == '+' && nameBytes[s.text[start-2]] {
		start = nameBytes.start(s.text, start-1)
	}
	box := s.text[start:end]
	if s.domainLength(domain) > 0 && domain != "cluster.local" && !commonWords[box] && !isPseudonym(box) {
		s.swap(start, end, s.pseudonym(userLabel, box))
	}
}
