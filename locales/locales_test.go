package locales

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"go.yaml.in/yaml/v3"

	"k8s-wizard/internal/demo"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/msg"
)

func catalogue(t *testing.T, language Language) map[string]string {
	t.Helper()
	files, _ := fs.Glob(catalogues, "*."+string(language)+".yaml")
	all := make(map[string]string)
	for _, file := range files {
		content, _ := catalogues.ReadFile(file)
		var messages map[string]string
		if err := yaml.Unmarshal(content, &messages); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		for id, text := range messages {
			if _, twice := all[id]; twice {
				t.Errorf("%s: %s is defined in two files", language, id)
			}
			if read, err := language.text(id); read != text {
				t.Errorf("%s: %s is not on one line: %v", file, id, err)
			}
			all[id] = text
		}
	}
	return all
}

var placeholder = regexp.MustCompile(`\{\{\.(\w+)\}\}`)

func placeholders(text string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestCataloguesAreLevel(t *testing.T) {
	english, chinese := catalogue(t, English), catalogue(t, Chinese)
	for id, text := range english {
		translated, found := chinese[id]
		if !found {
			t.Errorf("%s is missing from zh-CN", id)
		} else if a, b := placeholders(text), placeholders(translated); !slices.Equal(a, b) {
			t.Errorf("%s takes %v in en and %v in zh-CN", id, a, b)
		}
		isSentence := len(strings.Fields(placeholder.ReplaceAllString(translated, ""))) > 3
		if isSentence && !strings.ContainsFunc(translated, func(r rune) bool { return unicode.Is(unicode.Han, r) }) {
			t.Errorf("%s is not translated: %q", id, translated)
		}
	}
	for id := range chinese {
		if _, found := english[id]; !found {
			t.Errorf("%s is missing from en", id)
		}
	}
}

// use is a call of msg.New or msg.Fail. A computed ID has only its literal prefix.
type use struct {
	id       string
	computed bool
	args     []string
	at       string
}

func literal(expr ast.Expr) (text string, whole, found bool) {
	switch e := expr.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, true, err == nil
	case *ast.BinaryExpr:
		text, _, found = literal(e.X)
	}
	return text, false, found
}

func uses(t *testing.T) []use {
	t.Helper()
	var all []use
	files := token.NewFileSet()
	err := filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || !buildsMessage(call) {
				continue
			}
			id, whole, found := literal(call.Args[0])
			u := use{id: id, computed: !whole, at: files.Position(call.Pos()).String()}
			if !found || len(call.Args)%2 == 0 {
				t.Errorf("%s: a message needs a literal ID or prefix, then name and value pairs", u.at)
			}
			for i := 1; i < len(call.Args); i += 2 {
				name, _, _ := literal(call.Args[i])
				u.args = append(u.args, name)
			}
			slices.Sort(u.args)
			all = append(all, u)
		}
		return nil
	})
	if err != nil || len(all) == 0 {
		t.Fatalf("found %d messages in the source: %v", len(all), err)
	}
	return all
}

func buildsMessage(call *ast.CallExpr) bool {
	selector, isSelector := call.Fun.(*ast.SelectorExpr)
	if !isSelector {
		return false
	}
	pkg, isName := selector.X.(*ast.Ident)
	return isName && pkg.Name == "msg" && (selector.Sel.Name == "New" || selector.Sel.Name == "Fail")
}

func TestSourceAndCatalogueAgree(t *testing.T) {
	english := catalogue(t, English)
	unused := maps.Clone(english)
	for _, u := range uses(t) {
		if u.computed {
			maps.DeleteFunc(unused, func(id, _ string) bool { return strings.HasPrefix(id, u.id) })
			continue
		}
		delete(unused, u.id)
		if text, found := english[u.id]; !found {
			t.Errorf("%s: %s %v is in no catalogue", u.at, u.id, u.args)
		} else if wanted := placeholders(text); !slices.Equal(wanted, u.args) {
			t.Errorf("%s: %s is given %v and takes %v", u.at, u.id, u.args, wanted)
		}
	}
	retired, _ := catalogues.ReadFile("retired.en.yaml")
	for id := range unused {
		if !strings.Contains(string(retired), "\n"+id+": ") {
			t.Errorf("%s is never used; if a release may have saved it, move it to the retired catalogues", id)
		}
	}
}

