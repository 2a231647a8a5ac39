package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// File is a file's path and content.
type File struct {
	Path    string
	Content []byte
}

// Word is one argument of a command, and where its beginning is really written.
type Word struct {
	Text string
	Path string
	Line int
}

// ErrNoCommand means that a service is left with no ExecStart.
var ErrNoCommand = errors.New("the service has no ExecStart")

var variableReference = regexp.MustCompile(`\$\$|\$\{\w*\}`)

// placed is an assignment and the file that holds it.
type placed struct {
	assignment
	path string
}

// service is what a unit and its drop-ins add up to.
type service struct {
	specifiers       *strings.Replacer
	oneshot          bool
	user, group      string
	stdout, stderr   string
	commands         []placed
	environmentFiles []placed
	variables        map[string]placed
}

// ServiceCommand works out a systemd service's effective ExecStart from its
// unit file and drop-ins, given in load order. The first file's name supplies
// specifiers such as %N. Environment files are read through readFile; an
// optional one may be missing, but one that cannot be read is an error, since
// the answer would be a guess.
func ServiceCommand(units []File, readFile func(path string) ([]byte, error)) ([]Word, error) {
	s := readService(units)
	if len(s.commands) == 0 {
		return nil, ErrNoCommand
	}
	command := s.commands[len(s.commands)-1]
	if len(s.commands) > 1 && !s.oneshot {
		return nil, fmt.Errorf("%s: %w", command.path, &ParseError{
			command.line, "a second ExecStart needs an empty ExecStart= before it",
		})
	}
	if err := s.loadEnvironmentFiles(readFile); err != nil {
		return nil, err
	}
	return s.expandCommand(command)
}

// ServiceVariables works out the variables that the same service starts with, and the place that decides each.
func ServiceVariables(units []File, readFile func(path string) ([]byte, error)) (map[string]Word, error) {
	s := readService(units)
	if err := s.loadEnvironmentFiles(readFile); err != nil {
		return nil, err
	}
	variables := make(map[string]Word, len(s.variables))
	for name, variable := range s.variables {
		variables[name] = Word{variable.value.String(), variable.path, variable.line}
	}
	return variables, nil
}

// ServiceEnvironment is ServiceVariables without the places.
func ServiceEnvironment(units []File, readFile func(path string) ([]byte, error)) (map[string]string, error) {
	variables, err := ServiceVariables(units, readFile)
	if err != nil {
		return nil, err
	}
	values := make(map[string]string, len(variables))
	for name, variable := range variables {
		values[name] = variable.Text
	}
	return values, nil
}

// ServiceUser is whom the same service runs as; nothing for root.
func ServiceUser(units []File) (user, group string) {
	s := readService(units)
	return s.user, s.group
}

// ServiceErrorFile is the file to which a service's standard error goes; empty if that is no file.
func ServiceErrorFile(units []File) string {
	s := readService(units)
	output := s.stderr
	if output == "" || output == "inherit" {
		output = s.stdout
	}
	if kind, file, _ := strings.Cut(output, ":"); kind == "file" || kind == "append" || kind == "truncate" {
		return file
	}
	return ""
}

func readService(units []File) *service {
	s := &service{variables: map[string]placed{}}
	for i, unit := range units {
		if i == 0 {
			s.specifiers = specifiers(unit.Path)
		}
		for _, setting := range unitSettings(unit.Content) {
			if setting.section == "Service" {
				s.apply(placed{setting, unit.Path})
			}
		}
	}
	return s
}

func specifiers(unitPath string) *strings.Replacer {
	name := path.Base(unitPath)
	if unit, isDropIn := strings.CutSuffix(path.Base(path.Dir(unitPath)), ".service.d"); isDropIn {
		name = unit + ".service"
	}
	stem := strings.TrimSuffix(name, ".service")
	prefix, instance, _ := strings.Cut(stem, "@")
	return strings.NewReplacer("%%", "%", "%n", name, "%N", stem, "%p", prefix, "%i", instance)
}

