package ui

import (
	"fmt"
	"io"
	"strings"
	"time"

	"k8s-wizard/internal/view"
)

// Progress prints each settled line of a changing page once.
type Progress struct {
	Out   io.Writer
	Width int
	seen  map[view.Line]bool
	last  time.Time
}

// Print writes the lines not printed yet. A row counts as new only when its status changes, or its bar is due.
func (p *Progress) Print(lines []view.Line) {
	if p.seen == nil {
		p.seen = make(map[view.Line]bool)
	}
	for _, line := range lines {
		identity := line
		identity.Aside = ""
		barIsDue := line.Style == view.Busy && strings.HasSuffix(line.Aside, "%") && time.Since(p.last) > 3*time.Second
		if line.Style != view.Busy && line.Text != "" && !p.seen[identity] || barIsDue {
			p.seen[identity], p.last = true, time.Now()
			fmt.Fprint(p.Out, view.Text([]view.Line{line}, p.Width))
		}
	}
}
