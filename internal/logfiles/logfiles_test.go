package logfiles

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
)

const (
	fault      = "the disk is gone\n"
	executable = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x03\x00"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func gzipped(content string) string {
	var out strings.Builder
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, err := io.WriteString(w, content)
	must(errors.Join(err, w.Close()))
	return out.String()
}

// tarred and zipped take names and contents in turn.
func tarred(members ...string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		must(w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}))
		_, err := io.WriteString(w, member[1])
		must(err)
	}
	must(w.Close())
	return out.String()
}

func zipped(members ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		file, err := w.Create(member[0])
		must(err)
		_, err = io.WriteString(file, member[1])
		must(err)
	}
	must(w.Close())
	return out.String()
}

func write(files ...string) {
	for file := range slices.Chunk(files, 2) {
		must(os.MkdirAll(filepath.Dir(file[0]), 0o700))
		must(os.WriteFile(file[0], []byte(file[1]), 0o600))
	}
}

func scanner(stdin string) *Scanner {
	return &Scanner{Set: logs.Compile([]logs.Signature{{ID: "disk", Phrases: []string{"disk is gone"}}}), Stdin: strings.NewReader(stdin)}
}

// faulty names the logs in which the fault was found once.
func faulty(survey Survey) []string {
	var names []string
	for _, result := range survey.Results {
		if len(result.Matches) == 1 && result.Matches[0].Count == 1 {
			names = append(names, result.Name)
		}
	}
	return names
}

func reasonOf(err error) string {
	if failure, explained := errors.AsType[*msg.Error](err); explained {
		return failure.Message.ID
	}
	return fmt.Sprint(err)
}

func TestContainersAreKnownByContentInFilesAndOnStdin(t *testing.T) {
	t.Chdir(t.TempDir())
	tests := []struct {
		content string
		members []string
		binary  int
	}{
		{fault, []string{""}, 0},
		{strings.Repeat("\x00", 3*logs.HeadSize+5) + fault, []string{""}, 0},
		{xzFault(), []string{""}, 0},
		{zstded("the disk ") + zstded("is gone\n"), []string{""}, 0},
		{zstded(tarred("guide.pdf", "%PDF-1.7\n"+executable, "a.xz", xzFault(), "b.zst", zstded(fault))), []string{":a.xz", ":b.zst"}, 1},
		{gzipped("the disk ") + gzipped("is gone\n"), []string{""}, 0},
		{tarred("./a", fault, "bin/tool", executable, "empty", "", "../b", fault), []string{":a", ":../b"}, 1},
		{gzipped(tarred("journald/kubelet", fault, "old.gz", gzipped(fault))), []string{":journald/kubelet", ":old.gz"}, 0},
		{zipped("dir/", "", "node.tgz", gzipped(tarred("a", fault)), "inner.zip", zipped("b", fault), "tool.gz", gzipped(executable)), []string{":node.tgz:a", ":inner.zip:b"}, 1},
		{zipped("\x1b[2Jname\n", fault, "\xbd\xda\xb5\xe3.log", fault), []string{":?[2Jname?", ":节点.log"}, 0},
	}
	for _, tt := range tests {
		write("saved.txt", tt.content)
		for path, name := range map[string]string{"saved.txt": "saved.txt", Stdin: "stdin"} {
			var want []string
			for _, member := range tt.members {
				want = append(want, name+member)
			}
			survey, err := scanner(tt.content).Scan(t.Context(), []string{path})
			if err != nil || !slices.Equal(faulty(survey), want) || len(survey.Results) != len(want) || survey.Binary != tt.binary {
				t.Errorf("got %+v, %v; want %q and %d binary", survey, err, want, tt.binary)
			}
		}
	}
}

