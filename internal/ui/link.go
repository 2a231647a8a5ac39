package ui

import (
	"sync/atomic"

	tea "github.com/charmbracelet/bubbletea"

	"k8s-wizard/internal/view"
)

// link joins the dialogue's goroutine to Bubble Tea's loop.
type link struct {
	updates chan tea.Msg
	// gone is closed when no screen is left to draw on.
	gone <-chan struct{}
	view atomic.Pointer[view.View]
}

type (
	showMsg struct {
		page    Page
		replies chan<- Reply
	}
	refreshMsg struct{ page Page }
	// endMsg says that the dialogue is over.
	endMsg struct{}
)

func (l *link) send(m tea.Msg) {
	select {
	case l.updates <- m:
	case <-l.gone:
	}
}

func (l *link) Show(page Page) <-chan Reply {
	replies := make(chan Reply, 1)
	l.send(showMsg{page, replies})
	return replies
}

func (l *link) Refresh(page Page) { l.send(refreshMsg{page}) }

func (l *link) Redraws() bool { return true }

func (l *link) View() view.View { return *l.view.Load() }

func (l *link) listen() tea.Msg {
	select {
	case m := <-l.updates:
		return m
	case <-l.gone:
		return endMsg{}
	}
}
