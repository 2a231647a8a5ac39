package etcdfiles

import (
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"
)

// noise reads as random bytes at any offset.
type noise struct{ *rand.ChaCha8 }

func (n noise) ReadAt(p []byte, _ int64) (int, error) { return n.Read(p) }

// BenchmarkChecksum verifies a snapshot of 2 GB and runs sha256sum on it, in turn.
func BenchmarkChecksum(b *testing.B) {
	path := filepath.Join(b.TempDir(), "snapshot")
	file := must(os.Create(path))
	defer file.Close()
	must(0, Snapshot{Size: 2 << 30, file: noise{rand.NewChaCha8([32]byte{})}}.Seal(b.Context(), file))
	snapshot := must(OpenSnapshot(file, must(file.Stat()).Size()))
	var own, theirs time.Duration
	for b.Loop() {
		start := time.Now()
		must(snapshot.Verify(b.Context(), io.Discard))
		own += time.Since(start)
		start = time.Now()
		must(0, exec.CommandContext(b.Context(), "sha256sum", path).Run())
		theirs += time.Since(start)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(own.Seconds()/theirs.Seconds(), "wall-ratio")
	b.ReportMetric(own.Seconds()/float64(b.N), "wizard-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "sha256sum-s")
	b.ReportMetric(float64(memory.HeapSys)/1e6, "heap-MB") // the most that it has ever been
}
