// Command svg draws a screen of 80x24, as tmux captures it on stdin, as an SVG picture on stdout.
package main

import (
	"fmt"
	"html"
	"image/color"
	"io"
	"log"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/cellbuf"
)

const (
	columns, rows          = 80, 24
	cellWidth, cellHeight  = 9, 20
	margin                 = 12
	background, foreground = "#1e2127", "#d7dae0"
)

// palette is the terminal's eight colours, which the wizard leaves to the theme.
var palette = [8]string{"#5c6370", "#ef6b73", "#98c379", "#e5c07b", "#61afef", "#c678dd", "#56b6c2", foreground}

func main() {
	captured, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	screen := cellbuf.NewBuffer(columns, rows)
	cellbuf.SetContent(screen, string(captured))
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-size="15" font-family="%s">`+"\n",
		columns*cellWidth+2*margin, rows*cellHeight+2*margin, "Menlo, Consolas, 'DejaVu Sans Mono', monospace")
	fmt.Printf(`<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", background)
	for y := range rows {
		for x := 0; x < columns; {
			x = drawRun(screen, x, y)
		}
	}
	fmt.Println("</svg>")
}

// drawRun draws the word at x and returns the column after it. Each word has its own position, and so has each
// wide character, so the columns line up in any font.
func drawRun(screen *cellbuf.Buffer, x, y int) int {
	first, end := screen.Cell(x, y), x
	var text strings.Builder
	for end < columns {
		cell := screen.Cell(end, y)
		if strings.TrimSpace(cell.String()) == "" || !cell.Style.Equal(&first.Style) ||
			(end > x && cell.Width+first.Width > 2) {
			break
		}
		text.WriteString(cell.String())
		end += cell.Width
	}
	if end == x {
		return x + 1
	}
	fmt.Printf(`<text x="%d" y="%d" %s>%s</text>`+"\n", margin+x*cellWidth,
		margin+y*cellHeight+15, attributes(first.Style), html.EscapeString(text.String()))
	return end
}

func attributes(style cellbuf.Style) string {
	list := `fill="` + fill(style.Fg) + `"`
	if style.Attrs&cellbuf.BoldAttr != 0 {
		list += ` font-weight="bold"`
	}
	if style.Attrs&cellbuf.FaintAttr != 0 {
		list += ` opacity=".6"`
	}
	return list
}

func fill(c color.Color) string {
	if basic, isBasic := c.(ansi.BasicColor); isBasic {
		return palette[int(basic)%len(palette)]
	}
	return foreground
}
