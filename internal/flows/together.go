package flows

import "github.com/sourcegraph/conc"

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
