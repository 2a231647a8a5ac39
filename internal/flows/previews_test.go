package flows_test

import (
	"encoding/json"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"k8s-wizard/internal/cli"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/locales"
)

// previewStage is a node on which a remedy can be planned.
type previewStage struct {
	build  builder
	pasted string
	// answers gives those that must be typed. A question with choices gets its first.
	answers func(*nodetest.Node) map[string]string
}

func answering(key, value string) func(*nodetest.Node) map[string]string {
	return func(*nodetest.Node) map[string]string { return map[string]string{key: value} }
}

// previewStages is for the remedies that no scenario of their cause leads to a plan of.
func previewStages() map[string]previewStage {
	ownAddress := func(n *nodetest.Node) map[string]string {
		return map[string]string{flows.AnswerServerAddress: n.Loopback}
	}
	noPause := with(nodetest.KubeadmWorker, pauseMissing(time.Second))
	return map[string]previewStage{
		"add-mirror":          {build: noPause, answers: answering(flows.AnswerMirror, mirror)},
		"add-server-to-hosts": {build: onWorker(dialsByName, servesCertificate(-day, year, serverName)), answers: ownAddress},
		"alias-rancher": {build: changed(nodetest.K3sServer, clusterAgentUnresolved, func(n *nodetest.Node) {
			_, port, _ := net.SplitHostPort(n.Rancher().Addr)
			n.AddClusterAgent("https://rancher.test:"+port, func([]corev1.HostAlias) {})
			servesCertificate(-day, year, "rancher.test", n.Loopback)(n)
		}), answers: ownAddress},
		"import-image": {build: with(noPause, func(n *nodetest.Node) {
			n.Importer("/usr/bin/ctr")
			n.Write("/root/pause.tar", nodetest.ImageArchive(wantedPause))
		})},
		"mount-and-start-runtime":   {build: runtimeWithoutDisk},
		"raise-limit":               {build: hooked(func(w *nodetest.Webhook) { w.Crash("OOMKilled", "loading") })},
		"reload-certificate":        {build: hooked(func(w *nodetest.Webhook) { w.Expire(); w.StoreCertificate(year) })},
		"renew-webhook-certificate": {build: hooked(func(w *nodetest.Webhook) { w.PlayRancher(); w.Expire() })},
		"reschedule-pod":            {build: stranded(corev1.ConditionUnknown, "", time.Hour)},
		"restore-old-api-manifest":  {build: changed(nodetest.KubeadmControlPlane, manifestParked, copiedLongBefore)},
		"shrink-logs":               {build: onWorker(func(n *nodetest.Node) { n.WriteLog("/var/log/messages", 4) }, freeMiB(12))},
		"shrink-logs-partly":        {build: onWorker(func(n *nodetest.Node) { n.WriteLog("/var/log/messages", 2) }, freeMiB(12))},
		"start-time-sync":           {build: with(clockBehind(), func(n *nodetest.Node) { n.Install(chronyUnit, "ExecStart=/usr/sbin/chronyd") })},
		"store-token": {build: waitingK3s(staleToken), answers: func(n *nodetest.Node) map[string]string {
			return map[string]string{flows.AnswerToken: goodToken(n)}
		}},
		"use-local-pause": {build: with(noPause, hasImage(localPause))},
	}
}

// planned is a remedy's plan, and a bundle that replays to it.
type planned struct {
	flows.Option
	bundle *facts.Bundle
}

func (s previewStage) plan(t *testing.T, remedy string) (planned, bool) {
	n := s.build(t)
	answers := map[string]string{flows.AnswerError: s.pasted}
	if s.answers != nil {
		maps.Copy(answers, s.answers(n))
	}
	live := n.Session(answers)
	look := n.Look(live.Confide(t.Context()))
	for {
		live.Exhaust(look)
		found := planned{bundle: &facts.Bundle{Answers: live.Answers(), Facts: look.Facts()}}
		report := session.Review(found.bundle).FirstReport()
		for _, f := range slices.Concat(report.Findings, report.Warnings) {
			if i := slices.IndexFunc(f.Options, func(o flows.Option) bool { return o.Remedy == remedy }); i >= 0 && found.Remedy == "" {
				found.Option = f.Options[i]
			}
		}
		question, asks := errors.AsType[*flows.Question](found.Err)
		if !asks || len(question.Choices) == 0 || live.Answers()[question.Key] == question.Choices[0] {
			return found, found.Remedy != "" && found.Err == nil
		}
		live.Answer(question.Key, question.Choices[0])
	}
}

