package redact

import (
	"bufio"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

func streamed(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	if err := redactor().Copy(t.Context(), Stream{In: strings.NewReader(text), Out: &out}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAStreamGivesWhatTheWholeTextWould(t *testing.T) {
	key := fake("Ab3+/z", 64)
	records := []string{
		"Mar  9 02:00:00 larch k3s[7]: dial tcp 192.168.31.7:6443\n",
		pemBlock("PRIVATE KEY", key, key, key, key, "Zm8=") + "\n",
		"password: |\n  one\n  two\n",
		"---\ndata:\n  a: b25l\n  b: dHdv\nkind: Secret\n",
	}
	random := rand.New(rand.NewPCG(11, 12))
	var text strings.Builder
	for text.WriteString(records[0]); text.Len() < 3*chunkSize; {
		text.WriteString(records[random.IntN(len(records))])
	}
	text.WriteString("token=last")
	if got, want := streamed(t, text.String()), redactor().Text(text.String()); got != want || strings.Contains(got, key) {
		t.Errorf("the stream gave %d bytes and the whole text %d", len(got), len(want))
	}
}

func TestALineOfAnyLengthLosesItsSecrets(t *testing.T) {
	record := strings.Repeat("no news ", 40) + "--token swordfish at 192.168.31.7 "
	count := 3 * maxLine / 2 / len(record)
	if got := streamed(t, strings.Repeat(record, count)); got != strings.Repeat(redactor().Text(record), count) {
		t.Errorf("%d secrets are left", strings.Count(got, "swordfish"))
	}
}

type unbuffered struct{ out io.Writer }

func (u unbuffered) WriteString(text string) (int, error) { return u.out.Write([]byte(text)) }

func TestAFollowedLogIsWrittenAsItComes(t *testing.T) {
	in, feed := io.Pipe()
	shown, out := io.Pipe()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- redactor().Copy(ctx, Stream{In: in, Out: unbuffered{out}, Pause: time.Millisecond}) }()
	lines := bufio.NewReader(shown)
	for _, step := range [][2]string{{"-----BEGIN PRIVATE KEY-----\n", "-----BEGIN PRIVATE KEY-----\n"}, {fake("Ab3+/z", 64) + "\n", Mask + "\n"}} {
		if _, err := io.WriteString(feed, step[0]); err != nil {
			t.Fatal(err)
		}
		if got, _ := lines.ReadString('\n'); got != step[1] {
			t.Errorf("got %q, want %q", got, step[1])
		}
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("it ended with %v", err)
	}
}

func TestAFailedReadIsReported(t *testing.T) {
	if err := redactor().Copy(t.Context(), Stream{In: iotest.ErrReader(io.ErrClosedPipe), Out: &strings.Builder{}}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
