package redact

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"
)

// Made-up secrets are built here, so that no scanner mistakes this file for a leak.
func fake(alphabet string, length int) string { return strings.Repeat(alphabet, length)[:length] }

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func pemBlock(label string, lines ...string) string {
	return "-----BEGIN " + label + "-----\n" + strings.Join(lines, "\n") + "\n-----END " + label + "-----"
}

func TestSecretsAreMasked(t *testing.T) {
	random, keyLine := fake("x7Qp", 20), fake("Ab3+/z", 64)
	// In each template, § stands for the secret before and for the mask after.
	tests := []struct {
		secret    string
		templates []string
	}{
		{"swordfish", []string{
			"k3s agent --token § --debug", "run --token=§ --v=2", `run --token "§"`, "k3s agent --debug -t §",
			"ExecStart=/k \\\n\t'--token' \\\n\t'§' \\\n", `["--agent-token", "§"]`, `["--token","§"]`, "args:\n- --token\n- §\n",
			"K3S_TOKEN=§", "export K3S_TOKEN='§'\r\n", "EMPTY_TOKEN= B=1 DB_PASSWORD=§ run", `Environment="AWS_SECRET_ACCESS_KEY=§"`,
			`h1 ansible_user=ops ansible_ssh_pass="§" port=22`, "h1 ansible_become_pass=§", "--set bootstrapPassword=§", "MYSQL_PWD=§",
			"token: §\nnext: 1", "# token: § # old", "  - etcd-s3-secret-key: '§'", "password: &p §", "password:\n  §\nb: 1",
			"password: |\n  §\n  §\nb: 1", "{user: a, password: §}", "- name: DB_PASSWORD\n  value: §\n",
			`{"password":"§","user":"a"}`, `{"name":"CATTLE_TOKEN","value":"§"}`, `"{\"secretKey\": \"§\"}"`, `\\\"token\\\":\\\"§\\\"`,
			`"users:\n- user:\n    token: §\nkind: Config"`, `msg="ran --token=§\nthen"`, "password = '§'", "password = \"\"\"\n§\n\"\"\"",
			"https://ops:§@proxy.example:3128/a@b", "mysql://ops:§@tcp(db:3306)/k", "HTTP_PROXY=ops:§@proxy:80", "GET /a?token=§&b=1",
			"Authorization: Bearer §", "curl -sk -u admin:§ https://h", "docker login -u a -p § r.example", "&Auth{User:a Password:§ Server:b}",
			"the root password: §", "password=“§”", "我的密码是 §，请看", "K10" + fake("0f", 64) + "::server:§ was refused",
		}},
		{random, []string{"joining with token: § now", "sent bearer § twice", "  secret: §", "https://§@git.example/a", "JWT_SECRET=§"}},
		{"swordfish", []string{
			"kind: Secret\ndata:\n  any: §\n  other: \"§\"\ntype: Opaque", "- data:\r\n    any: §\r\n  kind: Secret\r\n", "stringData:\n  a.ini: |\n    §\n  b: '§'\nc: d",
			`{"data":{"a":"§","b":"§"},"kind":"Secret"}`, "{\n \"kind\": \"Secret\",\n \"data\": {\n  \"a\": \"§\"\n }\n}", `"{\"stringData\":{\"a\":\"§\"}}"`,
			`"kind: Secret\ndata:\n  a: §\n  b: §"`, "kind: Secret\ndata: {a: §, b: §}", "kind: Secret\ndata:\n  a: §\n---\nkind: ConfigMap\ndata:\n  a: kept",
			"kubectl create secret generic s --from-literal=a=§ --from-literal b='§'", "token-secret: §", "pass: §", "Uid=a Pwd=§", "    auth_pass §",
			"mysql -u root -p§ db", "redis-cli -h r -a § ping", "machine h login ops password §", "ops:§@tcp(db:3306)/k", "next=%2Fa%3Ftoken%3D§%26b", `token\u003d§`, "{&quot;password&quot;:&quot;§&quot;}",
		}},
		{encode("swordfish"), []string{"data:\n  cut-short: §\n  port: 8080", `{"data":{"a":"§"}}`}},
		{"LT" + "AI" + random, []string{"key § denied"}},
		{"two words", []string{"password: §", "password = §", `["DB_PASSWORD=§"]`}},
		{`a"b\c,d`, []string{"PASSWORD=§", "password: §", "--password '§'"}},
		{`a\"b\\`, []string{`{"password": "§", "b": "c"}`}},
		{"p@ss", []string{"https://ops:§@host/"}},
		{"p/ss", []string{"https://ops:§@host/"}},
		{"/" + random, []string{"AWS_SECRET_ACCESS_KEY=§"}},
		{fake("a1b2z", 16), []string{"join with q1w2e3.§.", `"token\nq1w2e3.§"`}},
		{fake("9c", 64), []string{"kubeadm join --certificate-key §", "[upload-certs] Using certificate key:\n§\n"}},
		{fake("bx4k9", 54), []string{"got § back", "use token-ab1cd:§", "https://r.example/v3/import/§_c-m-1.yaml"}},
		{"ey" + "J" + random + "." + random + "." + random, []string{"saw § here"}},
		{"AK" + "IA" + fake("Q7", 16), []string{"key § denied"}},
		{encode("ops:swordfish"), []string{`{"auths":{"r":{"auth":"§"}}}`, "sent Basic § once", "  auth: §"}},
		{encode(`{"auths":{"r":{"password":"swordfish"}}}`), []string{"+ RKE_KUBELET_DOCKER_CONFIG=§", "+ echo §", "  .dockerconfigjson: §"}},
		{encode(pemBlock("EC PRIVATE KEY", keyLine)), []string{"    client-key-data: §", "blob=§ end"}},
		{keyLine, []string{
			pemBlock("RSA PRIVATE KEY", "§", "§"),
			`"` + strings.ReplaceAll(pemBlock("PRIVATE KEY", "§", "§"), "\n", `\n`) + `"`,
			strings.ReplaceAll(pemBlock("PRIVATE KEY", "§", "§"), "\n", "\r\nn1 app[2]: "),
			strings.Split(pemBlock("PRIVATE KEY", "§", "§"), "-----END")[0] + "[cut short here]",
		}},
		{"Zm8=", []string{pemBlock("PRIVATE KEY", "§")}},
	}
	for _, tt := range tests {
		for _, template := range tt.templates {
			text, want := strings.ReplaceAll(template, "§", tt.secret), strings.ReplaceAll(template, "§", Mask)
			// YAML has a test of its own for its quotes.
			if got := Secrets(text); got != want && strings.ReplaceAll(got, "'"+Mask+"'", Mask) != strings.ReplaceAll(want, "'"+Mask+"'", Mask) {
				t.Errorf("Secrets(%q)\n got %q\nwant %q", text, got, want)
			}
		}
	}
}

