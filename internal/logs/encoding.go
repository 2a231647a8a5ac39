package logs

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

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

// utf16Of goes by the byte order mark, or else by the side on which ASCII has its zeros.
func utf16Of(head []byte) encoding.Encoding {
	little, big := 0, 0
	for i := 0; i+1 < len(head); i += 2 {
		switch first, second := head[i], head[i+1]; {
		case second == 0 && '\t' <= first && first <= '~':
			little++
		case first == 0 && '\t' <= second && second <= '~':
			big++
		}
	}
	enough := max(len(head)/16, 1)
	switch {
	case hasAt(head, 0, "\xff\xfe"), little > enough && little > 4*big:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case hasAt(head, 0, "\xfe\xff"), big > enough && big > 4*little:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// asUTF8 decodes a line that Windows saved in China or in the West.
func asUTF8(line []byte) []byte {
	if utf8.Valid(line) {
		return line
	}
	repaired := bytes.ToValidUTF8(line, nil)
	wide, broken := len(repaired)-utf8.RuneCount(repaired), len(line)-len(repaired)
	var legacy encoding.Encoding
	switch {
	case wide <= 2*broken && looksLikeGBK(line):
		legacy = simplifiedchinese.GB18030
	case wide == 0:
		legacy = charmap.Windows1252
	default:
		return bytes.ToValidUTF8(line, []byte("\ufffd"))
	}
	text, _ := legacy.NewDecoder().Bytes(line) // it replaces what it cannot decode
	return text
}

// looksLikeGBK wants mostly common characters, as a Western letter followed by ASCII is valid GBK too.
func looksLikeGBK(line []byte) bool {
	common, rare := 0, 0
	for i := 0; i < len(line); i++ {
		switch lead, trail := line[i], byteAt(line, i+1); {
		case lead < utf8.RuneSelf:
		case isDigit(trail) && byteAt(line, i+2) > 0x80 && isDigit(byteAt(line, i+3)):
			common, i = common+1, i+3
		case lead >= 0xa1 && trail >= 0xa1:
			common, i = common+1, i+1
		default:
			rare, i = rare+1, i+1
		}
	}
	return common > 0 && common >= rare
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
