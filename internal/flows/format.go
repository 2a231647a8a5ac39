package flows

import (
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"

	"k8s-wizard/internal/msg"
)

// raw shows a value that needs no translation.
func raw(text string) msg.Message { return msg.New("raw", "text", text) }

func itoa[Number int | int32 | int64 | uint64](n Number) string { return fmt.Sprint(n) }

func size(bytes int64) string { return units.BytesSize(float64(bytes)) }

// span writes a duration the way kubectl does, which reads the same in both languages.
func span(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return itoa(int(d.Hours()/24)) + "d"
	case d >= 2*time.Hour:
		return itoa(int(d.Hours())) + "h"
	case d >= 3*time.Minute:
		return itoa(int(d.Minutes())) + "m"
	}
	return itoa(int(d.Seconds())) + "s"
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }

// someOf names the first few, and counts the rest.
func someOf(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:shown], ", ") + " (+" + itoa(len(names)-shown) + ")"
}
