package ui

import (
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/locales"
)

func TestAJoinCommandIsAskedForUntilItCanBeRead(t *testing.T) {
	inBothLanguages(t, func(t *testing.T, language locales.Language) {
		const secret = "7expired1token5q"
		n := nodetest.Unjoined(t)
		o := start(t, &Dialogue{Session: n.Session(nil)}, language)
		o.see(o.say("verdict.no-kubernetes"))
		o.choose(o.say("choice.join-command"))
		o.see(o.say("paste.prompt"))
		o.typeIn("kubeadm join")
		o.press(tea.KeyEnter)
		o.see(o.say("error.join-no-server"))
		command := "kubeadm join " + n.API.Addr + " --token p3x8vd." + secret + " \\\r\n\t--discovery-token-ca-cert-hash " + n.API.Pin()
		o.program.Send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(command), Paste: true})
		o.press(tea.KeyEnter)
		if page := o.see(language.Say(ids.TokenInvalid.Title())); strings.Contains(page, secret) {
			t.Errorf("the token is shown:\n%s", page)
		}
	})
}

func TestATokenIsTypedUnseenAndMayBeTypedAgain(t *testing.T) {
	const config = "/etc/rancher/k3s/config.yaml"
	n := nodetest.K3sAgent(t)
	n.Write(config, "server: https://"+n.Supervisor("6443").Addr+"\ntoken: "+n.API.FullToken("outdated")+"\n")
	n.NeverJoined("k3s", func() bool { return false })
	o := start(t, &Dialogue{Session: n.Repairs(nil).Session, Symptom: ids.Join}, locales.English)
	give := func(password string) {
		o.choose(o.say("remedy.store-token"))
		o.see(o.say("question.token"))
		o.typeIn(n.API.FullToken(password))
		if page := o.see("****"); strings.Contains(page, password) {
			t.Errorf("the token is shown:\n%s", page)
		}
		o.press(tea.KeyEnter)
	}
	give("a-slip")
	o.choose(o.say("choice.back"))
	give(nodetest.AgentPassword)
	o.see(o.say("choice.apply"))
}
