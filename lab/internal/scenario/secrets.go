package scenario

import (
	"strings"

	"k8s-wizard/lab/internal/image"
)

const (
	plantedDir = "/root/planted"
	sharedDir  = "/root/shared"
)

// fixAndExport previews the drop-in that holds two of the secrets, fixes it and saves the post.
var fixAndExport = []turn{
	{see: "<- suggested", press: []string{"Enter"}},
	{see: "Cause (confirmed)", press: []string{"1"}},
	{see: "Type yes", press: []string{"Right", "Left", "y", "e", "s", "Enter"}},
	{see: "Fixed and verified", press: []string{"e"}},
	{see: "Save to a file", press: []string{"1"}},
	{see: "The post is saved", press: []string{"q"}},
}

var plantedSecrets = Scenario{
	Name:    "planted-secrets",
	Summary: "the cgroup fault, with a secret of its own in every file, log and object that the wizard reads",
	Node:    image.Kubeadm,
	Fixes:   []string{"switch-kubelet"},
	stage: func(r *run) {
		r.do("plant the secrets", "./plant-secrets; mkdir "+sharedDir)
		stageCgroupDriver(r)
	},
	exercise: func(r *run) {
		// Identities are kept, so that nothing but the masking of secrets can hide one.
		answers := []string{"--answer", "error=@" + plantedDir + "/error", "--answer", "join=@" + plantedDir + "/join"}
		keep := func(name string, exit int, args ...string) {
			r.call(r.command(args...)+" >"+sharedDir+"/"+name+" 2>"+sharedDir+"/"+name+".stderr", exit)
		}
		keep("broken.json", exitOK, append([]string{"collect", "--keep-identities"}, answers...)...)
		keep("diagnosis.json", exitFault, append([]string{"diagnose", "--format", "json"}, answers...)...)
		keep("post.json", exitOK, "export", "--keep-identities", "--template", "json", "--note", "@"+plantedDir+"/note")

		r.repair(newPod, func() { r.converse(r.command("--lang", "en"), fixAndExport) })
		r.expect("no screen shows a secret", !strings.Contains(r.lastCall, "planted0"))
		r.await("the control plane and the webhook are back", "admission_works")
		keep("fixed.json", exitOK, "collect")
		keep("post.md", exitOK, "export", "--template", "forum-rancher", sharedDir+"/broken.json", sharedDir+"/fixed.json")

		r.check("the secrets' places were read", "grep -F 'REGISTRY_PASSWORD=[redacted]' "+sharedDir+"/broken.json; grep -F 'REGISTRY_PASSWORD=[redacted]' /root/wizard-*.md; "+
			"grep -F 'ansible_ssh_pass=' "+sharedDir+"/post.md")
		r.check("no post, bundle, JSON, session or journal holds one",
			"status=0; grep -r -F -f "+plantedDir+"/patterns --exclude 'backup-*' "+sharedDir+" /root/wizard-*.md /var/lib/wizard >&2 || status=$?; ((status == 1))")
		r.check("the default bundle and the posts have neither the node's name nor its address",
			`! grep -F -e "$(hostname)" -e "$node_ip" `+sharedDir+"/fixed.json "+sharedDir+"/post.md /root/wizard-*.md >&2")
	},
}
