package logs

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// longestMonth bounds, in bytes, the word that may be a month's name.
const longestMonth = 18

// journalctl abbreviates months in the operator's language.
var monthNames = [...]string{
	"jan january janv jän ene gen sty oca led tammi янв січ 一月",
	"feb february févr fév fev lut şub úno helmi фев лют 二月",
	"mar march mars mär mrz mrt márc bře maalis мар бер 三月",
	"apr april avril avr abr kwi nis ápr dub huhti апр кві 四月",
	"may mai mag mei maj máj kvě touko мая май тра 五月",
	"jun june juin giu cze haz jún čen kesä июн чер 六月",
	"jul july juil lug lip tem júl čec heinä июл лип 七月",
	"aug august août ago agu sie ağu srp elo авг сер 八月",
	"sep september sept set wrz eyl szept zář syys сен вер 九月",
	"oct october okt ott out paź eki říj loka окт жов 十月",
	"nov november lis kas marras ноя лис 十一月",
	"dec december déc dez dic des gru ara pro joulu дек гру 十二月",
}

var monthsByName = sync.OnceValue(func() map[string]int8 {
	months := map[string]int8{}
	for i, names := range monthNames {
		number := strconv.Itoa(i + 1)
		for _, name := range append(strings.Fields(names), number+"月", number+"월") {
			months[name] = int8(i + 1)
		}
	}
	return months
})

var englishMonths = [...][3]byte{
	{'J', 'a', 'n'}, {'F', 'e', 'b'}, {'M', 'a', 'r'}, {'A', 'p', 'r'}, {'M', 'a', 'y'}, {'J', 'u', 'n'},
	{'J', 'u', 'l'}, {'A', 'u', 'g'}, {'S', 'e', 'p'}, {'O', 'c', 't'}, {'N', 'o', 'v'}, {'D', 'e', 'c'},
}

// monthNamed is zero for a word that it does not know.
func monthNamed(word []byte) int8 {
	if len(word) == 3 {
		if i := slices.Index(englishMonths[:], [3]byte(word)); i >= 0 {
			return int8(i + 1)
		}
	}
	return monthsByName()[string(bytes.ToLower(bytes.TrimRight(word, ".")))]
}
