package conf

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Which quotes work depends on those around a flag, so each is tried and read back.
var flagQuotes = []string{"", `"`, "'", `\"`}

// flagEditor edits the occurrences of one flag: all of them, or those on one line.
type flagEditor struct {
	name     string
	line     int
	variable string
}

func (e flagEditor) uses(content []byte) ([][]word, []flagUse, error) {
	if !flagLike.MatchString(e.name) {
		return nil, nil, errors.New("a flag's name begins with a dash")
	}
	lists, err := argumentLists(content)
	uses := slices.DeleteFunc(flagUses(lists, e.name), func(use flagUse) bool {
		return e.line != 0 && use.value.Line != e.line
	})
	return lists, uses, err
}

func (e flagEditor) values(content []byte) ([]string, error) {
	_, uses, err := e.uses(content)
	var values []string
	for _, use := range uses {
		values = append(values, use.value.Text)
	}
	return values, err
}

func (e flagEditor) replace(content []byte, i int, value string) ([]byte, error) {
	lists, uses, err := e.uses(content)
	if err != nil {
		return nil, err
	}
	use := uses[i]
	if strings.Contains(use.value.Text, "$") {
		return nil, fromVariable(use)
	}
	if isExpanded(value) {
		return nil, errNotVerbatim
	}
	want := listTexts(lists)
	args, words := want[use.list], lists[use.list]
	var old span
	separator := ""
	switch flag := words[use.index]; {
	case args[use.index] != e.name:
		old, args[use.index] = flag.tail(len(e.name)+1), e.name+"="+value
	case valueFollows(args, use.index):
		if flagLike.MatchString(value) {
			return nil, errors.New("the value would be read as another flag")
		}
		old, args[use.index+1] = words[use.index+1].tail(0), value
	default:
		old, separator, args[use.index] = flag.tail(len(e.name)), "=", e.name+"="+value
	}
	return spliceQuoted(content, old, separator, value, want)
}

func (e flagEditor) remove(content []byte, i int) ([]byte, error) {
	lists, uses, err := e.uses(content)
	if err != nil {
		return nil, err
	}
	use, want := uses[i], listTexts(lists)
	args, words, first, last := want[use.list], lists[use.list], use.index, use.index
	if args[first] == e.name && valueFollows(args, first) {
		if last++; strings.HasPrefix(args[last], "$") {
			return nil, fromVariable(use) // it may as well hold other flags
		}
	}
	want[use.list] = slices.Delete(args, first, last+1)

	// The gap on one side goes too, with its line continuation, unless a comment lies in it.
	old := span{words[first].source.start, words[last].source.end}
	var places []span
	if first > 0 {
		places = append(places, span{words[first-1].source.end, old.end})
	}
	if last+1 < len(words) {
		if next := (span{old.start, words[last+1].source.start}); words[last+1].line == words[last].line {
			places = slices.Insert(places, 0, next)
		} else {
			places = append(places, next)
		}
	}
	places = slices.DeleteFunc(places, func(s span) bool {
		return bytes.ContainsAny(content[s.start:old.start], "#;") || bytes.ContainsAny(content[old.end:s.end], "#;")
	})
	for _, place := range append(places, old) {
		if edited := splice(content, place, ""); readsAs(edited, want) {
			return edited, nil
		}
	}
	return nil, errUnsafeEdit
}

func (e flagEditor) add(content []byte, value string) ([]byte, error) {
	lists, _, err := e.uses(content)
	if err != nil {
		return nil, err
	}
	if isExpanded(e.name + value) {
		return nil, errNotVerbatim
	}
	if e.variable != "" {
		return e.addToVariable(content, value)
	}
	at := e.listToExtend(content, lists)
	if at < 0 {
		return nil, errors.New("the file has no command line to add it to")
	}
	want, last, gap := listTexts(lists), lists[at][len(lists[at])-1].source, " "
	want[at] = append(want[at], e.name+"="+value)
	if startsLine(content, last.start) && len(lists[at]) > 1 {
		gap = ` \` + lineEnding(content) + indentAt(content, last.start)
	}
	return spliceQuoted(content, span{last.end, last.end}, gap+e.name+"=", value, want)
}

func (e flagEditor) listToExtend(content []byte, lists [][]word) int {
	line := e.line
	for _, setting := range unitSettings(content) {
		if e.line == 0 && setting.name == "ExecStart" && len(setting.value) > 0 {
			line = setting.value[0].line
		}
	}
	return slices.IndexFunc(lists, func(words []word) bool {
		return slices.ContainsFunc(words, func(w word) bool { return w.line == line })
	})
}

func (e flagEditor) addToVariable(content []byte, value string) ([]byte, error) {
	variable := variableEditor{Env, e.variable}
	if unitMarker.Match(content) {
		variable.format = UnitEnv
	}
	want := e.name + "=" + value
	if strings.ContainsAny(value, ` "'\`) {
		value = `"` + escapeInUnit.Replace(value) + `"`
	}
	flag, old := e.name+"="+value, valuesOf(variable.assignments(content))
	if len(old) == 0 {
		return variable.add(content, flag)
	}
	flags := old[len(old)-1]
	if flags != "" && !strings.HasSuffix(flags, " ") {
		flags += " "
	}
	if words := splitVariable(trace([]byte(flags + flag))); words[len(words)-1].text.String() != want {
		return nil, errUnsafeEdit // a quote before it is never closed
	}
	return variable.replace(content, len(old)-1, flags+flag)
}

func spliceQuoted(content []byte, old span, prefix, value string, want [][]string) ([]byte, error) {
	for _, quote := range flagQuotes {
		if edited := splice(content, old, prefix+quote+value+quote); readsAs(edited, want) {
			return edited, nil
		}
	}
	return nil, errUnsafeEdit
}

func readsAs(content []byte, want [][]string) bool {
	got, err := argumentLists(content)
	return err == nil && slices.EqualFunc(listTexts(got), want, slices.Equal)
}

func isExpanded(value string) bool { return strings.ContainsAny(value, "$%") || hasControl(value) }

func fromVariable(use flagUse) error {
	return fmt.Errorf("its value on line %d comes from a variable", use.value.Line)
}
