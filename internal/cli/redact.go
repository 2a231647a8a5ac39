package cli

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/logs"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/internal/view"
)

// followPause is how long a pipe may be silent before the lines so far are written.
const followPause = 300 * time.Millisecond

func (a *app) redactCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "redact [FILE|-]", Short: a.say(msg.New("command.redact")), Args: arguments(0, 1)}
	flags := a.sharingFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if a.from != "" {
			return msg.Fail("error.takes-no-from", "command", cmd.Name())
		} else if a.wantsJSON() {
			return badValue("--format", a.format, "text")
		}
		privacy, err := a.privacy(flags)
		if err != nil {
			return err
		}
		name, stream := "-", redact.Stream{In: a.Stdin, Decode: asLines, Pause: followPause}
		if len(args) == 1 && args[0] != name {
			file, err := os.Open(args[0])
			if name = args[0]; err != nil {
				return facts.CannotRead(name, err)
			}
			defer file.Close()
			stream.In, stream.Pause = file, 0
		} else if _, typing := a.keyboard(); typing {
			a.warn(a.view.Line(view.Muted, msg.New("input.paste")))
			stream.Pause = 0 // or the result would be mixed into the paste
		}
		// A read of a silent pipe cannot be interrupted, only left behind.
		opened := make(chan []byte, 1)
		go func() {
			var head []byte
			stream.In, head = logs.Narrow(stream.In)
			opened <- bytes.Clone(head)
		}()
		select {
		case head := <-opened:
			err = a.redact(flags, privacy, name, head, stream)
		case <-a.ctx.Done():
		}
		if a.ctx.Err() != nil {
			a.exit, err = exitNoVerdict, nil
		}
		return err
	}
	return cmd
}

func (a *app) redact(flags *sharing, privacy redact.Options, name string, head []byte, stream redact.Stream) error {
	if !logs.IsText(head) {
		return msg.Fail("error.redact-binary", "path", name)
	} else if facts.OpensBundle(head) {
		bundle, err := facts.DecodeBundle(name, stream.In)
		if err != nil {
			return err
		}
		return a.deliverBundle(flags, privacy, bundle)
	}
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(scanMemory))
	r := session.NewRedactor(privacy)
	r.Learn(a.Host.Hostname)
	copyTo := func(out io.Writer, path string) error {
		sink := &textWriter{out: out, toTerminal: isTerminal(out)}
		stream.Out = sink
		if err := r.Copy(a.ctx, stream); errors.Is(sink.err, syscall.EPIPE) {
			return nil // a pager or head has seen enough
		} else if sink.err != nil {
			return facts.CannotWrite(path, sink.err)
		} else if err != nil {
			return facts.CannotRead(name, err)
		}
		return nil
	}
	if flags.toStdout() {
		return copyTo(a.Stdout, "stdout")
	}
	err := transcript.Create(flags.output, func(file io.Writer) error { return copyTo(file, flags.output) })
	if err == nil {
		a.warn(append(a.saved(flags.output), a.view.Line(view.Muted, transcript.Privacy(!privacy.KeepIdentities)))...)
	}
	return err
}

// asLines reads GBK and Windows-1252, and takes a lone carriage return for the end of a line.
func asLines(text string) string {
	if !utf8.ValidString(text) {
		text, _ = logs.DecodeText([]byte(text))
	}
	if strings.Count(text, "\r") != strings.Count(text, "\r\n") {
		text = strings.NewReplacer("\r\n", "\r\n", "\r", "\n").Replace(text)
	}
	return text
}

// textWriter keeps a log from moving a terminal's cursor, and tells a failed write from a failed read.
type textWriter struct {
	out        io.Writer
	toTerminal bool
	err        error
}

func (w *textWriter) WriteString(text string) (int, error) {
	if w.toTerminal {
		text = strings.Map(func(r rune) rune {
			if !unicode.IsSpace(r) && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
				return '?'
			}
			return r
		}, text)
	}
	_, w.err = io.WriteString(w.out, text)
	return len(text), w.err
}
