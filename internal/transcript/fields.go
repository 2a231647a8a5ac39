package transcript

import (
	"cmp"
	"slices"
	"strings"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Field is something that a form asks and a node may not know. Its name is public.
type Field string

const (
	Title          Field = "title"
	Steps          Field = "steps"
	Cluster        Field = "cluster"
	Install        Field = "install"
	RancherVersion Field = "rancher-version"
	RancherInstall Field = "rancher-install"
	LocalCluster   Field = "local-cluster"
	Internet       Field = "internet"
	ClusterType    Field = "cluster-type"
	UserRole       Field = "user-role"
)

// Fields lists every Field.
func Fields() []Field {
	return []Field{
		Title, Steps, Cluster, Install, RancherVersion, RancherInstall, LocalCluster, Internet, ClusterType, UserRole,
	}
}

// Label names the field in a few words.
func (f Field) Label() msg.Message { return msg.New("field." + string(f)) }

// Prompt puts its question.
func (f Field) Prompt() msg.Message { return msg.New("field." + string(f) + ".prompt") }

// Choices are its usual answers, which a post gives in its own language.
func (f Field) Choices() []string {
	return map[Field][]string{
		RancherInstall: {"docker", "helm"},
		Internet:       {"online", "offline"},
		ClusterType:    {"local", "custom", "imported", "hosted", "provider"},
		UserRole:       {"admin", "cluster-owner", "cluster-member", "project-owner", "project-member"},
	}[f]
}

// Answer puts an answer into words.
func (f Field) Answer(text string) msg.Message {
	if slices.Contains(f.Choices(), text) {
		return msg.New("field-choice." + text)
	}
	return msg.New("raw", "text", text)
}

// fields are those of a template, the ones that helpers most often ask for first.
func (t Template) fields() []Field {
	rancher := []Field{Steps, Cluster, RancherVersion, RancherInstall, LocalCluster, ClusterType, UserRole}
	switch t {
	case ForumRancher:
		return append(rancher, Internet)
	case GitHubRancher:
		return rancher
	case ForumRKE2, GitHubRKE2, GitHubK3s:
		return []Field{Steps, Cluster, Install}
	default:
		return []Field{Steps, Cluster}
	}
}

// answer is the operator's word, or else what the nodes tell; empty if neither does.
func (w *writer) answer(f Field) string { return cmp.Or(w.told.Fields[string(f)], w.known(f)) }

func (w *writer) known(f Field) string {
	for _, s := range w.stories {
		server := s.node().RancherServer
		switch {
		case f == RancherVersion && server != nil && strings.HasPrefix(facts.ImageTag(server.Image), "v"):
			return facts.ImageTag(server.Image)
		case f == RancherVersion && s.Setup.RancherVersion != "":
			return s.Setup.RancherVersion
		case f == RancherInstall && server != nil:
			return "docker"
		case f == ClusterType && s.Setup.Custom:
			return "custom"
		case f == Install && s.OperatorInput.Join != "":
			return s.OperatorInput.Join
		}
	}
	return ""
}

// Question is a field that the nodes leave open, and the operator's answer so far.
type Question struct {
	Field  Field
	Answer string
}

func (w *writer) questions() []Question {
	var questions []Question
	for _, f := range w.Template.fields() {
		if w.known(f) == "" && (f != LocalCluster || w.answer(RancherInstall) != "docker") {
			questions = append(questions, Question{f, w.told.Fields[string(f)]})
		}
	}
	return questions
}
