package cli

import (
	"io"
	"os"
)

// checkedWriter remembers the first write that failed, so that no command has to.
type checkedWriter struct {
	out io.Writer
	err error
}

func (w *checkedWriter) Write(content []byte) (int, error) {
	n, err := w.out.Write(content)
	if w.err == nil {
		w.err = err
	}
	return n, err
}

// WriteString spares a large text its copy.
func (w *checkedWriter) WriteString(text string) (int, error) {
	n, err := io.WriteString(w.out, text)
	if w.err == nil {
		w.err = err
	}
	return n, err
}

// unchecked is the writer itself, for what must know whether it is a terminal.
func unchecked(out io.Writer) io.Writer {
	if checked, isChecked := out.(*checkedWriter); isChecked {
		return checked.out
	}
	return out
}

func fileOf(out io.Writer) (*os.File, bool) {
	file, isFile := unchecked(out).(*os.File)
	return file, isFile
}
