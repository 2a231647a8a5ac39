package logfiles

import (
	endian "encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// xzFault is what xz makes of fault.
func xzFault() string {
	content, err := hex.DecodeString("fd377a585a000004e6d6b4460200210116000000742fe5a3010010746865206469736b2069732067" +
		"6f6e650a000000001141da4046c93c8600012911320a700e1fb6f37d010000000004595a")
	must(err)
	return string(content)
}

// withDictionary changes the size that the first block asks for: 22 is 8 MiB, 24 is 16 MiB and 40 is 4 GiB.
func withDictionary(file string, code byte) string {
	const headerAt, sizeAt, checksumAt = 12, 16, 20
	content := []byte(file)
	content[sizeAt] = code
	endian.LittleEndian.PutUint32(content[checksumAt:], crc32.ChecksumIEEE(content[headerAt:checksumAt]))
	return string(content)
}

func zstded(content string) string {
	encoder, err := zstd.NewWriter(nil)
	must(err)
	return string(encoder.EncodeAll([]byte(content), nil))
}

func unread(survey Survey) []string {
	var reasons []string
	for _, reason := range survey.Unread {
		reasons = append(reasons, reason.Message.Args["path"]+" "+reason.Message.ID)
	}
	return reasons
}

func TestOneBadFileDoesNotHideTheRest(t *testing.T) {
	t.Chdir(t.TempDir())
	long := gzipped(fault + strings.Repeat("a line of no interest\n", 50_000))
	cutTar := gzipped(tarred("first", fault, "second", strings.Repeat("a line of no interest\n", 50_000)))
	files := []string{"a.gz", long[:20], "b.gz", long[:len(long)/2], "c.tgz", cutTar[:len(cutTar)/2], "d.xz", withDictionary(xzFault(), 40), "e", fault}
	wantFound := []string{"b.gz", "c.tgz:first", "e"}
	wantUnread := []string{"a.gz input.damaged", "b.gz input.damaged", "c.tgz input.damaged", "d.xz input.needs-memory"}
	write(files...)
	packed := t.TempDir() + "/packed"
	for name, tc := range map[string]struct {
		paths  []string
		packed string
	}{
		"a folder": {paths: []string{"."}}, "a wildcard": {paths: []string{"a.gz", "b.gz", "c.tgz", "d.xz", "e"}},
		"a tar": {[]string{packed}, tarred(files...)}, "a zip": {[]string{packed}, zipped(files...)},
	} {
		write(packed, tc.packed)
		survey, err := scanner("").Scan(t.Context(), tc.paths)
		got := strings.ReplaceAll(strings.Join(slices.Concat(faulty(survey), unread(survey)), ", "), packed+":", "")
		if want := strings.Join(slices.Concat(wantFound, wantUnread), ", "); err != nil || got != want {
			t.Errorf("%s: got %s, %v\nwant %s", name, got, err, want)
		}
	}
}

func TestALinkedFolderIsReadOrNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	write("logs/quiet", "all is well\n", "disk/pods/a", fault, "private", fault)
	must(errors.Join(os.Symlink("../disk/pods", "logs/pods"), os.Symlink("../disk/pods", "logs/twice"), os.Symlink("../../logs", "disk/pods/back"),
		os.Symlink("..", "logs/up"), os.Symlink("/", "logs/root"), os.Symlink("nowhere", "logs/dangling")))
	survey, err := scanner("").Scan(t.Context(), []string{"logs"})
	want := []string{"logs/dangling error.unreadable", "logs/root input.link-not-followed", "logs/up input.link-not-followed"}
	if err != nil || !slices.Equal(faulty(survey), []string{"logs/pods/a"}) || !slices.Equal(unread(survey), want) {
		t.Errorf("got %q and %q, %v", faulty(survey), unread(survey), err)
	}
}

func TestUnpackReachesEachFileAndNamesDamage(t *testing.T) {
	t.Chdir(t.TempDir())
	long := gzipped(strings.Repeat(fault, 10_000))
	for _, tc := range []struct{ content, want string }{
		{fault, "<nil>"}, {xzFault(), "<nil>"}, {zipped("other", "x", "wanted", gzipped(fault)), "<nil>"},
		{gzipped("x"), "unwanted"}, {long[:len(long)/2], "input.damaged"}, {zipped("a", long[:20]), "input.damaged"},
	} {
		write("input", tc.content)
		err := Unpack(t.Context(), "input", func(_ string, r io.Reader) error {
			if content, _ := io.ReadAll(r); string(content) != fault {
				return errors.New("unwanted")
			}
			return nil
		})
		if reasonOf(err) != tc.want {
			t.Errorf("%.20q: got %v, want %s", tc.content, err, tc.want)
		}
	}
}
