package nodetest

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// standInDir holds what the stand-in programs answer from and write to.
const standInDir = "/.standin"

// Program installs an executable.
func (n *Node) Program(path, content string) {
	// A child forked meanwhile would inherit the open file and make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	n.Write(path, content)
	n.check(os.Chmod(n.Host.Path(path), 0o755))
}

// Versioned installs a program that only prints its version line.
func (n *Node) Versioned(path, line string) { n.Program(path, "#!/bin/sh\necho '"+line+"'\n") }

// script installs a shell script in /usr/sbin, in which $root is the node's root.
func (n *Node) script(name, body string) {
	n.Program("/usr/sbin/"+name, "#!/bin/sh\nroot=\"${0%/usr/sbin/*}\"\n"+body+"\n")
}

// Command installs a stand-in program whose calls are listed by Calls and Orders.
// In its shell script, $root is the node's root.
func (n *Node) Command(name, script string) {
	n.script(name, `echo "`+name+` $*" >>"$root`+standInDir+`/calls"`+"\n"+script)
}

// Calls lists every call of systemctl, journalctl and each Command.
func (n *Node) Calls() []string {
	return strings.FieldsFunc(n.Read(standInDir+"/calls"), func(r rune) bool { return r == '\n' })
}

// Orders is Calls without systemctl's and journalctl's questions.
func (n *Node) Orders() []string {
	return slices.DeleteFunc(n.Calls(), func(call string) bool {
		return strings.HasPrefix(call, "systemctl show ") || strings.HasPrefix(call, "journalctl ")
	})
}
