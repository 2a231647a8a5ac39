package transcript

import (
	"strings"

	"k8s-wizard/internal/view"
)

// worth orders the parts of a post. The least is the first to go when it is too long.
type worth int

const (
	advice worth = iota
	pastedText
	sideEvidence
	fixSteps
	ruledOut
	rootEvidence
	ownWords
	narrative
	essential
	// frame is headings and the like, which have no shorter form.
	frame
)

// block is a part of the post, and the lines it was rendered from.
type block struct {
	worth worth
	lines []view.Line
	text  string
}

func (w *writer) add(value worth, lines ...view.Line) {
	if len(lines) > 0 {
		w.blocks = append(w.blocks, block{value, lines, markdown(lines)})
	}
}

func (w *writer) heading(level int, text string) {
	w.blocks = append(w.blocks, block{worth: frame, text: strings.Repeat("#", level) + " " + prose(text) + "\n\n"})
}

func join(blocks []block) string {
	var text strings.Builder
	for _, b := range blocks {
		text.WriteString(b.text)
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}
