package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// In each document, every § is another secret.
var documents = []string{
	"ExecStart=/usr/local/bin/k3s \\\n    agent \\\n\t'--token' \\\n\t'§' \\\n\t'--debug' \\\n",
	"apiVersion: v1\ndata:\n  dsn: §\n  other: §\nkind: Secret\nmetadata:\n  name: shop\n",
	"kind: Secret\nstringData:\n  first: §\n  app.ini: |\n    §\ntype: Opaque\n",
	"{\n    \"data\": {\n        \"a\": \"§\",\n        \"b\": \"§\"\n    },\n    \"kind\": \"Secret\"\n}\n",
	"env:\n  - name: SMTP_PASSWORD\n    value: §\n  - value: §\n    name: API_TOKEN\n",
	"    Args:\n      --agent-token\n      §\n      --debug\n",
	"database:\n  password: |\n    §\n  port: 5432\n",
	"server: https://127.0.0.1:9345\ntoken: K10" + fake("5e1f", 64) + "::server:§\ndebug: true\n",
	"curl -sfL https://get.k3s.io | INSTALL_K3S_CHANNEL=stable K3S_URL=https://127.0.0.1:6443 K3S_TOKEN=§ sh -s - agent --debug\n",
	"Environment=\"HTTPS_PROXY=http://OFFICE\\li.wei:§@127.0.0.1:3128\" \"NO_PROXY=localhost,127.0.0.1,.svc,.cluster.local\"\n",
	"docker login registry.k8s.io --username somebody-with-a-long-name -p § && docker pull registry.k8s.io/pause:3.9\n",
	pemBlock("EC PRIVATE KEY", "§§", "§") + "\n",
}

// Each is given the line's number.
var linePrefixes = []func(int) string{
	func(int) string { return "" },
	func(n int) string { return fmt.Sprintf("[2026/03/09 02:00:%02d] ", n%60) },
	func(n int) string { return fmt.Sprintf("[02:00:%02d.123]", n%60) },
	func(int) string { return "Mar 09 02:00:00 master sh[71]: " },
	func(int) string { return "3月 09 02:00:00 master cloud-init: " },
	func(int) string { return "2026-03-09T02:00:00.123456789Z stdout F " },
	func(n int) string { return fmt.Sprintf("%6d\t", n) },
	func(n int) string { return fmt.Sprintf("%3d ", n) },
	func(n int) string { return fmt.Sprintf("%d%c", n, "-:-"[n%3]) },
	func(n int) string { return fmt.Sprintf("conf/a-b.yaml%c%d%[1]c", "-:"[n%2], n) },
	func(n int) string { return fmt.Sprintf("/etc/app/settings%c", ":-"[n%2]) },
	func(int) string { return "> " },
	func(int) string { return ">> > " },
	func(int) string { return "+" },
	func(int) string { return "# " },
	func(int) string { return "web_1  | " },
	func(int) string { return "[pod/web-0/app] " },
	func(int) string { return "master1: " },
	func(n int) string { return fmt.Sprintf("> [02:00:00] %4d  ", n) },
}

// paste is a document as it may come out of a terminal.
type paste struct {
	text    string
	secrets []string
}

func wrapped(lines []string, width int) (out []string) {
	for _, line := range lines {
		for part := range slices.Chunk([]rune(line), width) {
			out = append(out, string(part))
		}
	}
	return out
}

func randomPaste(random *rand.Rand) paste {
	var p paste
	document := documents[random.IntN(len(documents))]
	for strings.Contains(document, "§") {
		// Its letters stand nowhere else, and are of one case, so that only its place gives it away.
		secret := make([]byte, 12+random.IntN(21))
		for i := range secret {
			secret[i] = "jz"[random.IntN(2)]
			if i%4 == 3 {
				secret[i] = '8'
			}
		}
		p.secrets, document = append(p.secrets, string(secret)), strings.Replace(document, "§", string(secret), 1)
	}
	lines := strings.Split(strings.TrimSuffix(document, "\n"), "\n")
	if random.IntN(6) == 0 {
		for i := range lines {
			lines[i] = trimBlanksLeft(lines[i])
		}
	}
	width, order := 64+random.IntN(70), random.IntN(3)
	if order == 1 {
		lines = wrapped(lines, width)
	}
	prefix := linePrefixes[random.IntN(len(linePrefixes))]
	lines = append([]string{"$ show"}, lines...)
	for i := range lines {
		lines[i] = prefix(i+1) + lines[i]
	}
	if order == 2 {
		lines = wrapped(lines, width)
	}
	ending := []string{"\n", "\n", "\r\n", "\n\n", "\r\n\r\n"}[random.IntN(5)]
	p.text = strings.Join(lines, ending) + ending
	return p
}

// leaks reports whether any piece of a secret is left, down to the one character of a wrapped tail.
func (p paste) leaks(masked string) bool { return strings.ContainsAny(masked, "jz") }

