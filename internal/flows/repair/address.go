package repair

import (
	"net/netip"
	"slices"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/flows/ids"
	"k8s-wizard/internal/msg"
)

// NodeAddress is the default route's address, which the kubelet itself falls back on.
func NodeAddress(env diagnosis.Env) (string, error) {
	var all, routed []string
	for _, address := range env.Node.Addresses {
		all = append(all, address.IP)
		if ip, err := netip.ParseAddr(address.IP); err == nil && ip.Is4() && address.DefaultRoute {
			routed = append(routed, address.IP)
		}
	}
	switch answer := env.Answers[ids.AnswerAddress]; {
	case slices.Contains(all, answer):
		return answer, nil
	case answer != "" || len(all) == 0:
		return "", msg.Fail("refuse.not-own-address", "address", answer, "addresses", strings.Join(all, ", "))
	case len(routed) == 1:
		return routed[0], nil
	}
	return "", &diagnosis.Question{Key: ids.AnswerAddress, Choices: all}
}

// AnsweredAddress is the server's address as the operator gave it, or the question for it.
func AnsweredAddress(env diagnosis.Env) (netip.Addr, error) {
	answer := env.Answers[ids.AnswerServerAddress]
	ip, err := netip.ParseAddr(answer)
	switch {
	case answer == "":
		return ip, &diagnosis.Question{Key: ids.AnswerServerAddress}
	case err != nil:
		return ip, msg.Fail("refuse.not-an-address", "address", answer)
	}
	return ip, nil
}
