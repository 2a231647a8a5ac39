package nodetest

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// RightLabel is what the stand-in policy wants on every file.
const RightLabel = "system_u:object_r:bin_t:s0"

// EnforceSELinux installs stand-ins for stat, restorecon and chcon, which keep each label in a file.
func (n *Node) EnforceSELinux() {
	const find = `for file; do :; done; label="$root` + standInDir +
		`/labels/${file##*/}"; now=$(cat "$label" 2>/dev/null || echo ` + RightLabel + ")\n"
	n.Write("/sys/fs/selinux/enforce", "1")
	n.Write("/var/log/audit/audit.log", "")
	n.Mkdir(standInDir + "/labels")
	for name, script := range map[string]string{
		"stat":  `echo "$now"`,
		"chcon": `echo "$1" >"$label"`,
		"restorecon": `[ "$now" = ` + RightLabel + ` ] && exit
if [ "$1" = -n ]; then echo "Would relabel $file from $now to ` + RightLabel + `"; else rm "$label"; fi`,
	} {
		n.script(name, find+script)
	}
}

// SetLabel gives a file a label.
func (n *Node) SetLabel(file, label string) {
	n.Write(standInDir+"/labels/"+path.Base(file), label+"\n")
}

// Label is a file's label.
func (n *Node) Label(file string) string {
	if label := n.Read(standInDir + "/labels/" + path.Base(file)); label != "" {
		return strings.TrimSpace(label)
	}
	return RightLabel
}

// Deny records that program was refused a file, which the audit log gives by its last name alone.
func (n *Node) Deny(ago time.Duration, program, file string) {
	n.Append("/var/log/audit/audit.log", fmt.Sprintf(
		`type=AVC msg=audit(%d.250:41): avc:  denied  { execute } for  pid=77 comm=%q name=%q dev="vda1" `+
			`ino=%d scontext=system_u:system_r:init_t:s0 tcontext=%s tclass=file permissive=0`,
		time.Now().Add(-ago).Unix(), program, path.Base(file), n.Inode(file), n.Label(file)))
}
