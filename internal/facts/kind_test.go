package facts

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func sourceIn(t *testing.T, dir string) string {
	t.Helper()
	var all strings.Builder
	files, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(file, "_test.go") {
			all.Write(source)
		}
	}
	return all.String()
}

func TestEveryKindHasAProbeAndANameOfItsOwn(t *testing.T) {
	kinds := regexp.MustCompile(`(\w+) +Kind\[.+\] += "(.+)"`).FindAllStringSubmatch(sourceIn(t, "."), -1)
	if len(kinds) == 0 {
		t.Fatal("no kind is declared")
	}
	probes, savedAs := sourceIn(t, "../probes"), make(map[string]string)
	for _, kind := range kinds {
		constant, name := kind[1], kind[2]
		if !strings.Contains(probes, "facts."+constant+".Handle(") {
			t.Errorf("no probe answers %s: add facts.%s.Handle(...) to the handlers in internal/probes", name, constant)
		}
		if other, taken := savedAs[name]; taken {
			t.Errorf("%s and %s are both saved as %q", other, constant, name)
		}
		savedAs[name] = constant
	}
}
