package flowtest

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/cli"
	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/nodetest"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/transcript"
	"k8s-wizard/locales"
)

// Stage is a node on which a remedy can be planned.
type Stage struct {
	Build  Builder
	Pasted string
	// Answers gives those that must be typed. A question with choices gets its first.
	Answers func(*nodetest.Node) map[string]string
}

func Answering(key, value string) func(*nodetest.Node) map[string]string {
	return func(*nodetest.Node) map[string]string { return map[string]string{key: value} }
}

// planned is a remedy's plan, and a bundle that replays to it.
type planned struct {
	diagnosis.Option
	bundle *facts.Bundle
}

func (s Stage) plan(t *testing.T, remedy string) (planned, bool) {
	n := s.Build(t)
	answers := map[string]string{ids.AnswerError: s.Pasted}
	if s.Answers != nil {
		maps.Copy(answers, s.Answers(n))
	}
	live := n.Session(answers)
	look := n.NewRun(live.WithSecrets(t.Context()))
	for {
		live.Exhaust(look)
		found := planned{bundle: &facts.Bundle{Answers: live.Answers(), Facts: look.Facts()}}
		report := session.Review(found.bundle).FirstReport()
		for _, f := range slices.Concat(report.Findings, report.Warnings) {
			i := slices.IndexFunc(f.Options, func(o diagnosis.Option) bool { return o.Remedy == remedy })
			if i >= 0 && found.Remedy == "" {
				found.Option = f.Options[i]
			}
		}
		question, asks := errors.AsType[*diagnosis.Question](found.Err)
		if !asks || len(question.Choices) == 0 || live.Answers()[question.Key] == question.Choices[0] {
			return found, found.Remedy != "" && found.Err == nil
		}
		live.Answer(question.Key, question.Choices[0])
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
			args := []string{
				"fix", p.Cause, "--remedy", p.Remedy, "--target", p.Target, "--from",
				file, "--dry-run", "--format", format, "--lang", string(language),
			}
			world := cli.World{
				Args: args, Host: laptop, Stdin: strings.NewReader(""), Stdout: &out,
				Stderr: &errs, Getenv: func(string) string { return "" },
			}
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
			post, err := transcript.Write(transcript.Request{
				Logs: []session.Log{log}, Language: language, Template: template,
			})
			if err != nil || strings.Contains(post.Text, "untranslated") {
				t.Errorf("%s in %s: %v\n%s", template, language, err, post.Text)
			}
		}
	}
}

func OwnAddress(n *nodetest.Node) map[string]string {
	return map[string]string{ids.AnswerServerAddress: n.Loopback}
}

// testPreviews previews every remedy in every format.
func (s *Suite) testPreviews(t *testing.T, subject *diagnosis.Subject) {
	stages, all := make(map[string][]Stage), s.scenarios()
	for _, cause := range subject.Causes {
		for _, remedy := range cause.Remedies {
			stages[remedy.ID] = slices.Clip(stages[remedy.ID]) // listed even if it has no scenario
			for _, fires := range all[cause.ID].Fires {
				stages[remedy.ID] = append(stages[remedy.ID], Stage{Build: fires.Build, Pasted: fires.Pasted})
			}
		}
	}
	for remedy, stage := range s.stages {
		stages[remedy] = []Stage{stage}
	}
	for remedy, candidates := range stages {
		parallel(t, remedy, func(t *testing.T) {
			for _, stage := range candidates {
				if found, ready := stage.plan(t, remedy); ready {
					wantPrinted(t, found)
					wantPosted(t, found)
					return
				} else if found.Err != nil {
					t.Log(found.Err)
				}
			}
			t.Errorf("no scenario leads to a plan of %s: give it a node with suite.AddStages", remedy)
		})
	}
}
