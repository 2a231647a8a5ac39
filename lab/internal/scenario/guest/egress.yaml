apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection:
    proxyProtocol: HTTPConnect
    transport:
      tcp:
        url: https://127.0.0.1:9345
        tlsConfig:
          caBundle: /etc/kubernetes/pki/egress/ca.pem
          clientCert: /etc/kubernetes/pki/egress/client.pem
          clientKey: /etc/kubernetes/pki/egress/client-key.pem
