package redact

import (
	"slices"
	"strings"
	"sync"
)

var commandsByProgram = sync.OnceValue(func() map[string][]command {
	byProgram := make(map[string][]command)
	for _, c := range commands {
		for program := range strings.FieldsSeq(c.programs) {
			byProgram[program] = append(byProgram[program], c)
		}
	}
	return byProgram
})

var shellWords = wordSet("cat cd ls cp mv rm vi vim mkdir echo export sudo ssh " +
	"scp ps ss grep tar systemctl journalctl helm docker podman yum apt")

func isCommand(word string) bool { return shellWords[word] || commandsByProgram()[word] != nil }

func commandClues() []string {
	clues := []string{"--from-literal"}
	for program := range commandsByProgram() {
		if len(program) < 3 || slices.Contains([]string{"http", "https", "pro", "net"}, program) {
			program += " "
		}
		clues = append(clues, strings.ToLower(program))
	}
	for _, flag := range []string{"p", "w", "a", "k", "t", "u", "s"} {
		clues = append(clues, " -"+flag)
	}
	return clues
}

// command reads the command whose name, or one of whose flags, is at i.
func (c *scan) command(i int) int {
	if c.text[i] == ' ' {
		return c.shortFlag(i + 1)
	}
	if alphanumerics.at(c.text, i-1) && !endsInEscape(c.text[:i-1]) {
		return i + 1
	}
	s := c.settingAt(i)
	specs := commandsByProgram()[strings.TrimSuffix(s.name(), ".exe")]
	if s.name() == "--from-literal" { // kubectl may go by an alias
		before := c.text[max(i-maxYAMLLine, 0):i]
		if s.end = s.start; strings.LastIndex(before, "create secret") > strings.LastIndex(before, "create c") {
			specs = []command{{logins: "--from-literal"}}
		}
	}
	if specs != nil {
		args := s.arguments()
		for _, spec := range specs {
			c.spans = append(c.spans, spec.secrets(c.text, args)...)
		}
	}
	return max(s.end, i+1)
}

// shortFlag is for any other program, and so goes by the value's look.
func (c *scan) shortFlag(i int) int {
	s := c.settingAt(i)
	s.end = i
	args := s.argumentsUpTo(2)
	if len(args) == 0 || args[0].end < i+2 {
		return i
	}
	value := span{start: i + 2, end: args[0].end}
	if value.start == value.end && len(args) == 2 {
		value = args[1]
	} else if lowerByte(c.text[i+1]) != 'p' || strings.Contains(value.of(c.text), "=") {
		return i
	}
	if secret, ok := passwordIn(c.text, value, ":%"); ok && lowerByte(c.text[i+1]) == 'u' {
		value = secret
	} else if lowerByte(c.text[i+1]) == 'u' || c.text[i+1] == 'A' {
		return i // a user, or a firewall's chain
	}
	word := value.of(c.text)
	if looksLikePassword(word) && !strings.ContainsAny(word, "{/") && !publicWord().MatchString(word) {
		c.spans = append(c.spans, value)
	}
	return i
}

// findInCommand returns the secrets in each of a program's arguments.
func findInCommand(args []string) map[int][]span {
	found := make(map[int][]span)
	text, offset := strings.Join(args, " "), 0
	places := make([]span, len(args))
	for i, arg := range args {
		places[i], offset = span{start: offset, end: offset + len(arg)}, offset+len(arg)+1
	}
	for i, arg := range args {
		end := min(i+1+maxArguments, len(args))
		// A process may have rewritten its title to "k3s agent".
		program, _, _ := strings.Cut(arg, " ")
		for _, spec := range commandsByProgram()[program[strings.LastIndexByte(program, '/')+1:]] {
			secrets := spec.secrets(text, places[i+1:end])
			for j := i + 1; j < end && len(secrets) > 0; j++ {
				found[j] = append(found[j], within(slices.Clone(secrets), places[j].start, len(args[j]))...)
			}
		}
		if i > 0 && strings.HasPrefix(args[i-1], "-") && isName(args[i-1]) {
			found[i] = append(found[i],
				within(findSecrets(text[places[i-1].start:places[i].end], false), len(args[i-1])+1, len(arg))...)
		}
	}
	return found
}

