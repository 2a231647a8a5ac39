package inspect

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/distro"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// KubeletOption is the value at the kubelet's next start. Until kubeadm has written its file, that is the default.
func KubeletOption(env diagnosis.Env, option facts.KubeletOption) (facts.Setting, error) {
	setting, err := facts.KubeletSetting.Ask(env, option)
	if facts.Is(err, facts.Missing) && distro.Of(env.Node).ConfiguresKubeletAtJoin() {
		return facts.Setting{Value: option.Default}, nil
	}
	return setting, err
}

// IsTrue reads a setting as the kubelet reads a boolean.
func IsTrue(s facts.Setting) bool {
	on, _ := strconv.ParseBool(s.Value)
	return on
}

// OptionEvidence shows an option's value, and where it comes from.
func OptionEvidence(option facts.KubeletOption, s facts.Setting) diagnosis.Evidence {
	name := option.Key[0]
	if s.Line == 0 && s.Value == option.Default {
		return diagnosis.Evidence{
			Text: msg.New("evidence.option-default", "name", name, "value", s.Value), Source: s.Path,
		}
	}
	return diagnosis.Evidence{Text: msg.New("evidence.option", "name", name, "value", s.Value), Source: s.Place()}
}

// KubeletMinor is 0 if the version is not known.
func KubeletMinor(env diagnosis.Env) int {
	minor, _ := facts.Minor(env.Node.Version)
	return minor
}

// AmountOf reads a threshold. For the kubelet, 100% turns it off as 0% does.
func AmountOf(limit string, total int64) int64 {
	if number, isShare := strings.CutSuffix(limit, "%"); isShare {
		if percent, err := strconv.ParseFloat(number, 64); err == nil && percent < 100 {
			return int64(percent / 100 * float64(total))
		}
		return 0
	}
	quantity, _ := resource.ParseQuantity(limit) // the kubelet would not start on a bad one
	return quantity.Value()
}