func (s *service) apply(setting placed) {
	switch setting.name {
	case "Type":
		s.oneshot = setting.value.String() == "oneshot"
	case "User":
		s.user = setting.value.String()
	case "Group":
		s.group = setting.value.String()
	case "StandardOutput":
		s.stdout = setting.value.String()
	case "StandardError":
		s.stderr = setting.value.String()
	case "ExecStart":
		s.commands = appendOrReset(s.commands, setting)
	case "EnvironmentFile":
		s.environmentFiles = appendOrReset(s.environmentFiles, setting)
	case "Environment":
		if len(setting.value) == 0 {
			clear(s.variables)
		}
		for _, variable := range environmentSetting(setting.value) {
			variable.value = s.resolveSpecifiers(variable.value)
			s.variables[variable.name] = placed{variable, setting.path}
		}
	}
}

func appendOrReset(list []placed, setting placed) []placed {
	if len(setting.value) == 0 {
		return nil
	}
	return append(list, setting)
}

func (s *service) resolveSpecifiers(text traced) traced {
	var resolved traced
	for len(text) > 0 {
		if text[0].value != '%' || len(text) == 1 {
			resolved, text = append(resolved, text[0]), text[1:]
			continue
		}
		specifier := text[:2]
		resolved, text = append(resolved, specifier.decodedAs(s.specifiers.Replace(specifier.String()))...), text[2:]
	}
	return resolved
}

// loadEnvironmentFiles runs last because files override Environment=, wherever it is written.
func (s *service) loadEnvironmentFiles(readFile func(path string) ([]byte, error)) error {
	for _, setting := range s.environmentFiles {
		file, optional := strings.CutPrefix(s.specifiers.Replace(setting.value.String()), "-")
		if !path.IsAbs(file) {
			continue // systemd ignores the setting
		}
		content, err := readFile(file)
		if optional && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: line %d: environment file %s: %w", setting.path, setting.line, file, err)
		}
		for _, variable := range environmentFile(content) {
			s.variables[variable.name] = placed{variable, file}
		}
	}
	return nil
}

func (s *service) expandCommand(command placed) ([]Word, error) {
	words, err := commandWords(command.assignment)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command.path, err)
	}
	first := s.specifiers.Replace(words[0].text.String())
	program := strings.TrimLeft(first, "-@:+!|")
	prefixes, arguments := strings.TrimSuffix(first, program), words[1:]
	if strings.Contains(prefixes, "@") && len(arguments) > 0 {
		arguments = arguments[1:] // only the name the process shows
	}
	expanded := []Word{{program, command.path, words[0].line}}
	for _, w := range arguments {
		argument := Word{s.specifiers.Replace(w.text.String()), command.path, w.line}
		if strings.Contains(prefixes, ":") {
			expanded = append(expanded, argument)
		} else {
			expanded = append(expanded, s.expand(argument)...)
		}
	}
	return expanded, nil
}

// expand splits a whole-word $NAME into words, and substitutes ${NAME} anywhere.
func (s *service) expand(argument Word) []Word {
	name, ok := strings.CutPrefix(argument.Text, "$")
	if ok && !strings.HasPrefix(name, "{") && !strings.HasPrefix(name, "$") {
		var words []Word
		for _, w := range splitVariable(s.variables[name].value) {
			words = append(words, Word{w.text.String(), s.variables[name].path, w.line})
		}
		return words
	}
	if at := variableReference.FindStringIndex(argument.Text); at != nil && at[0] == 0 {
		if variable := s.referenced(argument.Text[:at[1]]); len(variable.value) > 0 {
			argument.Path, argument.Line = variable.path, variable.value[0].line
		}
	}
	argument.Text = variableReference.ReplaceAllStringFunc(argument.Text, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		return s.referenced(reference).value.String()
	})
	return []Word{argument}
}

func (s *service) referenced(reference string) placed {
	return s.variables[strings.Trim(reference, "${}")]
}
