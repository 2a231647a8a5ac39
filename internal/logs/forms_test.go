package logs

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// mountSignatures use every kind of condition, on words far apart.
func mountSignatures() []Signature {
	return []Signature{
		{ID: "refused", Phrases: []string{"connection refused"}, With: [][]string{{"could not reach the store"}, {":7000", ":7001"}}, Unless: []string{"while draining"}},
		{ID: "stuck", Phrases: []string{`" is stuck in the queue`}, Pattern: regexp.MustCompile(`pool -> shelf: volume "[^"]+" is stuck in the queue of (?:north|south)`)},
		{ID: "ready", Phrases: []string{"store is ready to serve"}},
	}
}

// storeLog returns klog lines, and how many of each signature they hold.
func storeLog(random *rand.Rand, count int) (lines []string, want map[string]int) {
	want = map[string]int{}
	for i := range count {
		name := fmt.Sprintf("data-%s-%d", strings.Repeat("x", random.IntN(25)), random.IntN(1000))
		dial := fmt.Sprintf(`"Sync failed" err="could not reach the store for \"%s\": dial tcp 192.0.2.%d:%%d: connect: connection refused%%s" attempt=%d`, name, random.IntN(255), i)
		kinds := [][2]string{
			{"refused", fmt.Sprintf(dial, 7000, "")},
			{"", fmt.Sprintf(dial, 7001, ", while draining the node")},
			{"", fmt.Sprintf(dial, 9000, "")},
			{"stuck", fmt.Sprintf(`"Mount is late" err="moving pool -> shelf: volume \"%s\" is stuck in the queue of north since the last restart" pod="shop/cart"`, name)},
			{"ready", fmt.Sprintf(`"The store is ready to serve" address="192.0.2.1:7000" volume=%q`, name)},
		}
		kind := kinds[random.IntN(len(kinds))]
		if kind[0] != "" {
			want[kind[0]]++
		}
		lines = append(lines, fmt.Sprintf("E0309 02:%02d:%02d.%06d    4127 store.go:%d] %s", i/60%60, i%60, i, random.IntN(900), kind[1]))
	}
	return lines, want
}

func counts(matches []Match) map[string]int {
	got := map[string]int{}
	for _, m := range matches {
		got[m.Signature] += m.Count
	}
	return got
}

type form func(log string) string

func eachLine(change func(string) string) form {
	return func(log string) string {
		lines := strings.Split(log, "\n")
		for i := range lines {
			lines[i] = change(lines[i])
		}
		return strings.Join(lines, "\n")
	}
}

func prefixed(prefix string) form { return eachLine(func(l string) string { return prefix + l }) }

func replaced(old, with string) form {
	return func(log string) string { return strings.ReplaceAll(log, old, with) }
}

func encoded(e encoding.Encoding) form {
	return func(log string) string {
		saved, _ := e.NewEncoder().String(log)
		return saved
	}
}

func then(forms ...form) form {
	return func(log string) string {
		for _, f := range forms {
			log = f(log)
		}
		return log
	}
}

func pieces(line string, width int) []string {
	var cut []string
	for piece := range slices.Chunk([]rune(line), width) {
		cut = append(cut, string(piece))
	}
	return cut
}

func hardWrapped(width int) form {
	return eachLine(func(l string) string { return strings.Join(pieces(l, width), "\n") })
}

func wordWrapped(width int, indent string) form {
	return eachLine(func(l string) string {
		words := strings.Fields(l)
		rows := words[:1:1]
		for _, word := range words[1:] {
			if last := &rows[len(rows)-1]; len(*last)+1+len(word) <= width {
				*last += " " + word
			} else {
				rows = append(rows, indent+word)
			}
		}
		return strings.Join(rows, "\n")
	})
}

