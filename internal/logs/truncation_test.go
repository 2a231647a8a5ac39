package logs

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLinesThatWereCutAreCounted(t *testing.T) {
	const prefix = "Mar 09 02:00:00 ash kubelet[4127]: "
	lines, _ := storeLog(rand.New(rand.NewPCG(1, 1)), 12)
	journal := prefixed(prefix)(strings.Join(lines, "\n"))
	shortened := func(width int, mark string, tail int) form {
		return eachLine(func(l string) string { return l[:width-len([]rune(mark))-tail] + mark + l[len(l)-tail:] })
	}
	for _, width := range []int{97, 120, 143} {
		for name, change := range map[string]form{
			"less": shortened(width, ">", 0), "less with no mark": shortened(width, "", 0),
			"status": shortened(width, "...", 7), "status in UTF-8": shortened(width, "…", 7),
			"less, saved by a terminal": then(shortened(width, ">", 0), prefixed("[11:00:00] "), replaced("\n", "\r\n")),
		} {
			if got := resultOf(t, []string{change(journal)}, Options{}).CutLines; got < len(lines)/2 || got > len(lines) {
				t.Errorf("%s at %d: counted %d in\n%s", name, width, got, change(journal))
			}
		}
	}
	if got := resultOf(t, []string{prefix + "it fail... badly", "Hint: Some lines were ellipsized, use -l to show in full."}, Options{}); got.CutLines != 1 {
		t.Errorf("the hint of systemctl status gave %+v", got)
	}
}

func TestWholeLinesAreNotTakenForCut(t *testing.T) {
	lines, _ := storeLog(rand.New(rand.NewPCG(2, 2)), 12)
	whole := map[string]string{}
	for name, change := range everyForm() {
		whole[name] = change(strings.Join(lines, "\n"))
	}
	for i, text := range []string{"got err=<nil>", "map[a:<b <c>>]=<nil>", "Starting the store...", "Checking... done", "a -> b, for <none>", "err=<\n\tfirst\n >"} {
		whole[text] = strings.Repeat(fmt.Sprintf("Mar 09 02:00:00 ash kubelet[4127]: E0309 02:00:00.000001 7 a.go:%d] %s\n", i, text), 3)
	}
	for name, log := range whole {
		if got := resultOf(t, []string{log}, Options{}).CutLines; got > 0 {
			t.Errorf("%s: counted %d in\n%s", name, got, log)
		}
	}
}