func (c command) secrets(text string, args []span) (secrets []span) {
	operands := args
	for verb := range strings.FieldsSeq(c.verbs) {
		at := slices.IndexFunc(args, func(arg span) bool { return isVerb(arg.of(text), verb) })
		if at < 0 {
			return nil
		}
		operands = args[at+1:]
	}
	for i, arg := range args {
		value, ok := flagValue(text, args[i:], c.flags, true)
		if ok && token.hides(value.of(text)) && !isPath(value.of(text)) {
			secrets = append(secrets, value)
			if c.programs == "sshpass" {
				return secrets // what follows is another program's
			}
		} else if value, ok := flagValue(text, args[i:i+1], c.attached, true); ok && token.hides(value.of(text)) {
			secrets = append(secrets, value)
		} else if value, ok := flagValue(text, args[i:], c.logins, c.logins != "add"); ok {
			if secret, ok := passwordIn(text, value, loginSeparators(c, arg.of(text))); ok {
				secrets = append(secrets, secret)
			}
		} else if c.programs == "sshpass" && !strings.HasPrefix(arg.of(text), "-") {
			break
		}
	}
	if c.operand == 0 {
		return secrets
	}
	operands = slices.DeleteFunc(slices.Clone(operands), func(arg span) bool { return isFlagWord(arg.of(text)) })
	first, last := c.operand-1, c.operand+1 // an access key has its secret key after it
	if c.operand < 0 {
		first, last = len(operands)-1, len(operands)
	}
	for _, operand := range operands[min(max(first, 0), len(operands)):min(last, len(operands))] {
		if word := operand.of(text); keyOrPath.hides(word) && !proseWord().MatchString(word) && !commonWords[word] {
			secrets = append(secrets, operand)
		}
	}
	return secrets
}

func loginSeparators(c command, flag string) string {
	switch {
	case strings.HasPrefix(flag, "--from-literal"):
		return "="
	case strings.HasPrefix(c.programs, "smbclient"):
		return "%,"
	}
	return ":"
}

// isVerb also finds -b in -Bbn.
func isVerb(arg, verb string) bool {
	return arg == verb || len(verb) == 2 && verb[0] == '-' && startsWithAny(arg, "-") &&
		letters.spells(arg[1:]) && strings.Contains(arg, verb[1:])
}

func isFlagWord(arg string) bool { return startsWithAny(arg, "-") && isName(arg) && !looksRandom(arg) }

// flagValue reads the value of args[0] if that is one of flags: after it, after its equals sign, or attached.
func flagValue(text string, args []span, flags string, mayAttach bool) (span, bool) {
	arg := args[0].of(text)
	for flag := range strings.FieldsSeq(flags) {
		if strings.HasPrefix(flag, "--") && !strings.HasPrefix(arg, "--") {
			flag = flag[1:] // a forum made one dash of the two
		}
		rest, found := strings.CutPrefix(arg, flag)
		// As in curl -sku.
		grouped := len(flag) == 2 && len(arg) <= 6 && startsWithAny(arg, "-") && letters.spells(arg[1:]) &&
			arg[len(arg)-1] == flag[1] && lowerByte(flag[1]) == 'u'
		switch {
		case (found && rest == "" || grouped) && len(args) > 1:
			return args[1], !isFlagWord(args[1].of(text))
		case found && rest != "" && mayAttach &&
			(rest[0] == '=' || len(flag) == 2 && classify(strings.SplitN(arg, "=", 2)[0]) == harmless ||
				len(flag) == 2 && looksRandom(rest)):
			return unquoted(text, span{start: args[0].end - len(strings.TrimPrefix(rest, "=")), end: args[0].end}), true
		}
	}
	return span{}, false
}

// unquoted takes off quotes that enclose the whole value, however deeply escaped.
func unquoted(text string, value span) span {
	word := value.of(text)
	quote := backslashes(word) + 1
	if len(word) >= 2*quote && startsWithAny(word[quote-1:], `"'`) && strings.HasSuffix(word, word[:quote]) {
		return span{start: value.start + quote, end: value.end - quote}
	}
	return value
}
