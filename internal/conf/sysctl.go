package conf

import (
	"errors"
	"strings"
)

// SysctlPath is a key's place under /proc/sys. As for sysctl, a key whose first
// separator is a dot writes the dot of a name such as eth0.1 as a slash.
func SysctlPath(key string) string {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return "/proc/sys/" + key
}

// sysctlEditor edits one key of a sysctl.conf.
type sysctlEditor string

var errSysctlValue = errors.New("a sysctl's value is one line of text")

func (e sysctlEditor) assignments(content []byte) []assignment {
	var found []assignment
	for text := trace(content); len(text) > 0; {
		var line traced
		line, text, _ = text.cut('\n')
		line = line.trimSpace()
		name, value, assigns := line.cut('=')
		// A leading dash only forgives a failure to set it.
		key := strings.TrimPrefix(name.trimSpace().String(), "-")
		if assigns && !line.startsWithAny("#;") && SysctlPath(key) == SysctlPath(string(e)) {
			found = append(found, assignment{
				name: key, value: value.trimSpace(), line: line[0].line, source: line.span(),
			})
		}
	}
	return found
}

func (e sysctlEditor) values(content []byte) ([]string, error) {
	return valuesOf(e.assignments(content)), nil
}

func (e sysctlEditor) replace(content []byte, i int, value string) ([]byte, error) {
	if hasControl(value) || value != strings.TrimSpace(value) {
		return nil, errSysctlValue
	}
	old := e.assignments(content)[i]
	if len(old.value) == 0 {
		return insert(content, old.source.end, value), nil
	}
	return splice(content, old.value.span(), value), nil
}

func (e sysctlEditor) remove(content []byte, i int) ([]byte, error) {
	return cut(content, e.assignments(content)[i].source), nil
}

func (e sysctlEditor) add(content []byte, value string) ([]byte, error) {
	edited := AppendLine(content, string(e)+" = "+value)
	got := e.assignments(edited)
	if hasControl(string(e)+value) || len(got) == 0 || got[len(got)-1].value.String() != value {
		return nil, errSysctlValue
	}
	return edited, nil
}
