package ui

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "github.com/charmbracelet/bubbletea"
	"golang.org/x/text/width"
)

const (
	// confirmDelay is the quiet that a confirmation needs before it takes a key, so
	// that keys typed ahead for an earlier page do not answer it.
	confirmDelay = 400 * time.Millisecond
	// burstGap is faster than fingers: keys this close together were pasted.
	burstGap = 15 * time.Millisecond
)

// notice says why a key did nothing.
type notice int

const (
	noNotice notice = iota
	pasteIgnored
	exportQueued
	noSuchAnswer
)

var shortcutKeys = map[string]Intent{"r": Again, "p": Paste, "e": Export}

// settledMsg says that no paste has followed the key that is held.
type settledMsg struct{ key *tea.KeyMsg }

// key holds a menu's key for a moment: only what follows tells the first of a paste from one typed.
func (s *Screen) key(k tea.KeyMsg) tea.Cmd {
	now := s.Now()
	burst := now.Sub(s.lastKey) < burstGap
	// A slow connection delivers an arrow together with its Enter, and some clients follow Enter with a line feed.
	pasted := burst && s.lastWasText
	if k.Type == tea.KeyCtrlJ && s.held != nil && s.held.Type == tea.KeyEnter {
		return nil
	}
	if !pasted {
		s.settle()
	}
	s.lastKey, s.notice, s.held = now, noNotice, nil
	s.lastWasText = slices.Contains([]tea.KeyType{tea.KeyRunes, tea.KeyEnter, tea.KeyCtrlJ, tea.KeySpace, tea.KeyTab},
		k.Type)
	if s.take(k, now, burst) {
		return nil
	}
	switch {
	case k.Paste || len(k.Runes) > 1 || pasted && s.lastWasText:
		s.notice = pasteIgnored
	case s.lastWasText:
		s.held = &k
		return tea.Tick(burstGap, func(time.Time) tea.Msg { return settledMsg{&k} })
	default:
		s.menuKey(k)
	}
	return nil
}

// settle acts on the key that is held, if there is one.
func (s *Screen) settle() {
	if held := s.held; held != nil {
		s.held = nil
		s.menuKey(*held)
	}
}

// take handles a key unless it is the menu's.
func (s *Screen) take(k tea.KeyMsg, now time.Time, burst bool) bool {
	switch k.Type {
	case tea.KeyCtrlC:
		s.quit()
		return true
	case tea.KeyCtrlL:
		s.switchLanguage()
		return true
	case tea.KeyCtrlE:
		s.export()
		return true
	default:
	}
	switch {
	case s.scroll(k):
	case s.help:
		s.helpKey(k)
	case k.Type == tea.KeyEsc:
		s.reply(Reply{Intent: Back})
	case s.page.Confirms && now.Before(s.quietUntil):
		s.quietUntil, s.notice = now.Add(confirmDelay), pasteIgnored
	case s.page.Confirms &&
		(k.Paste || burst && k.Type != tea.KeyRunes && k.Type != tea.KeyUp && k.Type != tea.KeyDown):
		// What came before this key was pasted too, and must not wait there for an Enter.
		s.notice, s.field = pasteIgnored, newField(false)
		if s.typed != "" {
			s.typed, s.cursor = "", 0
		}
	case s.page.Input != nil:
		if text, submitted := s.field.key(k, burst); submitted {
			s.reply(Reply{Intent: Submit, Text: text})
		}
	case s.page.Confirms && burst && k.Type == tea.KeyRunes:
		s.notice = pasteIgnored
	default:
		return false
	}
	return true
}

// scroll takes the keys that the menu or the field has no use for.
func (s *Screen) scroll(k tea.KeyMsg) bool {
	editing := s.page.Input != nil && s.page.Input.Multiline
	freeArrows := s.help || len(s.page.Choices) <= 1 && !editing
	switch {
	case k.Type == tea.KeyPgDown, k.Type == tea.KeyRight && !editing:
		s.body.ScrollDown(max(s.body.Height-1, 1))
	case k.Type == tea.KeyPgUp, k.Type == tea.KeyLeft && !editing:
		s.body.ScrollUp(max(s.body.Height-1, 1))
	case k.Type == tea.KeyDown && freeArrows:
		s.body.ScrollDown(1)
	case k.Type == tea.KeyUp && freeArrows:
		s.body.ScrollUp(1)
	default:
		return false
	}
	return true
}

// letter is the key as it would be without an input method or caps lock.
func letter(k tea.KeyMsg) string { return strings.ToLower(width.Fold.String(k.String())) }

func (s *Screen) helpKey(k tea.KeyMsg) {
	if letter(k) == "l" {
		s.switchLanguage()
		return
	}
	s.help = false
	s.body.GotoTop()
}

func (s *Screen) menuKey(k tea.KeyMsg) {
	count := len(s.page.Choices)
	key := letter(k)
	intent, isShortcut := shortcutKeys[key]
	switch {
	case s.page.spelled() && s.spell(k):
	case key == "l":
		s.switchLanguage()
	case key == "q":
		s.quit()
	case key == "?":
		s.help = true
		s.body.GotoTop()
	case intent == Export:
		s.export()
	case isShortcut && slices.Contains(s.page.Shortcuts, intent):
		s.reply(Reply{Intent: intent})
	case count == 0:
	case key == "down":
		s.cursor, s.moved = (s.cursor+1)%count, true
	case key == "up":
		s.cursor, s.moved = (s.cursor+count-1)%count, true
	case key == "enter":
		s.reply(Reply{Intent: Choose, Index: s.cursor})
	case len(key) == 1 && key[0] >= '1' && int(key[0]-'1') < min(count, 9):
		s.reply(Reply{Intent: Choose, Index: int(key[0] - '1')})
	}
}

// spell gathers the word that an operator types at a menu, and reports whether the key belongs to it.
// Until Enter it only moves the cursor, and a word that is no answer chooses nothing.
func (s *Screen) spell(k tea.KeyMsg) bool {
	key := letter(k)
	switch begun := s.typed != ""; {
	case k.Type == tea.KeyRunes && (begun || key != "?" && (key < "1" || key > "9")):
		s.typed += key
	case !begun:
		return false
	case k.Type == tea.KeyBackspace, k.Type == tea.KeyCtrlH, k.Type == tea.KeyDelete:
		_, size := utf8.DecodeLastRuneInString(s.typed)
		s.typed = s.typed[:len(s.typed)-size]
	case k.Type == tea.KeyEnter && s.page.choiceSpelled(s.typed) < 0:
		s.typed, s.notice = "", noSuchAnswer
	case k.Type == tea.KeyEnter, k.Type == tea.KeyUp, k.Type == tea.KeyDown:
		s.typed = ""
		return false
	}
	s.cursor = max(s.page.choiceSpelled(s.typed), 0)
	return true
}

func (s *Screen) switchLanguage() {
	v := s.link.View()
	v.Language = v.Other()
	s.link.view.Store(&v)
}
