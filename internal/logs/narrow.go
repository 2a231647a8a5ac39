package logs

import (
	"bufio"
	"io"
)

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
