package logs

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// nodePrograms begin the names that are believed on weak evidence.
var nodePrograms = []string{
	"kernel", "systemd", "kube", "hyperkube", "etcd", "containerd", "docker", "cri-dockerd", "crio",
	"k3s", "k0s", "rke2", "rancher", "microk8s", "flanneld", "firewalld", "chronyd", "ntpd", "audit", "NetworkManager",
}

// launchers lend their name to whatever they run, so it says nothing about the writer.
var launchers = []string{
	"sh", "bash", "dash", "env", "nohup", "sudo", "root", "docker", "podman", "conmon", "rkt", "ctr", "nerdctl",
	"hyperkube", "cloud-init", "rc.local", "supervisord", "journal", "start.sh", "run.sh", "entrypoint.sh",
}

// tag is syslog's "host identifier[pid]:", of which only the identifier is always there.
type tag struct {
	host, identifier []byte
	hasPID           bool
}

func hasProcessID(t tag) bool { return t.hasPID && (t.host != nil || isNodeProgram(t.identifier)) }

func isSureSender(t tag) bool { return t.hasPID && isNodeProgram(t.identifier) }

func isPlausibleSender(t tag) bool {
	switch {
	case t.hasPID:
		return true
	case t.host == nil:
		return string(t.identifier) == "kernel"
	}
	isHostName := bytes.ContainsAny(t.host, "0123456789.-") || string(t.host) == "localhost"
	return isNodeProgram(t.identifier) && !bytes.HasSuffix(t.host, []byte("ing")) ||
		isHostName && !isUpper(t.identifier[0]) && !openingWords[string(t.identifier)]
}

func isNodeProgram(identifier []byte) bool {
	return hasAnyAt(identifier, bytes.LastIndexByte(identifier, '/')+1, nodePrograms...)
}

var nameBytes = func() (is [256]bool) {
	for b := range is {
		is[b] = isLetter(byte(b)) || isDigit(byte(b)) || strings.ContainsRune("._-/@()", rune(b))
	}
	return is
}()

func isNameByte(b byte) bool { return nameBytes[b] }

// readSender returns no sender, and all but the leading space, unless there is a tag that passes.
func readSender(text []byte, accept func(tag) bool) (sender, body []byte) {
	var t tag
	start := skip(text, 0, isBlank)
	end := skip(text, start, isNameByte)
	if byteAt(text, end) == ' ' {
		t.host, start = text[start:end], skip(text, end, isBlank)
		end = skip(text, start, isNameByte)
	}
	t.identifier = text[start:end]
	if byteAt(text, end) == '[' {
		digits := skip(text, end+1, isDigit)
		// No process has the ID 0, but many a field has that index.
		if t.hasPID = digits > end+1 && text[end+1] != '0' && byteAt(text, digits) == ']'; t.hasPID {
			end = digits + 1
		}
	}
	after := byteAt(text, end+1)
	if len(t.identifier) == 0 || byteAt(text, end) != ':' || after != 0 && !isBlank(after) || !accept(t) {
		return nil, dropSpace(text)
	}
	return t.identifier, dropSpace(text[end+1:])
}

// writerName is empty if the sender does not tell who wrote the line.
func writerName(sender []byte) string {
	const longestName, shortestID = 128, 12
	name := path.Base(strings.Trim(string(sender), "()"))
	if writer, isPod := DockerPodWriter(name); isPod {
		name = writer
	}
	isContainerID := len(name) >= shortestID && strings.Trim(name, "0123456789abcdef") == ""
	// systemd names a process that it could not start by the end of the program's name, in brackets.
	if len(sender) == 0 || len(name) > longestName || isContainerID ||
		sender[0] == '(' || slices.Contains(launchers, name) {
		return ""
	}
	return name
}
