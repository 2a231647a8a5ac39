package fixes

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
)

// releasedJournals holds what release 8e73181 wrote. It is never regenerated: nodes have journals just like these.
// In each case, after/ is the node as that release left it, with its state directory, and before/ is the node as it found it.
const releasedJournals = "testdata/journal-4"

// bareNode has programs and an API server, and no file that a fix would change.
func bareNode(t *testing.T) fixture {
	f := newHost(t)
	for _, file := range []string{configPath, hostsPath, statePath, forwardPath, swapsPath, certPath, keyPath, logPath} {
		f.must(os.Remove(f.path(file)))
	}
	f.serve(http.HandlerFunc(f.serveObjectFiles))
	return f
}

// serveObjectFiles keeps each API object as a file under /cluster, so that one comparison covers node and cluster.
func (f fixture) serveObjectFiles(w http.ResponseWriter, r *http.Request) {
	file := "/cluster" + r.URL.Path + ".json"
	body, _ := io.ReadAll(r.Body)
	switch {
	case r.Method == http.MethodPost:
		name, _ := facts.Field{"metadata", "name"}.In(body)
		body, _ = facts.Field{"metadata", "uid"}.Set(body, `"first"`, nil)
		f.write(path.Join("/cluster", r.URL.Path, strings.Trim(name, `"`)+".json"), string(body))
	case !f.exists(file):
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		_, _ = io.WriteString(w, f.read(file))
	case r.Method == http.MethodDelete:
		f.must(os.Remove(f.path(file)))
	default:
		f.write(file, string(body))
	}
}

var machineNumbers = regexp.MustCompile(`"(inode|wanted|uid|gid)": \d+`)

// leftByRelease lays a case out. Its journals get this node's root, inodes and user in place of the recorded ones.
func leftByRelease(t *testing.T, name string) fixture {
	f, dir := bareNode(t), filepath.Join(releasedJournals, name)
	f.must(os.CopyFS(f.root, os.DirFS(filepath.Join(dir, "after"))))
	numbers := map[string]int{`"uid": 0`: os.Getuid(), `"gid": 0`: os.Getgid()}
	inodes, _ := os.ReadFile(filepath.Join(dir, "inodes.txt")) // only a swap has them
	for line := range strings.Lines(string(inodes)) {
		recorded, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		now := int(f.engine().Machine.Inode(file))
		numbers[`"inode": `+recorded], numbers[`"wanted": `+recorded] = now, now
	}
	for _, journal := range f.engine().Machine.Glob("/state/fixes/*/journal.json") {
		text := strings.ReplaceAll(f.read(journal), `"/state/`, `"`+f.path("/state")+"/")
		f.write(journal, machineNumbers.ReplaceAllStringFunc(text, func(field string) string {
			if now, known := numbers[field]; known {
				key, _, _ := strings.Cut(field, " ")
				return key + " " + strconv.Itoa(now)
			}
			return field
		}))
	}
	return f
}

// filesIn maps each file beneath dir, but for the wizard's state, to its content.
func filesIn(dir string) map[string]string {
	files := make(map[string]string)
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(file, dir); err == nil && entry.Type().IsRegular() && !strings.HasPrefix(name, "/state/") {
			content, _ := os.ReadFile(file) // then it compares as empty
			files[name] = string(content)
		}
		return nil
	})
	return files
}