func TestEveryRemedyIsPreviewedInEveryFormat(t *testing.T) {
	t.Parallel()
	stages, all, own := make(map[string][]previewStage), scenarios(), previewStages()
	for _, cause := range flows.BuiltIn().Causes() {
		for _, remedy := range cause.Remedies {
			stages[remedy.ID] = slices.Clip(stages[remedy.ID]) // listed even if it has no scenario
			for _, s := range all[cause.ID].fires {
				stages[remedy.ID] = append(stages[remedy.ID], previewStage{build: s.build, pasted: s.pasted})
			}
		}
	}
	for remedy, stage := range own {
		stages[remedy] = []previewStage{stage}
	}
	for remedy, candidates := range stages {
		t.Run(remedy, func(t *testing.T) {
			t.Parallel()
			for _, stage := range candidates {
				if found, ready := stage.plan(t, remedy); ready {
					wantPrinted(t, found)
					wantPosted(t, found)
					return
				} else if found.Err != nil {
					t.Log(found.Err)
				}
			}
			t.Errorf("no scenario leads to a plan of %s: add a node for it to previewStages", remedy)
		})
	}
}

func wantPrinted(t *testing.T, found planned) {
	p, file, laptop := found.Plan, filepath.Join(t.TempDir(), "bundle.json"), nodetest.HostAt(t.TempDir())
	saved, err := found.bundle.Encode()
	if err := errors.Join(err, os.WriteFile(file, saved, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, language := range locales.Languages() {
		preview := func(format string) string {
			var out, errs strings.Builder
			args := []string{"fix", p.Cause, "--remedy", p.Remedy, "--target", p.Target, "--from", file, "--dry-run", "--format", format, "--lang", string(language)}
			world := cli.World{Args: args, Host: laptop, Stdin: strings.NewReader(""), Stdout: &out, Stderr: &errs, Getenv: func(string) string { return "" }}
			if exit := cli.Run(t.Context(), world); exit != 0 || strings.Contains(out.String(), locales.Untranslated) {
				t.Fatalf("exit code %d from %v:\n%s%s", exit, args, &out, &errs)
			}
			return out.String()
		}
		text, document := preview("text"), preview("json")
		var printed struct {
			State, Remedy, Risk, Title, Why string
			Undoable                        bool
			Steps                           []struct{ Text string }
		}
		if err := json.Unmarshal([]byte(document), &printed); err != nil {
			t.Fatalf("%v:\n%s", err, document)
		}
		if printed.State != "previewed" || printed.Remedy != p.Remedy || printed.Risk == "" || printed.Why == "" ||
			printed.Undoable != p.Net().Undoable() || len(printed.Steps) != len(p.Steps) || len(p.Steps) == 0 {
			t.Errorf("the JSON is:\n%s", document)
		}
		said := []string{printed.Title, printed.Why}
		for _, step := range printed.Steps {
			said = append(said, step.Text)
		}
		for _, sentence := range said {
			if sentence == "" || !strings.Contains(text, sentence) {
				t.Errorf("the text lacks %q:\n%s", sentence, text)
			}
		}
	}
}

// wantPosted exports a session in which the plan was declined.
func wantPosted(t *testing.T, found planned) {
	log := session.Review(found.bundle)
	log.Events = append(log.Events, session.Event{Declined: &found.Plan})
	for _, language := range locales.Languages() {
		for _, template := range transcript.Templates() {
			post, err := transcript.Write(transcript.Request{Logs: []session.Log{log}, Language: language, Template: template})
			if err != nil || strings.Contains(post.Text, "untranslated") {
				t.Errorf("%s in %s: %v\n%s", template, language, err, post.Text)
			}
		}
	}
}
