package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/fixes"
	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/redact"
	"k8s-wizard/internal/session"
	"k8s-wizard/internal/view"
	"k8s-wizard/locales"
)

func on(distribution facts.Distribution) []session.Log {
	log := incident("x", fixes.Verified)
	log.Events[0].Report.Node.Distribution, log.OperatorInput = distribution, session.OperatorInput{}
	return []session.Log{log}
}

func TestTheDefaultFormHasItsDestinationsHeadings(t *testing.T) {
	for _, tc := range []struct {
		distribution facts.Distribution
		screen       locales.Language
		want         Template
		headings     string
	}{
		{facts.RKE1, locales.Chinese, ForumRancher, "概要|Rancher Server 设置|Rancher 版本|安装选项|在线或离线部署|下游集群信息|Kubernetes 版本：v1.27.8|用户信息|主机操作系统|问题描述|重现步骤|结果|预期结果|其他上下文信息"},
		{facts.RKE2, locales.Chinese, ForumRKE2, "概要|环境信息|RKE2 版本：v1.27.8|节点 CPU 架构|集群配置|问题描述|重现步骤|安装 RKE2 的命令|预期结果|实际结果|日志"},
		{facts.K3s, locales.Chinese, ForumRKE2, "K3s 版本|安装 K3s 的命令"},
		{facts.RKE1, locales.English, GitHubRancher, "Summary|Rancher Server Setup|Proxy/Cert Details|Information about the Cluster|User Information|Describe the bug|To Reproduce|Result|Expected Result|Additional context"},
		{facts.RKE2, locales.English, GitHubRKE2, "Environmental Info|RKE2 Version: v1.27.8|Node(s) CPU|Cluster Configuration|Describe the bug|Steps To Reproduce|Installed RKE2|Expected behavior|Actual behavior|Additional context / logs"},
		{facts.K3s, locales.English, GitHubK3s, "K3s Version|Installed K3s"},
		{facts.Kubeadm, locales.Chinese, Markdown, "概要|环境信息|排查过程"},
	} {
		post := write(t, Request{Logs: on(tc.distribution), Operators: tc.screen})
		if post.Template != tc.want || post.Language != tc.screen || !strings.Contains(post.Title, "v1.27.8") || !strings.Contains(post.Text, post.Title) {
			t.Errorf("%s in %s gives %s in %s, titled %q", tc.distribution, tc.screen, post.Template, post.Language, post.Title)
		}
		wantInOrder(t, post.Text, strings.Split(tc.headings, "|")...)
	}
}

func TestThePostsLanguageCanDifferFromTheScreens(t *testing.T) {
	for _, r := range []Request{{Template: GitHubRKE2}, {Language: locales.English}, {Template: ForumRKE2, Language: locales.English}} {
		r.Logs, r.Operators = on(facts.RKE2), locales.Chinese
		wantInOrder(t, write(t, r).Text, "Summary", "Describe the bug")
	}
}

func TestOnlyWhatTheNodeCannotTellIsAsked(t *testing.T) {
	logs := on(facts.RKE1)
	logs[0].Setup = session.Setup{Downstream: true, Custom: true, RancherVersion: "v2.6.5"}
	told := session.OperatorInput{Fields: map[string]string{string(RancherInstall): "docker", string(Internet): "offline", string(Steps): "只选了 worker"}}
	post := write(t, Request{Logs: logs, OperatorInput: told, Operators: locales.Chinese})
	if open := post.Open(); !slices.Equal(open, []Field{Cluster, UserRole}) {
		t.Errorf("it asks for %v", open)
	}
	wantInOrder(t, post.Text, "v2.6.5", "Docker install", "部署：离线", "Downstream", "自定义", "角色：（未提供）", "只选了 worker")
}

func TestEveryFieldAndTemplateHasItsText(t *testing.T) {
	var messages []msg.Message
	for _, f := range Fields() {
		messages = append(messages, f.Label(), f.Prompt())
		for _, choice := range f.Choices() {
			messages = append(messages, f.Answer(choice))
		}
	}
	for _, template := range Templates() {
		messages = append(messages, template.Title())
	}
	for _, m := range messages {
		if _, err := locales.Chinese.Render(m); err != nil {
			t.Error(err)
		}
	}
}

func TestRepeatsAreFolded(t *testing.T) {
	logs := on(facts.Kubeadm)
	var pasted strings.Builder
	for i := range 50 {
		fmt.Fprintf(&pasted, "E0923 08:43:%02d.752198   53614 kubelet.go:2461] not found\nSep 23 08:43:%02d k3s[%d]: retrying\n", i, i, i)
	}
	logs[0].OperatorInput.Pasted = []string{pasted.String() + "a:\n  b: 1\nc:\n  b: 1"}
	report := logs[0].Events[0].Report
	report.Findings[0].Evidence[0].Quote = "one and the same"
	report.Findings[0].Evidence[1].Quote = "one and the same"
	post := write(t, Request{Logs: logs, Operators: locales.English}).Text
	for text, want := range map[string]int{"not found": 1, "retrying": 1, "[50 times in all]": 2, "b: 1": 2, "one and the same": 1} {
		if got := strings.Count(post, text); got != want {
			t.Errorf("%q stands %d times in:\n%s", text, got, post)
		}
	}
}

