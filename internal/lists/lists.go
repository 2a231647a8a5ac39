// Package lists has the few operations on slices that the standard library lacks.
package lists

import (
	"slices"

	"github.com/sourcegraph/conc"
)

// First is the first n items, or all of them if there are fewer.
func First[Item any](n int, items []Item) []Item { return items[:min(n, len(items))] }

// AppendNew appends the item unless the list has it.
func AppendNew[Item comparable](list []Item, item Item) []Item {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Parallel asks about every item at once, so that their timeouts do not add up.
func Parallel[Item, Answer any](items []Item, ask func(Item) Answer) []Answer {
	answers := make([]Answer, len(items))
	var asking conc.WaitGroup
	for i, item := range items {
		asking.Go(func() { answers[i] = ask(item) })
	}
	asking.Wait()
	return answers
}
