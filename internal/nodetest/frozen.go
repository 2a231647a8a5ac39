package nodetest

import (
	"strconv"
	"strings"
	"syscall"
)

// Freeze makes the runtimes, the API, etcd and DNS take requests and never answer.
func (n *Node) Freeze() {
	n.DNS.Silence()
	n.API.Hang()
	if n.Docker != nil {
		n.Docker.Hang()
	}
	if n.CRI != nil {
		n.CRI.Set(func(s *CRIState) { s.Hung = true })
	}
	if n.Etcd != nil {
		n.Etcd.Hang()
	}
}

// FreezeSystemd makes systemctl and journalctl wait, each with a child of its own.
func (n *Node) FreezeSystemd() {
	for _, program := range []string{"systemctl", "journalctl"} {
		n.Program("/usr/bin/"+program,
			"#!/bin/sh\nsleep 300 &\necho $$ >>'"+n.Host.Path(standInDir+"/waiting")+"'\nwait\n")
	}
}

// Waiting counts the calls of those programs, and how many of them still run.
func (n *Node) Waiting() (called, running int) {
	for word := range strings.FieldsSeq(n.Read(standInDir + "/waiting")) {
		called++
		if pid, err := strconv.Atoi(word); err == nil && syscall.Kill(pid, 0) == nil {
			running++
		}
	}
	return called, running
}
