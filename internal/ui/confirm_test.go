package ui

import (
	"bufio"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

const alphabet = "abcdefghijklmnopqrstuvwxyz"

func TestNoLetterLeavesAConfirmation(t *testing.T) {
	for _, c := range []struct{ demo, symptom, remedy string }{{"slow-dns", "kubelet", "add-hosts-entry"}, {"data-root", "etcd", "restore-data-root"}} {
		t.Run(c.remedy, func(t *testing.T) {
			o := startDemo(t, c.demo, locales.English)
			o.openPreview(c.symptom, c.remedy)
			onPreview := func() { o.see(o.say("preview.risk", "stakes", "")) }
			for _, key := range alphabet + "EQｅ" {
				o.typeIn(string(key))
				onPreview()
				o.press(tea.KeyBackspace)
			}
			// The last is a node's name, whose digits must not choose.
			for _, slip := range []string{"e", "q", "yse", "yess", "rke-node-12"} {
				o.confirm(slip)
				onPreview()
			}
			if o.fixesApplied() != 0 || len(o.dialogue.Exported) > 0 {
				t.Fatal("a slip applied the fix, or saved a post")
			}
			o.confirm("yes")
			o.see(o.say("outcome.verified", "id", "1"))
		})
	}
}

func TestNoCancelsASafeFix(t *testing.T) {
	o := startDemo(t, "slow-dns", locales.English)
	o.openPreview("kubelet", "add-hosts-entry")
	o.press(tea.KeyDown) // to Apply
	o.confirm("no")
	if o.see(o.say("choice.evidence")); o.fixesApplied() != 0 {
		t.Error("the fix ran")
	}
}

func TestAnAnswerToAQuestionMayBeTypedOut(t *testing.T) {
	n := nodetest.KubeadmControlPlane(t)
	n.AddWebhook()
	n.API.Delete(nodetest.WebhookServicePath)
	o := start(t, &Dialogue{Session: n.Repairs(nil).Session, Symptom: ids.Webhook}, locales.English)
	o.choose(o.say("remedy.remove-entry"))
	o.see(o.say("question.uninstalled"))
	o.confirm("yes")
	o.see(o.say("question.uninstalled"), o.say("key.no-such-answer"))
	o.confirm(nodetest.WebhookTarget)
	o.see(o.say("confirm.disruptive"))
}

func TestNoLetterLeavesAConfirmationInLineMode(t *testing.T) {
	for demo, symptom := range map[string]string{"slow-dns": "2", "data-root": "4"} {
		t.Run(demo, func(t *testing.T) {
			input := keyboard{symptom + "\n", "1\n"}
			for _, key := range strings.NewReplacer("y", "", "n", "", "l", "ll").Replace(alphabet) {
				input = append(input, string(key)+"\n")
			}
			input = append(input, "yes\n")
			var out strings.Builder
			d, lines := demoDialogue(t, demo), NewLines(nil, &input, &out, view.View{Language: locales.English})
			lines.Keyboard = func() (string, bool, error) {
				text, err := bufio.NewReader(&input).ReadString('\n')
				return text, false, err
			}
			d.Run(t.Context(), lines)
			if records, _ := d.Session.History(); len(records) != 1 || len(d.Exported) > 0 {
				t.Errorf("%d fixes ran:\n%s", len(records), out.String())
			}
		})
	}
}
