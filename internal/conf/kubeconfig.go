package conf

import (
	"errors"
	"regexp"
)

var clientCredential = regexp.MustCompile(`(?m)^( +client-(?:certificate|key))(?:-data)?: \S.*$`)

// UseClientPair has the one user of a kubeconfig, as kubeadm writes it, take its certificate and key from a file.
func UseClientPair(content []byte, file string) ([]byte, error) {
	if len(clientCredential.FindAll(content, -1)) != 2 {
		return nil, errors.New("it does not hold exactly one client certificate and key")
	}
	return clientCredential.ReplaceAllFunc(content, func(line []byte) []byte {
		return []byte(string(clientCredential.FindSubmatch(line)[1]) + ": " + yamlString(file))
	}), nil
}