func TestAFolderYieldsEachFileOnceAndNeverBlocks(t *testing.T) {
	t.Chdir(t.TempDir())
	write("logs/a/one", fault, "logs/tool", executable, "logs/blank", " \n", "logs/old.lz4", "\x04\x22\x4d\x18", "outside", fault, "empty", "")
	must(errors.Join(os.Symlink("..", "logs/a/loop"), os.Symlink("a/one", "logs/again"), os.Symlink("../outside", "logs/linked"), syscall.Mkfifo("logs/pipe", 0o600)))
	survey, err := scanner("").Scan(t.Context(), []string{"logs", "outside", "empty"})
	if err != nil || !slices.Equal(faulty(survey), []string{"logs/a/one", "logs/linked"}) || survey.Binary != 1 ||
		len(survey.Unread) != 2 || reasonOf(survey.Unread[0]) != "input.unpack-first" || reasonOf(survey.Unread[1]) != "input.empty" {
		t.Errorf("got %+v, %v", survey, err)
	}

	go write("logs/pipe", fault)
	if survey, err := scanner("").Scan(t.Context(), []string{"logs/pipe"}); err != nil || len(faulty(survey)) != 1 {
		t.Errorf("from a named pipe, got %+v, %v", survey, err)
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	t.Chdir(t.TempDir())
	small := limits{depth: 3, entries: 10, freeBytes: mebibyte, ratio: 10, mostBytes: 1 << 30, heldBytes: 2000, zipIndex: 1 << 16, resultBytes: 3000}
	long := strings.Repeat("a line of no interest\n", 1000)
	bundle := gzipped(tarred("a", long))
	many := func(count int, content string) []string { return slices.Repeat([]string{"a", content}, count) }
	locked := []byte(zipped("a", fault))
	locked[bytes.Index(locked, []byte("PK\x01\x02"))+8] |= 1
	tests := []struct{ name, content, want string }{
		{"empty", "", "input.empty"},
		{"blank", "\xff\xfe \x00\n\x00", "input.empty"},
		{"compressed nothing", gzipped(""), "input.empty"},
		{"a program", executable, "input.binary"},
		{"zeros", strings.Repeat("\x00", 20000), "input.binary"},
		{"only programs", tarred("a", executable), "input.no-logs"},
		{"7z", "7z\xbc\xaf\x27\x1c\x00", "input.unpack-first"},
		{"cut xz", xzFault()[:40], "input.damaged"},
		{"cut zstd", zstded(long)[:30], "input.damaged"},
		{"a huge xz dictionary", withDictionary(xzFault(), 40), "input.needs-memory"},
		{"the dictionary of xz -7", withDictionary(xzFault(), 24), "input.needs-memory"},
		{"a huge zstd window", "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00", "input.needs-memory"},
		{"a huge zstd frame", "\x28\xb5\x2f\xfd\xa0\x00\x00\x00\x40\x01\x00\x00", "input.needs-memory"},
		{"three windows at once", zstded(zstded(xzFault())), "input.needs-memory"},
		{"expanding zstd", zstded(strings.Repeat(long, 200)), "input.too-large"},
		{"journal", "LPKSHHRH\x00", "input.binary-journal"},
		{"encrypted", string(locked), "input.zip-locked"},
		{"cut gzip", bundle[:len(bundle)/2], "input.damaged"},
		{"wrong checksum", bundle[:len(bundle)-8] + "12345678", "input.damaged"},
		{"cut tar", tarred("a", long)[:9000], "input.damaged"},
		{"cut zip", zipped("a", long)[:100], "input.damaged"},
		{"cut bzip2", "BZh91AY&SY\x00", "input.damaged"},
		{"cut member", zipped("a.gz", bundle[:50]), "input.damaged"},
		{"deep", gzipped(gzipped(gzipped(gzipped(fault)))), "input.too-deep"},
		{"many", tarred(many(11, "")...), "input.too-many"},
		{"a long index", zipped(many(2000, "")...), "input.too-many"},
		{"expanding text", gzipped(strings.Repeat(long, 200)), "input.too-large"},
		{"an expanding member that is skipped", gzipped(tarred("a", strings.Repeat(executable, 300_000))), "input.too-large"},
		{"a large inner zip", gzipped(zipped(many(40, "")...)), "input.zip-not-a-file"},
		{"too much found", tarred(many(10, fault)...), "input.too-much-found"},
	}
	for _, tt := range tests {
		write("input", tt.content)
		for _, path := range []string{"input", Stdin} {
			if tt.name == "a long index" && path == Stdin {
				continue // it is too large to hold
			}
			if _, err := scanner(tt.content).scan(t.Context(), []string{path}, small); reasonOf(err) != tt.want {
				t.Errorf("%s in %s: got %v, want %s", tt.name, path, err, tt.want)
			}
		}
	}
	for _, bomb := range []string{gzipped(strings.Repeat(long, 200)), zipped("a", strings.Repeat(long, 200))} {
		write("input", bomb)
		s := scanner("")
		if _, err := s.scan(t.Context(), []string{"input"}, small); reasonOf(err) != "input.too-large" || s.Progress.Bytes.Load() > 0 {
			t.Errorf("a bomb gave %v after %d bytes were scanned", err, s.Progress.Bytes.Load())
		}
	}
	if _, err := scanner(fault).Scan(t.Context(), []string{Stdin, "missing"}); reasonOf(err) != "error.unreadable" {
		t.Errorf("a missing file: got %v", err)
	}
}

type endless struct{ onRead func() }

func (e endless) Read(buffer []byte) (int, error) {
	e.onRead()
	return copy(buffer, fault), nil
}

func TestCancellingEndsAnEndlessLog(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s := scanner("")
	s.Stdin = endless{func() {
		if s.Progress.Bytes.Load() > 100_000 {
			cancel()
		}
	}}
	if _, err := s.Scan(ctx, []string{Stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyASurePathNamesAWriter(t *testing.T) {
	id := strings.Repeat("0a", 32)
	for path, want := range map[string]string{
		"kubelet.log": "kubelet", "/x/kubelet.log.2.gz": "kubelet", "agent/logs/kubelet-2025-03-09T02-00-00.000.log.gz": "kubelet",
		"/var/log/pods/kube-system_etcd-x/etcd/0.log": "etcd", "/var/log/pods/shop_cart_1/etcd/3.log.20250309-020000": logs.Workload,
		"saved/shop_cart-7f_0a1b2c3d/web/0.log": logs.Workload, "cart_shop_web-" + id + ".log": logs.Workload, "ash/podlogs/k8s_nginx_web-1_shop_0a1b_0": logs.Workload,
		"/var/log/pods/cattle-system_cattle-node-agent-x/agent/0.log": "rancher-agent", "kubelet.log-20250309.xz": "kubelet",
		"/var/log/containers/etcd-ash_kube-system_etcd-" + id + ".log": "etcd", "/var/lib/rancher/rke/log/kube-proxy_" + id + ".log": "kube-proxy",
		"ash/k8s/containerlogs/etcd": "etcd", `ash\journald\rke2-server`: "rke2-server", "ash/rke2/podlogs/kube-system-etcd-ash-previous": "etcd",
		"paste.txt": "", "/var/log/messages": "", "syslog": "", id + "/" + id + "-json.log": "", "etcd": "", "my-kubelet.log": "",
		"kubelet.log/notes.txt": "", "docker.log": "", "/home/my_name/tmp/1.log": "",
	} {
		if got := writerOf(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func FuzzArchives(f *testing.F) {
	for _, seed := range []string{fault, gzipped(fault), tarred("a", fault), zipped("a", fault), gzipped(tarred("a.zip", zipped("b", fault))), "BZh91AY&SY", xzFault(), zstded(fault)} {
		f.Add(seed)
	}
	set, small := scanner("").Set, statedLimits
	small.freeBytes = mebibyte
	f.Fuzz(func(t *testing.T, content string) {
		survey, err := (&Scanner{Set: set, Stdin: strings.NewReader(content)}).scan(t.Context(), []string{Stdin}, small)
		if _, explained := errors.AsType[*msg.Error](err); explained == (len(survey.Results) > 0) {
			t.Errorf("want either logs or a reason; got %+v, %v", survey, err)
		}
		for _, result := range survey.Results {
			if strings.ContainsFunc(result.Name, unicode.IsControl) {
				t.Errorf("unsafe to print: %q", result.Name)
			}
		}
	})
}
