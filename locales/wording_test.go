package locales

import (
	"regexp"
	"strings"
	"testing"
)

// glossary holds the Chinese for terms that recur, and the renderings that were given up for it.
var glossary = []struct{ term, chosen, rejected string }{
	{"you", "你", "您"},
	{"the wizard", "向导", "本工具"},
	{"control plane", "控制平面", "控制面"},
	{"worker", "worker", "Worker|工作节点"},
	{"pod", "Pod", `\bpods?\b|容器组`},
	{"token", "token", "令牌|Token"},
	{"quorum", "多数派", "法定人数|仲裁"},
	{"have quorum", "满足多数派", "(具备|构成)多数派"},
	{"restore a snapshot", "从快照恢复", "恢复快照"},
	{"safeguard", "备份", "安全备份"},
	{"drain", "排空", "驱逐本?节点"},
	{"reboot", "重启主机", "重启机器"},
	{"allow a port", "放行", "放通"},
	{"answer", "响应", "应答"},
	{"copy", "复制", "拷贝"},
	{"last", "长期生效", "永久生效"},
	{"volume", "存储卷", "数据卷"},
	{"manifest", "清单", "清单文件"},
	{"installer", "安装工具", "安装程序"},
	{"join command", "加入命令", "join 命令"},
	{"earlier cluster", "旧集群", "以前的?集群"},
	{"load balancer", "负载均衡器", "负载均衡([^器]|$)"},
	{"image collection", "镜像回收", "镜像清理"},
	{"pseudonym", "替代值", "替身"},
	{"could not check", "无法检查", "未能检查"},
	{"newer version", "更高版本", "更新版本"},
}

func TestChineseKeepsToTheGlossary(t *testing.T) {
	chinese := catalogue(t, Chinese)
	for _, entry := range glossary {
		rejected := regexp.MustCompile(entry.rejected)
		for id, text := range chinese {
			if found := rejected.FindString(placeholder.ReplaceAllString(text, "X")); found != "" {
				t.Errorf("%s says %q; %q is %s", id, found, entry.term, entry.chosen)
			}
		}
	}
}

func TestChineseIsPunctuatedAndSpacedAlike(t *testing.T) {
	chinese := catalogue(t, Chinese)
	for flaw, pattern := range map[string]string{
		"half-width punctuation beside Chinese":   `\p{Han}[,;:?!.]( |$)|\p{Han}[,;?!()]|[,;?!()]\p{Han}`,
		"no space between Chinese and Latin text": `\p{Han}[A-Za-z0-9]|[A-Za-z0-9]\p{Han}`,
		"a space beside full-width punctuation":   ` [，。；：？！、（）“”]|[，。；：？！、（）“”] `,
	} {
		flawed := regexp.MustCompile(pattern)
		for id, text := range chinese {
			// The headings of a form are the forum's own.
			if found := flawed.FindString(placeholder.ReplaceAllString(text, "X")); found != "" && !strings.HasPrefix(id, "form.") {
				t.Errorf("%s has %s: %q", id, flaw, found)
			}
		}
	}
}

// A label follows its status, so one that states the good outcome contradicts a failure: "异常  磁盘空间充足".
func TestChineseCheckLabelsStateNoOutcome(t *testing.T) {
	outcome := regexp.MustCompile("正常|没有|充足|在运行|未被|可用|可读")
	for id, text := range catalogue(t, Chinese) {
		if strings.HasPrefix(id, "check.") && outcome.MatchString(text) {
			t.Errorf("%s should name what is checked: %q", id, text)
		}
	}
}
