package transcript

import (
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/session"
	"k8s-wizard/locales"
)

// Template is the form of a post's destination. Its name is public.
type Template string

const (
	ForumRancher  Template = "forum-rancher"
	ForumRKE2     Template = "forum-rke2"
	GitHubRancher Template = "github-rancher"
	GitHubRKE2    Template = "github-rke2"
	GitHubK3s     Template = "github-k3s"
	Markdown      Template = "markdown"
	JSON          Template = "json"
)

// Templates lists every Template.
func Templates() []Template {
	return []Template{ForumRancher, ForumRKE2, GitHubRancher, GitHubRKE2, GitHubK3s, Markdown, JSON}
}

// Title names the destination.
func (t Template) Title() msg.Message { return msg.New("template." + string(t)) }

// Extension is that of the file to save.
func (t Template) Extension() string {
	if t == JSON {
		return ".json"
	}
	return ".md"
}

func (t Template) onForum() bool  { return t == ForumRancher || t == ForumRKE2 }
func (t Template) onGitHub() bool { return t == GitHubRancher || t == GitHubRKE2 || t == GitHubK3s }

// Language is the one that the destination's readers speak; where it has none, the operator's.
func (t Template) Language(operators locales.Language) locales.Language {
	switch {
	case t.onForum():
		return locales.Chinese
	case t.onGitHub():
		return locales.English
	}
	return operators
}

// Limit is the most characters that the destination takes; zero for no limit.
func (t Template) Limit() int {
	switch {
	case t.onForum():
		return 32_000 // Discourse's default
	case t.onGitHub():
		return 65_536
	}
	return 0
}

// DefaultTemplate goes by the first node that has a distribution with a form of its own.
func DefaultTemplate(logs []session.Log, language locales.Language) Template {
	in := func(chinese, english Template) Template {
		if language == locales.Chinese {
			return chinese
		}
		return english
	}
	for _, log := range logs {
		switch r := log.FirstReport(); {
		case r == nil:
		case r.Node.Distribution == facts.RKE2:
			return in(ForumRKE2, GitHubRKE2)
		case r.Node.Distribution == facts.K3s:
			return in(ForumRKE2, GitHubK3s)
		case r.Node.Distribution == facts.RKE1, r.Node.RancherServer != nil, log.Setup.Downstream:
			return in(ForumRancher, GitHubRancher)
		}
	}
	return Markdown
}