func TestAWrappedEncodedKeyIsMaskedOnEveryLine(t *testing.T) {
	var lines []string
	for line := range slices.Chunk([]byte(encode(pemBlock("PRIVATE KEY", fake("Ab3z", 200)))), 76) {
		lines = append(lines, string(line))
	}
	got := Secrets(strings.Join(lines, "\n") + "\nthe end")
	if want := strings.Repeat(Mask+"\n", len(lines)) + "the end"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestMasksAreQuotedWhereSyntaxNeedsIt(t *testing.T) {
	for text, want := range map[string]string{
		`{"password":123456,"a":1}`:                `{"password":"[redacted]","a":1}`,
		"password = 123456":                        `password = "[redacted]"`,
		"PASSWORD=123456":                          "PASSWORD=[redacted]",
		"args: [--token=abc, --v=2]":               "args: ['--token=[redacted]', --v=2]",
		"password: one\n  two\nb: 1":               "password: \"[redacted]\n  [redacted]\"\nb: 1",
		"note: " + fake("bx4k9", 54) + " was used": "note: '[redacted] was used'",
	} {
		if got := Secrets(text); got != want {
			t.Errorf("Secrets(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestHarmlessTextIsUntouched(t *testing.T) {
	hash := fake("3fa9", 64)
	certificate := pemBlock("CERTIFICATE", fake("Ab3+/z", 64))
	for _, text := range []string{
		"--tls-private-key-file=/pki/a.key --token-auth-file /etc/t.csv --token-file=/t --private-key /home/a/id",
		"--enable-bootstrap-token-auth=true --authentication-token-webhook=true --client-cert-auth --token-ttl 24h",
		"--discovery-token-ca-cert-hash sha256:" + hash + " --ca-checksum " + hash,
		"docker-pullable://nginx:1.27@sha256:" + hash, "containerd://" + hash, "r.example/token:v1.2.345",
		`secret "cattle-webhook-tls" not found`, `"Cannot sync" secret="kube-system/n1.node-password.k3s"`, "secretName: web-tls",
		"--etcd-s3-config-secret=s3-config", `volume "default-token" : timed out`, `secrets "agent-token": forbidden`,
		"invalid token format", "Node password rejected", "failed to get token: context canceled", "failed to get token: Unauthorized",
		`failed to get token: Get "https://h:6443/cacerts": EOF`, "bad token: x509: certificate has expired", "token: not found",
		"unable to verify password: hash does not match", "read password: EOF", "open /etc/rancher/node/password: permission denied",
		"--token is required", `flag "--token" must be set`, "use --token or --token-file", "--token --debug",
		"[invalid bearer token, token expired]", "basic authentication is off", `Bearer realm="https://r.example/token"`,
		"获取 token: 连接超时", "token：无效", "节点密码错误", "--token 参数不对", "校验密码: hash does not match",
		`{"token":"","password":null,"automountServiceAccountToken":false,"auth":{"a":1}}`, `["TOKEN=","B=1"]`,
		"token:\n  file: /t\n", "K3S_TOKEN=${TOKEN} TOKEN=$JOIN_TOKEN --token <yours> password=****",
		"PWD=/root DOCKER_CONFIG=/root/.docker bypass=1", "--- PASS: TestJoin", "ops ALL=(ALL) NOPASSWD: ALL",
		"event worker.17a3c0ffee123456 dropped", "config.imagepullsecrets", "node01.internalservices.example",
		"https://h:8443/users/a@b.example", "docker run -u 1000:1000 -t alpine", "&Volume{Secret:nil,Token:&Source{",
		"data:\n  a: " + encode("public") + "\nkind: ConfigMap", "metadata:\n  name: bmFtZQ==", `{"data":{"count":12,"state":"done"}}`, "read data:\n  no such file",
		"kubectl create configmap c --from-literal=a=b",
		certificate, "certificate-authority-data: " + encode(certificate),
	} {
		if got := Secrets(text); got != text {
			t.Errorf("Secrets(%q) = %q", text, got)
		}
	}
}

func TestArgs(t *testing.T) {
	for _, template := range [][]string{
		{"rke2", "agent", "--token", "§", "--server", "https://ops:§@h"},
		{"/usr/bin/k3s", "agent", "-t", "§", "--node-label", "a=b"},
		{"K3S_TOKEN=§", "--password=§", "HOME=/root", "--env=CATTLE_TOKEN=§"},
		{"--token-file", "/t", "--token", "--debug", "--client-cert-auth", "true", "-t", "x"},
		nil,
	} {
		var args, want []string
		for _, arg := range template {
			args, want = append(args, strings.ReplaceAll(arg, "§", "swordfish")), append(want, strings.ReplaceAll(arg, "§", Mask))
		}
		original := slices.Clone(args)
		if got := Args(args); !slices.Equal(got, want) || !slices.Equal(args, original) || !slices.Equal(Args(got), got) {
			t.Errorf("Args(%q) = %q, leaving %q", original, got, args)
		}
	}
}
