package flows

import (
	"slices"

	"github.com/sourcegraph/conc"
)

// atMost is the first n items, or all of them if there are fewer.
func atMost[Item any](n int, items []Item) []Item { return items[:min(n, len(items))] }

// appendNew appends the item unless the list has it.
func appendNew[Item comparable](list []Item, item Item) []Item {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// together asks about every item at once, so that their timeouts do not add up.
func together[Item, Answer any](items []Item, ask func(Item) Answer) []Answer {
	answers := make([]Answer, len(items))
	var asking conc.WaitGroup
	for i, item := range items {
		asking.Go(func() { answers[i] = ask(item) })
	}
	asking.Wait()
	return answers
}
