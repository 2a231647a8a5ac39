package logs

// headerForm is how a program marks the start of its own message.
type headerForm int8

const (
	noHeader   headerForm = iota
	klogForm              // E0102 15:04:05.000000
	logrusForm            // time="2006-01-02T15:04:05Z"
	jsonForm              // {"level":
	ttyForm               // INFO[0001]
	datedForm             // 2006/01/02 15:04:05
	checkForm             // [ERROR Swap]
	levelForm             // [INFO]
	kernelForm            // [  12.345678]
	eventForm             // Warning  FailedMount
)

type header struct {
	form   headerForm
	stamp  stamp
	length int
}

var (
	ttyLevels = []string{"INFO[", "WARN[", "ERRO[", "FATA[", "DEBU[", "TRAC[", "PANI["}
	levels    = []string{
		"INFO", "WARN", "ERROR", "FATAL", "DEBUG", "TRACE", "info",
		"warn", "error]", "fatal", "debug", "notice]", "emerg]", "crit]",
	}
)

func (h *header) read(body []byte) {
	i := skip(body, 0, isBlank)
	switch first := byteAt(body, i); {
	case isUpper(first):
		h.readCapital(body, i)
	case isDigit(first):
		h.set(datedForm, h.stamp.readDated(body, i))
	case first == '[':
		h.readBracket(body, i)
	case first == 't' && hasAnyAt(body, i, "time=", "ts="):
		h.set(logrusForm, h.stamp.readDated(body, skip(body, skip(body, i, isLower), func(b byte) bool {
			return b == '=' || b == '\\' || b == '"'
		})))
	case first == '{':
		key := skip(body, i+1, func(b byte) bool { return b == '\\' || b == '"' || b == ' ' })
		if key > i+1 && hasAnyAt(body, key, `level"`, `level\`, `ts"`,
			`ts\`, `log"`, `time"`, "_", "MESSAGE", "PRIORITY", "SYSLOG_") {
			h.set(jsonForm, key)
			h.stamp.readFromJSON(body)
		}
	}
}

func (h *header) set(form headerForm, end int) {
	if end > 0 {
		h.form, h.length = form, end
	}
}

func (h *header) readCapital(body []byte, i int) {
	switch {
	case isDigit(byteAt(body, i+1)):
		h.set(klogForm, h.stamp.readKlog(body, i))
	case byteAt(body, i+len("INFO")) == '[' && hasAnyAt(body, i, ttyLevels...) && isDigit(byteAt(body, i+len("INFO["))):
		h.set(ttyForm, max(h.stamp.readDated(body, i+len("INFO[")), i+len("INFO[")))
	case hasAnyAt(body, i, "Normal  ", "Warning  "):
		h.set(eventForm, skip(body, i, isLetter))
	}
}

func (h *header) readBracket(body []byte, i int) {
	word := skip(body, i+1, isUpper)
	seconds := skip(body, skip(body, i+1, isBlank), isDigit)
	switch {
	case hasAnyAt(body, i, "[ERROR ", "[WARNING ") && isLetter(byteAt(body, word+1)):
		h.set(checkForm, word)
	case word > i+1 && hasAnyAt(body, i+1, levels...):
		h.set(levelForm, word)
	case byteAt(body, seconds) == '.' && hasAt(body, skip(body, seconds+1, isDigit), "] "):
		h.set(kernelForm, seconds)
	default:
		h.set(datedForm, h.stamp.readDated(body, i+1))
	}
}

// hasLevel reports whether a severity follows, such as [INFO], WARN or etcd's "W |".
func hasLevel(text []byte, i int) bool {
	i = skip(text, i, func(b byte) bool { return isBlank(b) || b == '[' || b == ']' })
	return hasAnyAt(text, i, levels...) || isUpper(byteAt(text, i)) && hasAt(text, i+1, " | ")
}
