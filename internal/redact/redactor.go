package redact

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"slices"
	"strings"
)

// Key decides the pseudonyms. Whoever has it can test a guess at what one stands for.
type Key [32]byte

// ShortestWord is the fewest characters of a word to hide. One would go from nearly every line.
const ShortestWord = 2

// Options say what goes besides the secrets, which always do.
type Options struct {
	// Key, if zero, is drawn at random.
	Key            Key
	KeepIdentities bool
	// Words go wherever they stand, in any ASCII case.
	Words []string
	// Phrases are error texts. No word of theirs is taken for a host's name.
	Phrases []string
}

// Redactor makes text fit to share. It remembers the host names that it meets,
// and so is for one goroutine at a time.
type Redactor struct {
	key            Key
	block          cipher.Block
	keepIdentities bool
	words          []string
	vocabulary     map[string]bool
	known          *directory
}

// New returns a Redactor that knows no host yet.
func New(o Options) *Redactor {
	if o.Key == (Key{}) {
		rand.Read(o.Key[:])
	}
	block, _ := aes.NewCipher(o.Key[:]) // the size is a valid one
	r := &Redactor{
		key: o.Key, block: block, keepIdentities: o.KeepIdentities,
		vocabulary: make(map[string]bool), known: newDirectory(),
	}
	for _, word := range o.Words {
		if word = strings.TrimSpace(word); word != "" {
			r.words = append(r.words, lowerASCII(word))
		}
	}
	for _, phrase := range o.Phrases {
		for start, end := nextName(phrase, 0); start < end; start, end = nextName(phrase, end) {
			r.vocabulary[strings.Trim(strings.ToLower(phrase[start:end]), "-_.")] = true
		}
	}
	return r
}

// KeepsIdentities reports whether addresses and names pass unchanged.
func (r *Redactor) KeepsIdentities() bool { return r.keepIdentities }

// KeepingIdentities is r for text whose identities are pseudonyms already.
func (r *Redactor) KeepingIdentities() *Redactor {
	kept := *r
	kept.keepIdentities = true
	return &kept
}

// Text masks the secrets and replaces the identities. It keeps the number of lines.
func (r *Redactor) Text(text string) string {
	text = Plain(text)
	text = passage{all: text, end: len(text), shared: true}.masked()
	r.note(discover(text))
	return r.replace(text)
}

// colourCode is also as JSON and rsyslog write one.
var colourCode = lazily(`(?:\x1b|\\+u001[bB]|#033)\[[0-9;:?]*[A-Za-z]`)

// Plain drops colour codes and turns a web page's spaces into ordinary ones. Either
// would part a secret from the name that gives it away.
func Plain(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\u00a0", " "), "\u200b", "")
	if !strings.Contains(text, "\x1b") && !strings.Contains(text, `\u001`) && !strings.Contains(text, "#033") {
		return text
	}
	return colourCode().ReplaceAllString(text, "")
}

// swap is the place of an identity, and its pseudonym.
type swap struct {
	start, end int
	with       string
}

// search gathers the swaps for one text.
type search struct {
	*Redactor
	text  string
	swaps []swap
}

func (s *search) swap(start, end int, with string) { s.swaps = append(s.swaps, swap{start, end, with}) }

func (r *Redactor) replace(text string) string {
	s := &search{Redactor: r, text: text}
	if !r.keepIdentities {
		s.identities()
	}
	if len(r.words) > 0 {
		s.ownWords()
	}
	return s.result()
}

func (s *search) identities() {
	for start, end := nextName(s.text, 0); start < end; start, end = nextName(s.text, end) {
		s.names(start, end)
		end = s.addresses(start, end)
	}
}

// ownWords finds the operator's words, sparing masks and pseudonyms that happen to hold one.
func (s *search) ownWords() {
	lower := lowerASCII(s.text)
	for _, word := range s.words {
		for done := 0; ; {
			at := strings.Index(lower[done:], word)
			if at < 0 {
				break
			}
			start := done + at
			if done = start + len(word); !insideReplacement(lower, start, done) {
				s.swap(start, done, s.pseudonym(wordLabel, word))
			}
		}
	}
}

// result applies the swaps. Of those that overlap, the first and longest covers the rest.
func (s *search) result() string {
	if len(s.swaps) == 0 {
		return s.text
	}
	slices.SortStableFunc(s.swaps, func(a, b swap) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	var out strings.Builder
	out.Grow(len(s.text) + len(s.text)/16)
	done := 0
	for _, swap := range s.swaps {
		if swap.start >= done {
			out.WriteString(s.text[done:swap.start])
			out.WriteString(swap.with)
		}
		done = max(done, swap.end)
	}
	out.WriteString(s.text[done:])
	return out.String()
}