func jsonString(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func dockerEntry(text string) string {
	return `{"log":` + jsonString(text) + `,"stream":"stderr","time":"2025-03-09T02:00:00.5Z"}`
}

func everyForm() map[string]form {
	const cri = "2025-03-09T02:00:00.123456789+08:00 stderr "
	var (
		syslog  = prefixed("Mar 09 02:00:00 ash kubelet[4127]: ")
		docker  = eachLine(func(l string) string { return dockerEntry(l + "\n") })
		journal = eachLine(func(l string) string {
			return `{"__REALTIME_TIMESTAMP":"1741485600000000","MESSAGE":` + jsonString(l) + `,"_COMM":"kubelet"}`
		})
		logrus = eachLine(func(l string) string { return `time="2025-03-09T02:00:00Z" level=error msg=` + strconv.Quote(l) })
		zap    = eachLine(func(l string) string { return `{"level":"warn","ts":1741485600.25,"msg":` + jsonString(l) + `}` })
		bare   = eachLine(func(l string) string { _, message, _ := strings.Cut(l, "] "); return message })
		curly  = then(replaced(`="`, `=“`), replaced(`" `, `” `))
		joined = replaced("\n", " ")
	)
	forms := map[string]form{
		"klog": strings.Clone, "syslog": syslog, "json-file": docker, "journal JSON": journal, "logrus": logrus, "zap": zap,
		"no timestamps": bare, "logrus in json-file": then(logrus, docker), "zap in syslog": then(zap, syslog),
		"CRI": prefixed(cri + "F "), "docker -t": prefixed("2025-03-09T02:00:00.123456789Z "),
		"CRI partial": eachLine(func(l string) string {
			cut := pieces(l, 37)
			return cri + "P " + strings.Join(cut[:len(cut)-1], "\n"+cri+"P ") + "\n" + cri + "F " + cut[len(cut)-1]
		}),
		"json-file partial": eachLine(func(l string) string { return dockerEntry(l[:len(l)-30]) + "\n" + dockerEntry(l[len(l)-30:]+"\n") }),
		"colours":           then(replaced("connection", "\x1b[1;31mconnection\x1b[0m"), prefixed("\x1b[33m")),
		"colours in JSON":   then(replaced("connection", "\x1b[1;31mconnection\x1b[0m"), docker),
		"curly quotes":      curly, "HTML": html.EscapeString, "HTML twice": then(html.EscapeString, html.EscapeString),
		"CRLF": replaced("\n", "\r\n"), "CR": replaced("\n", "\r"), "BOM": func(log string) string { return "\ufeff" + log },
		"non-breaking spaces": then(syslog, replaced(" ", "\u00a0")), "repeated spaces": then(syslog, replaced(" ", "  ")),
		"UTF-16LE": encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)), "UTF-16BE": encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"UTF-16LE unmarked": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
		"UTF-16BE unmarked": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"GBK":               then(curly, prefixed("3月 09 02:00:00 ash kubelet[4127]: "), encoded(simplifiedchinese.GBK)),
		"Windows-1252":      then(curly, encoded(charmap.Windows1252)),
		"Markdown":          prefixed("> "), "terraform": then(wordWrapped(76, ""), prefixed("│ ")), "e-mail": then(syslog, wordWrapped(70, ""), prefixed("> > ")),
		"post": eachLine(func(l string) string {
			return "Then it printed this, and I am lost:\n" + l + "\n节点还是起不来。"
		}),
		"run together": joined, "run together with no space": replaced("\n", ""), "syslog run together": then(syslog, replaced("\n", "")),
		"logrus run together": then(logrus, joined), "zap run together": then(zap, joined), "json-file run together": then(docker, joined),
		"journal JSON run together": then(journal, joined), "CRI run together": then(prefixed(cri+"F "), joined),
		"run together and wrapped": then(syslog, joined, hardWrapped(150)), "json-file wrapped": then(docker, hardWrapped(100)),
		"no timestamps, folded": then(bare, wordWrapped(80, "    ")),
	}
	for _, stamp := range []string{"[2025/03/10 11:00:00] ", "[2025-03-10 11:00:00.123] ", "[11:00:00]", "[Mon Mar 10 11:00:00.123 2025] ", "11:00:00 "} {
		forms["rows stamped "+stamp] = then(syslog, hardWrapped(80), prefixed(stamp), replaced("\n", "\r\n"))
	}
	for _, width := range []int{61, 80, 97, 120, 173} {
		forms[fmt.Sprint("cut at ", width)] = then(syslog, hardWrapped(width))
		forms[fmt.Sprint("cut and trimmed at ", width)] = then(hardWrapped(width), replaced(" \n", "\n"))
		forms[fmt.Sprint("words wrapped at ", width)] = then(syslog, wordWrapped(width, ""))
		forms[fmt.Sprint("folded at ", width)] = wordWrapped(width, "  ")
	}
	return forms
}

func TestEveryFormGivesTheSameCounts(t *testing.T) {
	for name, change := range everyForm() {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			for range 20 {
				lines, want := storeLog(random, 1+random.IntN(12))
				log := change(strings.Join(lines, "\n"))
				if got := counts(scan(t, log, mountSignatures()...)); !maps.Equal(got, want) {
					t.Fatalf("got %v, want %v from\n%s", got, want, log)
				}
			}
		})
	}
}

func TestChunkBoundariesChangeNothing(t *testing.T) {
	lines, want := storeLog(rand.New(rand.NewPCG(5, 6)), 3*chunkSize/150)
	clean, forms := strings.Join(lines, "\n"), everyForm()
	var order []string
	for _, m := range scan(t, clean, mountSignatures()...) {
		order = append(order, m.Signature)
	}
	for _, name := range []string{"klog", "CR", "CRLF", "UTF-16BE", "CRI partial", "json-file partial", "cut at 80", "folded at 97", "run together", "syslog run together", "json-file run together"} {
		log := forms[name](clean)
		result, err := Scan(strings.NewReader(log), mountSignatures(), Options{})
		if got := counts(result.Matches); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
		if !slices.EqualFunc(result.Matches, order, func(m Match, id string) bool { return m.Signature == id }) {
			t.Errorf("%s: got %+v, want the order %v", name, result.Matches, order)
		}
		if wantLines := max(strings.Count(log, "\n"), strings.Count(log, "\r")) + 1; result.Lines != wantLines {
			t.Errorf("%s: counted %d lines of %d", name, result.Lines, wantLines)
		}
	}
}