func TestALongPostIsCutToFitAndLosesTheLeastUsefulFirst(t *testing.T) {
	var lines strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&lines, "第 %d 行 ``` 😀 of the pasted log\n", i)
	}
	for name, pasted := range map[string]string{"many lines": lines.String(), "one line": strings.ReplaceAll(lines.String(), "\n", " ")} {
		for _, template := range []Template{ForumRKE2, GitHubRKE2} {
			logs := on(facts.RKE2)
			logs[0].OperatorInput = session.OperatorInput{Pasted: []string{pasted}, Notes: []string{"my note"}}
			post := write(t, Request{Logs: logs, Template: template, Language: locales.English})
			if size := length(post.Text); size > template.Limit() || size < template.Limit()/2 || !strings.Contains(post.Full, "第 2000 行") {
				t.Errorf("%s in %s: %d characters, and %d in full", name, template, size, length(post.Full))
			}
			wantInOrder(t, post.Text, "Summary", "config.toml:125", "第 0 行", "+driver=systemd", "my note", "cut to fit", "Written by")
		}
	}
	crowd := slices.Repeat(on(facts.RKE2), 300)
	if post := write(t, Request{Logs: crowd, Template: ForumRKE2}); length(post.Text) > ForumRKE2.Limit() {
		t.Errorf("a crowd of nodes takes %d characters", length(post.Text))
	}
}

func TestSeveralNodesShareOnePostAndItsPseudonyms(t *testing.T) {
	logs := []session.Log{incident("cannot reach birch at 192.168.31.7", fixes.Failed), incident("Larchworks", fixes.Failed), incident("10.9.9.9", fixes.Failed)}
	logs[1].Events[0].Report.Node.Hostname, logs[1].OperatorInput.Hidden, logs[2].Pseudonyms = "birch", []string{"larchworks"}, true
	for _, template := range Templates() {
		post := write(t, Request{Logs: logs, Template: template, Language: locales.English}).Text
		_, after, _ := strings.Cut(post, "cannot reach ")
		name, _, _ := strings.Cut(after, " ")
		if strings.Contains(post, "birch") || strings.Contains(post, "192.168.31.7") || strings.Contains(post, "archworks") || !strings.Contains(post, "10.9.9.9") ||
			template != JSON && (!strings.Contains(post, "Node "+name) || strings.Count(post, "Summary") != 1) {
			t.Errorf("%s:\n%s", template, post)
		}
	}
	kept := write(t, Request{Logs: logs, Template: Markdown, Language: locales.English, Privacy: redact.Options{KeepIdentities: true}})
	if !strings.Contains(kept.Text, "birch at 192.168.31.7") || kept.Pseudonyms || strings.Contains(kept.Text, "archworks") {
		t.Errorf("with identities kept:\n%s", kept.Text)
	}
}

func TestTheJSONTemplateHoldsWhatTheCommandsPrint(t *testing.T) {
	var post struct {
		Schema   int
		Notes    []string
		Sessions []struct {
			Events []struct {
				Report *struct{ Findings []struct{ Cause string } }
				Fix    *struct{ State string }
			}
		}
	}
	text := write(t, Request{Logs: on(facts.K3s), Template: JSON, Operators: locales.English, OperatorInput: session.OperatorInput{Notes: []string{"n"}}}).Text
	if err := json.Unmarshal([]byte(text), &post); err != nil {
		t.Fatal(err)
	}
	if events := post.Sessions[0].Events; post.Schema != 1 || post.Notes[0] != "n" || events[0].Report.Findings[0].Cause != "cgroup-driver-mismatch" || events[1].Fix.State != "verified" {
		t.Errorf("got %s", text)
	}
}

func TestFetchingUsesTheWayTheOperatorCameIn(t *testing.T) {
	for want, env := range map[string]map[string]string{
		"scp ops@node7:/tmp/a.md .":               {"USER": "root", "SUDO_USER": "ops"},
		"scp -P 2222 root@192.0.2.10:/tmp/a.md .": {"USER": "root", "SSH_CONNECTION": "192.0.2.1 5000 192.0.2.10 2222"},
		`scp root@\[2001:db8::1]:/tmp/a.md .`:     {"USER": "root", "SSH_CONNECTION": "2001:db8::2 5000 2001:db8::1 22"},
	} {
		login := CurrentLogin(func(name string) string { return env[name] }, "node7")
		if got := view.Text(login.Fetch(view.View{Language: locales.English}, "/tmp/a.md"), 0); !strings.Contains(got, want) || !strings.Contains(got, "sz /tmp/a.md") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