func TestEveryComputedIDHasText(t *testing.T) {
	var messages []msg.Message
	for _, cause := range flows.BuiltIn().Causes() {
		messages = append(messages, cause.ID.Title(), cause.ID.Explanation(), cause.Advice().Text)
		for _, remedy := range cause.Remedies {
			messages = append(messages, flows.RemedyTitle(remedy.ID))
		}
	}
	for _, check := range flows.BuiltIn().Checks() {
		messages = append(messages, check.ID.Title())
	}
	for _, symptom := range append(flows.BuiltIn().Symptoms(), flows.NotSure) {
		messages = append(messages, symptom.Title())
	}
	for _, verdict := range flows.Verdicts() {
		messages = append(messages, msg.New("verdict."+string(verdict)))
	}
	for _, state := range fixes.States() {
		messages = append(messages, msg.New("state."+string(state)), msg.New("outcome."+string(state), "id", "1"))
	}
	for _, reason := range facts.Reasons() {
		messages = append(messages, (&facts.Problem{Reason: reason}).Message())
	}
	for _, id := range flows.StationIDs() {
		messages = append(messages, flows.Station{ID: id}.Title())
	}
	for _, hop := range facts.Hops() {
		messages = append(messages, msg.New("evidence.hop."+string(hop), "address", "a"))
		if hop != facts.HopCA && hop != facts.HopDates && hop != facts.HopSAN {
			messages = append(messages, msg.New("guide.hop."+string(hop), "address", "a"))
		}
	}
	for _, verdict := range facts.TokenVerdicts() {
		messages = append(messages, msg.New("evidence.token."+string(verdict)))
	}
	for _, flaw := range []facts.Flaw{facts.FileAbsent, facts.FileUnusable, facts.NotAPair} {
		messages = append(messages, msg.New("evidence.flaw."+string(flaw), "path", "p", "owner", "o"))
	}
	for _, key := range []string{flows.AnswerToken, flows.AnswerServerAddress, flows.AnswerClock, flows.AnswerUninstalled,
		flows.AnswerSnapshot, flows.AnswerOthersStopped, flows.AnswerBackupDir, flows.AnswerEtcdPeer, flows.AnswerMirror} {
		messages = append(messages, (&flows.Question{Key: key}).Prompt())
	}
	for _, state := range []facts.SnapshotState{facts.SnapshotSound, facts.SnapshotUnsealed, facts.SnapshotCorrupt, "unread"} {
		messages = append(messages, msg.New("evidence.snapshot."+string(state), "name", "n", "size", "s", "time", "t"), msg.New("snapshot.checksum."+string(state)))
	}
	for _, fit := range []facts.TokenFit{facts.TokenFits, facts.TokenDiffers, facts.NoToken} {
		messages = append(messages, msg.New("snapshot.token."+string(fit)), msg.New("evidence.snapshot.other-token", "name", "n", "size", "s", "time", "t"))
	}
	for _, d := range []facts.Distribution{facts.NoKubernetes, facts.Kubeadm, facts.RKE1, facts.RKE2, facts.K3s, facts.OtherKubelet, facts.EtcdAlone} {
		messages = append(messages, msg.New("distribution."+string(d)))
	}
	for _, incident := range demo.Incidents() {
		messages = append(messages, incident.Title())
	}
	for _, id := range []string{
		"confidence.confirmed", "confidence.likely", "confidence.possible",
		"risk.safe", "risk.disruptive", "risk.destructive", "question." + flows.AnswerAddress,
		"question." + flows.AnswerAbandoned,
	} {
		messages = append(messages, msg.New(id))
	}
	for _, language := range Languages() {
		for _, m := range messages {
			if _, err := language.Render(m); err != nil {
				t.Errorf("%s: %s: %v", language, m.ID, err)
			}
		}
	}
}

func TestAMissingArgumentOrMessageShows(t *testing.T) {
	for _, m := range []msg.Message{msg.New("detail.up-for"), msg.New("no.such.message", "port", "6443")} {
		for _, language := range Languages() {
			if text := language.Say(m); !strings.HasPrefix(text, Untranslated+m.ID) {
				t.Errorf("%s says %q for %v", language, text, m)
			}
		}
	}
}

func TestAnArgumentIsNeverATemplate(t *testing.T) {
	const hostile = `{{.text}} <b>&`
	if got := English.Say(msg.New("raw", "text", hostile)); got != hostile {
		t.Errorf("got %q", got)
	}
}

func TestLanguageFollowsTheLocale(t *testing.T) {
	for _, tc := range []struct {
		env  map[string]string
		want Language
	}{
		{nil, English},
		{map[string]string{"LANG": "zh_CN.UTF-8"}, Chinese},
		{map[string]string{"LANG": "zh"}, Chinese},
		{map[string]string{"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, English},
		{map[string]string{"LC_MESSAGES": "en_US", "LC_ALL": "zh_SG.utf8"}, Chinese},
		{map[string]string{"LANG": "zh_CN.UTF-8", "LC_ALL": "C"}, English},
		{map[string]string{"LANG": "zh_CN.GBK"}, English},
		{map[string]string{"LANG": "zh_CN.UTF-8", "TERM": "linux"}, English},
	} {
		if got := FromEnvironment(func(name string) string { return tc.env[name] }); got != tc.want {
			t.Errorf("%v: got %s, want %s", tc.env, got, tc.want)
		}
	}
}
