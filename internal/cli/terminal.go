package cli

import (
	"io"
	"os"

	"golang.org/x/term"

	"k8s-wizard/internal/ui"
)

func isTerminal(out io.Writer) bool {
	file, isFile := fileOf(out)
	return isFile && term.IsTerminal(int(file.Fd()))
}

// terminalWidth is zero for a pipe or a file, whose lines are left whole.
func terminalWidth(out io.Writer) int {
	file, isFile := fileOf(out)
	if !isFile {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	switch {
	case err != nil:
		return 0
	case width == 0:
		return 79
	}
	return width - 1
}

func (a *app) keyboard() (*os.File, bool) {
	file, isFile := a.Stdin.(*os.File)
	return file, isFile && term.IsTerminal(int(file.Fd()))
}

// stillThere reports whether the operator can see how this ends.
// A terminal that has hung up is none, even before the signal comes.
func (a *app) stillThere(wasAttached bool) bool {
	_, attached := a.keyboard()
	return a.ctx.Err() == nil && attached == wasAttached
}

// lines prompts on out, and confirms only what is typed at a terminal after the prompt.
func (a *app) lines(out io.Writer) *ui.Lines {
	lines := ui.NewLines(a.ctx.Done(), a.Stdin, out, a.view)
	lines.Width = terminalWidth(out)
	if keyboard, attached := a.keyboard(); attached {
		lines.Keyboard = func() (string, bool, error) { return readTyped(a.ctx, int(keyboard.Fd()), out) }
		lines.Secret = func() (string, error) { return readSecret(a.ctx, int(keyboard.Fd()), out) }
	}
	return lines
}

func (a *app) interactive() bool {
	_, attached := a.keyboard()
	return attached && isTerminal(a.Stdout) && !a.wantsJSON()
}
