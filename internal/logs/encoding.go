package logs

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/wlynxg/chardet/consts"
	"github.com/wlynxg/chardet/probe"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

// HeadSize is how much of a file's beginning tells its encoding, and whether it is text.
const HeadSize = 8 << 10

// IsText reports whether a file that begins with head is text. Runs of NUL,
// which a power cut leaves in a log, count as one odd byte each.
func IsText(head []byte) bool {
	text := fromUTF16(head)
	odd, all := 0, 0
	for i, b := range text {
		if b == 0 && i > 0 && text[i-1] == 0 {
			continue
		}
		all++
		if b < '\a' || b > '\r' && b < ' ' && b != escape {
			odd++
		}
	}
	return odd*25 <= all
}

// DecodeText returns a small file as UTF-8, without a byte order mark.
func DecodeText(content []byte) (text string, isText bool) {
	var decoded []byte
	for line := range bytes.Lines(bytes.TrimPrefix(fromUTF16(content), []byte("\ufeff"))) {
		decoded = append(decoded, asUTF8(line)...)
	}
	return string(decoded), IsText(content[:min(len(content), HeadSize)])
}

// decoded undoes UTF-16. Other encodings keep ASCII as it is, and are told apart line by line.
func decoded(r io.Reader) io.Reader {
	head := make([]byte, HeadSize)
	n, err := fill(r, head)
	if err != nil {
		r = failedReader{err}
	}
	r = io.MultiReader(bytes.NewReader(head[:n]), r)
	if wide := utf16Of(head[:n]); wide != nil {
		return wide.NewDecoder().Reader(r)
	}
	return r
}

type failedReader struct{ err error }

func (f failedReader) Read([]byte) (int, error) { return 0, f.err }

func fromUTF16(content []byte) []byte {
	if wide := utf16Of(content[:min(len(content), HeadSize)]); wide != nil {
		content, _ = wide.NewDecoder().Bytes(content) // it replaces what it cannot decode
	}
	return content
}

// utf16Of is nil for text that is not UTF-16.
func utf16Of(head []byte) encoding.Encoding {
	marked := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	if _, err := marked.NewDecoder().Bytes(head); err == nil && len(head) > 1 {
		return marked
	}
	unmarked := probe.NewUTF1632Probe()
	unmarked.Feed(head)
	return unmarkedUTF16[unmarked.CharSetName()]
}

var unmarkedUTF16 = map[string]encoding.Encoding{
	consts.UTF16Le: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	consts.UTF16Be: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// asUTF8 decodes a line that Windows saved in China or in the West.
// Statistical detectors do not serve: a line of a log has too little Chinese for them.
func asUTF8(line []byte) []byte {
	if utf8.Valid(line) {
		return line
	}
	// UTF-8 that was cut in the middle of a character keeps the rest of its text.
	whole := bytes.ToValidUTF8(line, nil)
	if wide, broken := len(whole)-countASCII(whole), len(line)-len(whole); wide > 2*broken {
		return bytes.ToValidUTF8(line, []byte("\ufffd"))
	}
	// The decoders replace what they cannot decode, and return no error.
	text, _ := simplifiedchinese.GB18030.NewDecoder().Bytes(line)
	// "ür" is valid GBK too, but Chinese seldom takes an ASCII byte for its second half.
	swallowed, characters := countASCII(line)-countASCII(text), utf8.RuneCount(text)-countASCII(text)
	if bytes.ContainsRune(text, utf8.RuneError) || 2*swallowed >= characters {
		text, _ = charmap.Windows1252.NewDecoder().Bytes(line)
	}
	return text
}

func countASCII(text []byte) (count int) {
	for _, b := range text {
		if b < utf8.RuneSelf {
			count++
		}
	}
	return count
}

// Narrow undoes UTF-16 in a stream, and also returns how the stream began. It goes by
// the first read alone, so it does not wait for a followed log to grow.
func Narrow(r io.Reader) (narrowed io.Reader, head []byte) {
	buffered := bufio.NewReaderSize(r, HeadSize)
	if _, err := buffered.Peek(1); err != nil {
		return failedReader{err}, nil
	}
	head, _ = buffered.Peek(buffered.Buffered()) // cannot fail for what is buffered
	if wide := utf16Of(head); wide != nil {
		return wide.NewDecoder().Reader(buffered), head
	}
	return buffered, head
}
