package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const megabyte = 1_000_000

// cost is what the runs of one program took.
type cost struct {
	wall, cpu []time.Duration
	peakBytes int64
}

// run times a program that must exit with that code.
func (c *cost) run(b *testing.B, code int, args ...string) {
	b.Helper()
	c.measure(b, code, exec.CommandContext(b.Context(), args[0], args[1:]...))
}

func (c *cost) measure(b *testing.B, code int, cmd *exec.Cmd) {
	b.Helper()
	var output strings.Builder
	// ripgrep stops at the first match if it finds that it writes to /dev/null, so this is a pipe.
	cmd.Stdout, cmd.Stderr = io.Discard, &output
	start := time.Now()
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code {
		b.Fatalf("%v: %v\n%s", cmd.Args, err, &output)
	}
	c.wall, c.cpu = append(c.wall, time.Since(start)), append(c.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it is narrower on 32-bit systems
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	c.peakBytes = max(c.peakBytes, peak)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}

func (c *cost) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(c.wall), "wizard-s")
	b.ReportMetric(float64(c.peakBytes)/megabyte, "peak-MB")
}

func buildWizard(b *testing.B) string {
	wizard := filepath.Join(b.TempDir(), "wizard")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", wizard, ".")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	return wizard
}

// BenchmarkExplain times the built program, as docs/performance.md describes.
func BenchmarkExplain(b *testing.B) {
	wizard := buildWizard(b)
	b.Run("100MB", func(b *testing.B) { againstRipgrep(b, 100*megabyte, 1, wizard, "explain") })
	b.Run("1GB", func(b *testing.B) { againstRipgrep(b, 1000*megabyte, 1, wizard, "explain") })
	b.Run("OneLine", func(b *testing.B) { oneLongLine(b, 1, wizard, "explain") })
	// These levels take the largest dictionary and window that are allowed.
	b.Run("xz", func(b *testing.B) { compressedJournal(b, wizard, "xz", "--lzma2=preset=1,dict=8MiB") })
	b.Run("zstd", func(b *testing.B) { compressedJournal(b, wizard, "zstd", "--zstd=wlog=23") })
}

func compressedJournal(b *testing.B, wizard, tool, level string) {
	if _, err := exec.LookPath(tool); err != nil {
		b.Skip(tool + " is not installed")
	}
	journal := filepath.Join(b.TempDir(), "journal")
	writeJournal(b, journal, 100*megabyte)
	var packing, ours cost
	packing.run(b, 0, tool, level, journal)
	packed, _ := filepath.Glob(journal + ".*") // the pattern is valid
	for b.Loop() {
		ours.run(b, 1, wizard, "explain", packed[0])
	}
	ours.report(b)
}

// BenchmarkRedact does the same for the filter, whose output is thrown away.
func BenchmarkRedact(b *testing.B) {
	command := []string{buildWizard(b), "redact", "--state-dir", b.TempDir()}
	b.Run("100MB", func(b *testing.B) { againstRipgrep(b, 100*megabyte, 0, command...) })
	b.Run("OneLine", func(b *testing.B) { oneLongLine(b, 0, command...) })
}

func againstRipgrep(b *testing.B, size, code int, command ...string) {
	if _, err := exec.LookPath("rg"); err != nil {
		b.Skip("ripgrep is not installed")
	}
	journal, phrases := filepath.Join(b.TempDir(), "journal"), filepath.Join(b.TempDir(), "phrases")
	writeJournal(b, journal, size)
	if err := os.WriteFile(phrases, []byte(strings.Join(faultPhrases, "\n")), 0o600); err != nil {
		b.Fatal(err)
	}
	var ours, theirs cost
	for b.Loop() {
		theirs.run(b, 0, "rg", "-c", "-i", "-F", "-f", phrases, journal)
		ours.run(b, code, append(command, journal)...)
	}
	ours.report(b)
	b.ReportMetric(median(theirs.wall), "rg-s")
	b.ReportMetric(median(ours.wall)/median(theirs.wall), "wall-ratio")
	b.ReportMetric(median(ours.cpu)/median(theirs.cpu), "cpu-ratio")
}

func oneLongLine(b *testing.B, code int, command ...string) {
	file, err := os.Create(filepath.Join(b.TempDir(), "line"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	var parts []io.Reader
	filler := bytes.Repeat([]byte("no news, "), megabyte/len("no news, "))
	for range 100 {
		parts = append(parts, bytes.NewReader(filler))
	}
	if _, err := io.Copy(file, io.MultiReader(append(parts, strings.NewReader("expected cgroupsPath to be of format"))...)); err != nil {
		b.Fatal(err)
	}
	var ours cost
	for b.Loop() {
		ours.run(b, code, append(command, file.Name())...)
	}
	ours.report(b)
}
