package kube

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TLSCertKey is the key of the certificate in a TLS Secret.
const TLSCertKey = "tls.crt"

type ConfigMap struct {
	metav1.ObjectMeta `json:"metadata"`
	Data              map[string]string `json:"data"`
}

type Secret struct {
	metav1.ObjectMeta `json:"metadata"`
	Data              map[string][]byte `json:"data"`
}

type ObjectReference struct {
	Name string `json:"name"`
}