func TestNoSecretSurvivesPrefixesWrappingAndSpacing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(21, 22))
	failures := 0
	for range 2000 {
		p := randomPaste(random)
		got := Secrets(p.text)
		if p.leaks(got) || strings.Count(got, "\n") != strings.Count(p.text, "\n") || !strings.Contains(got, "$ show") {
			if t.Errorf("%q became\n%s", p.secrets, strings.ReplaceAll(strings.ReplaceAll(got, "\r", ""), "\n\n", "\n")); failures > 12 {
				return
			}
			failures++
		}
	}
}

func TestNoSecretSurvivesTheEndOfAChunk(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(23, 24))
	for range 600 {
		p := randomPaste(random)
		cut := lineEnd(p.text, random.IntN(len(p.text)))
		before := contextAfter(p.text[:cut])
		first, second := chunk{p.text, 0, cut}, chunk{before + p.text[cut:], len(before), len(before) + len(p.text) - cut}
		if got := first.mask(nil, false).text + second.mask(nil, false).text; p.leaks(got) {
			t.Fatalf("cut at %d:\n%s\nbecame\n%s", cut, p.text, got)
		}
	}
	// The same through a stream, whose first chunk ends somewhere in the pastes.
	const filler = "I0309 02:00:00.000000 7 main.go:1] no news\n"
	for range 4 {
		var text strings.Builder
		text.WriteString(strings.Repeat(filler, (chunkSize-lookAhead-2000-random.IntN(2000))/len(filler)))
		for text.Len() < chunkSize {
			text.WriteString(randomPaste(random).text + strings.Repeat("--\n", wrapReach))
		}
		var out strings.Builder
		if err := New(Options{KeepIdentities: true}).Copy(t.Context(), Stream{In: strings.NewReader(text.String()), Out: &out}); err != nil || (paste{}).leaks(out.String()) {
			at := strings.IndexAny(out.String(), "jz")
			t.Fatalf("%v: %s", err, out.String()[max(at-400, 0):at+40])
		}
	}
}

func TestALargeSecretLosesEveryValueWhereverItIsCut(t *testing.T) {
	t.Parallel()
	for name, sizes := range map[string][]int{"few long values": {150_000, 20_000, 12, 400_000, 12, 900_000, 12, 300_000, 12}, "many short ones": slices.Repeat([]int{200}, 2500)} {
		data := make(map[string]string)
		for i, size := range sizes {
			data[fmt.Sprintf("f%04d", i)] = fake("jqz8", size)
		}
		secret := map[string]map[string]string{"stringData": data}
		indented, _ := json.MarshalIndent(secret, "", "    ")
		compact, _ := json.Marshal(secret)
		asYAML, _ := yaml.Marshal(secret)
		quoted := "> " + strings.ReplaceAll(string(asYAML), "\n", "\n> ")
		for form, text := range []string{string(indented), string(compact), string(asYAML), quoted} {
			got := streamed(t, text)
			if strings.Contains(got, "jqz8") || strings.Count(got, Mask) < len(sizes) || form < 2 && !json.Valid([]byte(got)) {
				t.Errorf("%s in form %d: %d masks for %d values, and %d bytes are left", name, form, strings.Count(got, Mask), len(sizes), 4*strings.Count(got, "jqz8"))
			}
		}
	}
}

// shapeOf is a document with each scalar's type in place of its value.
func shapeOf(node *yaml.Node) []string {
	shape := []string{node.ShortTag()}
	for _, child := range node.Content {
		shape = append(shape, shapeOf(child)...)
	}
	return shape
}

func TestYAMLAndJSONKeepTheirTypes(t *testing.T) {
	for _, text := range []string{
		"token: jqz\npassword: !!str jqz\nsecretKey: &a jqz\nother: *a\n", "password: 80808\npin: 1\ntoken: 8.08 # old\n", "a: {password: jqz, token: 808}\n",
		"args:\n- --token\n- jqz\n- --password=jqz\n", "args: [--token, jqz8jqz8, -v]\n", "password:\n  jqz\nb: true\n", "password: >-\n  jqz\n  jqz\n",
		"kind: Secret\ndata:\n  a: jqz\n  b: ''\n", "env:\n- name: PASSWORD\n  value: jqz\n", "note: Jqz@8080 was typed\n", "password: null\ntoken: true\n",
		`{"password": 80808, "token": "jqz", "a": [{"secretKey": 8.5}]}`, "Admin Password: jqz\n", "密码: jqz8\n", "args: [\n  --token=jqz,\n  -v\n]\n",
	} {
		got := redactor().Text(text)
		var before, after yaml.Node
		if err := yaml.Unmarshal([]byte(text), &before); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte(got), &after); err != nil || !reflect.DeepEqual(shapeOf(&before), shapeOf(&after)) || strings.ContainsAny(got, "jqz8") {
			t.Errorf("%q became %q: %v", text, got, err)
		}
	}
}
