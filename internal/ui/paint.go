package ui

import (
	"github.com/charmbracelet/lipgloss"

	"k8s-wizard/internal/view"
)

// Only the terminal's own palette is used, which its owner has made readable on their background.
var (
	accent = lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Color("6"))
	styles = map[view.Style]lipgloss.Style{
		view.Heading: lipgloss.NewStyle().Bold(true),
		view.Muted:   lipgloss.NewStyle().Faint(true),
		view.Good:    lipgloss.NewStyle().Foreground(lipgloss.Color("2")),
		view.Bad:     lipgloss.NewStyle().Bold(true).Foreground(lipgloss.Color("1")),
		view.Caution: lipgloss.NewStyle().Foreground(lipgloss.Color("3")),
		view.Busy:    lipgloss.NewStyle().Foreground(lipgloss.Color("6")),
		view.Command: lipgloss.NewStyle().Foreground(lipgloss.Color("6")),
		view.Added:   lipgloss.NewStyle().Foreground(lipgloss.Color("2")),
		view.Removed: lipgloss.NewStyle().Foreground(lipgloss.Color("1")),
		view.Context: lipgloss.NewStyle().Faint(true),
	}
)

// Paint is the Painter for a terminal. It adds nothing where colour is off.
func Paint(style view.Style, text string) string {
	if s, styled := styles[style]; styled && text != "" {
		return s.Render(text)
	}
	return text
}
