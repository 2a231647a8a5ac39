package logs

import (
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
)

func TestALineCutInTheMiddleOfACharacterKeepsItsText(t *testing.T) {
	const line = "登录密码：Qw3rty 节点"
	for cut := 1; cut < len("点"); cut++ {
		if got, _ := DecodeText([]byte(line[:len(line)-cut])); got != "登录密码：Qw3rty 节\ufffd" {
			t.Errorf("cut by %d bytes, it reads %q", cut, got)
		}
	}
	for _, text := range []string{line, "密码：x", "权限不足", "连接被拒绝，请检查端口"} {
		saved, _ := simplifiedchinese.GBK.NewEncoder().String(text)
		if got, _ := DecodeText([]byte(saved)); got != text {
			t.Errorf("%q in GBK reads %q", text, got)
		}
	}
}
