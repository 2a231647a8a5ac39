package transcript

import (
	"cmp"
	"os"
	"os/user"
	"strings"

	"github.com/kballard/go-shellquote"

	"k8s-wizard/internal/msg"
	"k8s-wizard/internal/view"
)

// Login is how the operator reached this machine, and so how a file gets back to theirs.
type Login struct {
	User, Host, Port string
	// Dir is where that user can fetch a file from; empty for the working directory.
	Dir string
}

// CurrentLogin names the host by the address that ssh came in on, which sudo does not always pass on.
func CurrentLogin(getenv func(string) string, hostname string) Login {
	login := Login{User: cmp.Or(getenv("SUDO_USER"), getenv("USER"), getenv("LOGNAME")), Host: hostname}
	if connection := strings.Fields(getenv("SSH_CONNECTION")); len(connection) == 4 {
		login.Host, login.Port = connection[2], connection[3]
	}
	// After sudo -i, the working directory is one that the user cannot enter.
	if dir, err := os.Getwd(); err == nil && strings.HasPrefix(dir+"/", "/root/") && getenv("SUDO_USER") != "" {
		if account, err := user.Lookup(login.User); err == nil {
			login.Dir = account.HomeDir
		}
	}
	return login
}

// Fetch shows the two usual ways to get files off the machine.
func (l Login) Fetch(v view.View, paths ...string) []view.Line {
	remote := l.Host
	if strings.Contains(remote, ":") {
		remote = "[" + remote + "]"
	}
	if l.User != "" {
		remote = l.User + "@" + remote
	}
	scp := []string{"scp"}
	if l.Port != "" && l.Port != "22" {
		scp = append(scp, "-P", l.Port)
	}
	for _, path := range paths {
		scp = append(scp, remote+":"+path)
	}
	return []view.Line{
		v.Line(view.Plain, msg.New("export.scp")),
		{Style: view.Command, Indent: 2, Text: shellquote.Join(append(scp, ".")...)},
		v.Line(view.Plain, msg.New("export.sz")),
		{Style: view.Command, Indent: 2, Text: shellquote.Join(append([]string{"sz"}, paths...)...)},
	}
}
