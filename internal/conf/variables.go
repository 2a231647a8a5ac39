package conf

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	needsNoQuotes  = regexp.MustCompile(`^[\w@+=:,./-]*$`)
	sectionHeader  = regexp.MustCompile(`(?m)^\x{feff}?[ \t]*\[(\w+)\]`)
	escapeInFile   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`", "$", `\$`)
	escapeInUnit   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	errNotVerbatim = errors.New("systemd would not take the value literally")
)

// variableEditor edits one variable of an environment file, or of a unit's Environment= lines.
type variableEditor struct {
	format Format
	name   string
}

func (e variableEditor) all(content []byte) []assignment {
	if e.format == Env {
		return environmentFile(content)
	}
	var variables []assignment
	for _, setting := range unitSettings(content) {
		switch {
		case setting.section != "Service" || setting.name != "Environment":
		case len(setting.value) == 0:
			variables = nil
		default:
			variables = append(variables, environmentSetting(setting.value)...)
		}
	}
	return variables
}

func (e variableEditor) assignments(content []byte) []assignment {
	return slices.DeleteFunc(e.all(content), func(a assignment) bool { return a.name != e.name })
}

func (e variableEditor) values(content []byte) ([]string, error) {
	return valuesOf(e.assignments(content)), nil
}

// locate returns all the variables, and where the ith of this name is among them.
func (e variableEditor) locate(content []byte, i int) ([]assignment, int) {
	all, wanted := e.all(content), e.assignments(content)[i]
	return all, slices.IndexFunc(all, func(a assignment) bool { return a.source == wanted.source })
}

func (e variableEditor) replace(content []byte, i int, value string) ([]byte, error) {
	want, at := e.locate(content, i)
	old := want[at]
	if e.mangles(old.value.String(), value) {
		return nil, errNotVerbatim
	}
	want[at].value = trace([]byte(value))
	rewritten := splice(content, old.source, e.spell(value))
	if len(old.value) == 0 {
		return e.firstReading(want, rewritten)
	}
	// Touching only what differs keeps the quotes and continuation lines.
	place, text := difference(old.value, value)
	bare := !strings.ContainsAny(string(content[old.source.start:old.source.end]), `"' `)
	if bare && !needsNoQuotes.MatchString(text) {
		return e.firstReading(want, rewritten) // a shell may read the file too
	}
	return e.firstReading(want, splice(content, place, text), rewritten)
}

// difference is the least that turns old, which is not empty, into value.
func difference(old traced, value string) (span, string) {
	end := old.span().end
	for len(old) > 0 && len(value) > 0 && old[0].value == value[0] {
		old, value = old[1:], value[1:]
	}
	for len(old) > 0 && len(value) > 0 && old[len(old)-1].value == value[len(value)-1] {
		end = old[len(old)-1].source.start
		old, value = old[:len(old)-1], value[:len(value)-1]
	}
	if len(old) == 0 {
		return span{end, end}, value
	}
	return old.span(), value
}

func (e variableEditor) remove(content []byte, i int) ([]byte, error) {
	all, at := e.locate(content, i)
	old := all[at].source
	want := slices.Delete(all, at, at+1)
	for _, setting := range unitSettings(content) {
		// An Environment= left empty would clear the variables before it.
		if e.format == UnitEnv && len(setting.value) > 0 && setting.value.span() == old {
			old = setting.source
		}
	}
	return e.firstReading(want, cut(content, old))
}

func (e variableEditor) add(content []byte, value string) ([]byte, error) {
	if e.mangles("", value) {
		return nil, errNotVerbatim
	}
	want := append(e.all(content), assignment{name: e.name, value: trace([]byte(value))})
	if e.format == Env {
		return e.firstReading(want, AppendLine(content, e.spell(value)))
	}
	line, end := "Environment="+e.spell(value), -1
	for _, header := range sectionHeader.FindAllSubmatchIndex(content, -1) {
		if string(content[header[2]:header[3]]) == "Service" {
			end = header[1]
		}
	}
	if end < 0 {
		return e.firstReading(want, AppendLine(AppendLine(content, "[Service]"), line))
	}
	// The last setting may end in a backslash, so the line goes with the other variables.
	for _, setting := range unitSettings(content) {
		if setting.section == "Service" && setting.name == "Environment" {
			end = max(end, setting.source.end)
		}
	}
	return e.firstReading(want, insertLines(content, nextLine(content, end), line))
}

func (e variableEditor) mangles(old, value string) bool {
	return hasControl(value) && !hasControl(old) ||
		e.format == UnitEnv && strings.Count(value, "%") > strings.Count(old, "%")
}

func (e variableEditor) spell(value string) string {
	switch {
	case e.format == UnitEnv:
		return `"` + e.name + "=" + escapeInUnit.Replace(value) + `"`
	case needsNoQuotes.MatchString(value):
		return e.name + "=" + value
	}
	return e.name + `="` + escapeInFile.Replace(value) + `"`
}

// firstReading picks the first candidate whose variables read as wanted.
func (e variableEditor) firstReading(want []assignment, candidates ...[]byte) ([]byte, error) {
	same := func(a, b assignment) bool { return a.name == b.name && a.value.String() == b.value.String() }
	for _, edited := range candidates {
		if slices.EqualFunc(e.all(edited), want, same) {
			return edited, nil
		}
	}
	return nil, errUnsafeEdit
}

func valuesOf(assignments []assignment) []string {
	values := make([]string, len(assignments))
	for i, a := range assignments {
		values[i] = a.value.String()
	}
	return values
}
