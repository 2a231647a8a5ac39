package redact

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestPackedSegmentsReadBackFromAnyPlace(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var packed segments
	var all []segment
	at, from := 0, 0
	for range 2000 {
		from += random.IntN(2) * random.IntN(300)
		g := segment{at: at, length: 1 + random.IntN(200), from: from, to: from + random.IntN(200), copied: random.IntN(2) == 0}
		packed.add(g)
		all, at, from = append(all, g), at+g.length, g.to
	}
	for range 500 {
		start := random.IntN(at)
		end := start + 1 + random.IntN(1000)
		want := slices.DeleteFunc(slices.Clone(all), func(g segment) bool { return g.at >= end || g.at+g.length <= start })
		if got := slices.Collect(packed.touching(start, end)); !slices.Equal(got, want) {
			t.Fatalf("from %d to %d: got %v, want %v", start, end, got, want)
		}
	}
}

func TestMarkupTakesLittleMemoryAndHidesNoSecret(t *testing.T) {
	const mostPerByte = 24
	for _, markup := range []string{"`a` ", "“a” ", "**a ", `\_ `, "ａ"} {
		text := strings.Repeat(markup, 400_000/len(markup)) + " token=“swordfish”"
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		v := newView(text, splitLines(text), false)
		runtime.ReadMemStats(&after)
		if perByte := int(after.TotalAlloc-before.TotalAlloc) / len(text); perByte > mostPerByte {
			t.Errorf("%q took %d bytes for each of its own", markup, perByte)
		}
		if got, want := mask(text, v.secrets(true), false), strings.Replace(text, "swordfish", Mask, 1); got != want {
			t.Errorf("%q ends in %q", markup, got[len(got)-40:])
		}
	}
}
