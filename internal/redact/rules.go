package redact

import (
	"slices"
	"strings"
	"sync"
)

// scan is one reading of a view by the rules.
type scan struct {
	text  string
	spans []span
	// position is the reader's at offset, which only moves on.
	position position
	offset   int
	// covered is where the last named value ends.
	covered int
	// encodedEnd is where the last base64 does.
	encodedEnd int
	// nearEnd and belowEnd are where the searches around a word such as "password" have got to.
	nearEnd, belowEnd int
	// judged is the last line that was asked whether it prints a secret, and prints is the answer.
	judged string
	prints bool
}

// rule looks for secrets where one of its clues stands. Most text has none, and costs the rules nothing.
type rule struct {
	// clues are in lower case, and match in any. Each has three bytes or more.
	clues []string
	// find returns where the rule's next clue may be, at the earliest.
	find func(c *scan, at int) int
}

func allRules() []rule {
	rules := []rule{
		{nameClues(), (*scan).name},
		{commandClues(), (*scan).command},
		{chineseClues, (*scan).chinese},
		{[]string{"echo ", "printf ", "<<<"}, (*scan).piped},
		{[]string{"base64", "openssl rand", "urandom", "pwgen", "-field"}, (*scan).printed},
		{[]string{"data:", `data"`, `data\`, "data'", "data ="}, (*scan).secretData},
		{[]string{"private key", "---begin "}, (*scan).privateKey},
	}
	for _, s := range shapes {
		rules = append(rules, rule{s.clues, s.find})
	}
	return rules
}

func applyRules(text string, guess bool) []span {
	c := &scan{text: text}
	index := clues()
	next := make([]int, len(index.rules))
	for at := index.next(text, 0); at < len(text); at = index.next(text, at+1) {
		for _, clue := range index.buckets[index.bucketOf[trigram(text[at], text[at+1], text[at+2])]] {
			if at >= next[clue.rule] && hasPrefixFold(text[at:], clue.text) {
				next[clue.rule] = index.rules[clue.rule].find(c, at)
			}
		}
	}
	c.logins()
	c.words(guess)
	return withoutHosts(text, c.spans)
}

// withoutHosts drops the guesses that only add an @ and a host to a password that is known already.
func withoutHosts(text string, spans []span) []span {
	logins := make(map[int]int)
	for _, s := range spans {
		if !s.guessed && startsWithAny(text[s.end:], "@") {
			logins[s.end] = s.start
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool {
		if !s.guessed || s.start >= s.end {
			return false
		}
		at := s.start + strings.LastIndexByte(s.of(text), '@')
		start, isLogin := logins[at]
		return isLogin && at > s.start && start <= s.start
	})
}

func (c *scan) add(start, end int) { c.spans = append(c.spans, span{start: start, end: end}) }

// settingAt returns the name that the byte at i is part of.
func (c *scan) settingAt(i int) setting {
	start := nameBytes.start(c.text, i)
	if start > c.offset {
		if newline := strings.LastIndexByte(c.text[c.offset:start], '\n'); newline >= 0 {
			c.offset += newline
		}
		for c.offset < start {
			c.offset = c.position.step(c.text, c.offset)
		}
	}
	// The letter of an escape is no part of the name.
	if c.offset == start+1 {
		start++
	}
	return setting{text: c.text, start: start, end: max(nameEnd(c.text, i), start), position: c.position}
}

type clue struct {
	text string
	rule int
}

// clueIndex finds all the clues in one pass, by a hash of their first three bytes.
type clueIndex struct {
	rules    []rule
	bucketOf [1 << 15]uint16
	buckets  [][]clue
}

var clues func() *clueIndex

// The rules refer to the index, since base64 is read by the same rules.
func init() { clues = sync.OnceValue(newClueIndex) }

func newClueIndex() *clueIndex {
	index := &clueIndex{rules: allRules(), buckets: make([][]clue, 1)}
	for i, r := range index.rules {
		for _, text := range slices.Compact(slices.Sorted(slices.Values(r.clues))) {
			bucket := &index.bucketOf[trigram(text[0], text[1], text[2])]
			if *bucket == 0 {
				*bucket, index.buckets = uint16(len(index.buckets)), append(index.buckets, nil)
			}
			index.buckets[*bucket] = append(index.buckets[*bucket], clue{text, i})
		}
	}
	return index
}

// trigram keeps the five bits that tell letters apart, and so ignores case.
func trigram(a, b, c byte) uint { return uint(a&31)<<10 | uint(b&31)<<5 | uint(c&31) }

// next returns the first place from i where a clue may start, or the end of text.
func (x *clueIndex) next(text string, i int) int {
	if i+2 >= len(text) {
		return len(text)
	}
	hash := trigram(0, text[i], text[i+1])
	for i += 2; i < len(text); i++ {
		if hash = (hash<<5 | uint(text[i]&31)) & (1<<15 - 1); x.bucketOf[hash] != 0 {
			return i - 2
		}
	}
	return len(text)
}

func hasPrefixFold(text, lower string) bool {
	if len(text) < len(lower) {
		return false
	}
	for i := range len(lower) {
		if lowerByte(text[i]) != lower[i] {
			return false
		}
	}
	return true
}
