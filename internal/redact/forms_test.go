package redact

import (
	"strings"
	"testing"
)

// wantGone fails if the secret is left, or if a template's other words are not.
func wantGone(t *testing.T, secret string, templates ...string) {
	t.Helper()
	unquote := strings.NewReplacer("'"+Mask+"'", Mask)
	for _, template := range templates {
		text, want := strings.ReplaceAll(template, "§", secret), strings.ReplaceAll(template, "§", Mask)
		if got := Secrets(text + "\n"); unquote.Replace(got) != unquote.Replace(want)+"\n" {
			t.Errorf("%q\n became %q", text, got)
		}
	}
}

// plain has nothing to give it away but its place. weak may be taken for a password, and chosen looks like one.
const plain, weak, chosen = "swordfish", "otter2291", "Otter2291x"

func TestALoginKeepsItsUserAndItsHost(t *testing.T) {
	for _, secret := range []string{plain, "a!b#c$d", "p@ss/w0rd", "x:y?z", "Ab%40c(1)", "9f,e;d=c", `ab\cd`} {
		wantGone(t, secret, `http_proxy=http://OFFICE\li.wei:§@10.9.8.7:3128`, `"lookup http://OFFICE\\li.wei:§@gw.example.net:8080: failed"`,
			"https://li@example.net:§@gw.example.net/a@b", "socks5://OFFICE%5Cli:§@gw:1080", "redis://:§@cache:6379/0", "https://robot$ci:§@r.example.net",
			"curl -x li:§@gw:3128 h", "ETCDCTL_USER=root:§", "etcdctl --user root:§ get a", "skopeo copy --src-creds=li:§ a b", "BASIC_AUTH=ops:§")
	}
	wantGone(t, plain, "  stats auth ops:§", "--bgp-peers=10.0.0.1:65000:§:false,10.0.0.2:65000:§:false", "- name: bgp_peers\n  value: 10.0.0.1:65000:§:false",
		"db.example.net:5432:shop:app:§", "u=http%3A%2F%2Fli%3A§%40gw", "ALIYUN_SK=§")
	wantGone(t, chosen, "sqlplus scott/§@db:1521/x", "10.0.0.4 root § 22", "use admin/§ there", "auth=('admin', '§')")
}

func TestANameAndItsValueInAnyOrderAndOnTwoLines(t *testing.T) {
	wantGone(t, plain, "- value: §\n  name: SMTP_PASSWORD\n- value: kept\n  name: SMTP_HOST", "- name: SMTP_PASSWORD # why\n  # and how\n  value: §",
		`[{"value":"§","name":"API_TOKEN"},{"value":"kept","name":"A"}]`, "Args:\n  --agent-token\n  §\n  --debug", "Password:\n§", "password:\n  value: §", `{"token":{"value":"§"}}`, "password: |\n§\nnext: 1",
		`<property name="db.password" value="§"/>`, "<name>ssl.password</name>\n<value>§</value>", `<entry key="password">§</entry>`,
		"variable \"db_password\" {\n  default = \"§\"\n}", "kind: Secret\ndata:\na: §\nb: §\ntype: Opaque", "kind: Secret\ndata:\n# note\n  a: §\n  b: §",
		"define('DB_PASSWORD', '§');", "'password' => '§',", `c.setPassword("§")`, `cfg["token"] = "§"`, "PW=${DB_PASSWORD:-§}", "password: ${DB:§}",
		"| user | password |\n|---|---|\n| ops | § |\n| dev | § |", "$ kubectl get secret a -o jsonpath={.data.x} | base64 -d\n§[root@n1 ~]# ls")
	wantGone(t, weak, "New password for default admin user (user-b7k2q):\n§", "https://r.example.net/dashboard/?setup=§", "ip,user,password\n10.0.0.1,ops,§",
		"HOST   USER   PASSWORD\nn1     ops    §", "# cat /etc/rancher/node/password\n§", "password:\n- §\n- §")
}

func TestChineseProse(t *testing.T) {
	wantGone(t, plain, "账号/密码：ops/§", "用户名密码：ops / §", "账号 ops 密码 §", "密钥：§", "口令为§。", "密码（测试环境）：§", "数据库的密码是“§”，", "密码改成了 § 还是不行", "| 密码 | § |")
	wantGone(t, weak, "token是§", "token 用的是 §", "密码我记得好像是§吧", "密码如下：\n\n§", "登录信息 ops/§", "主机\t账号\t密码\nn1\tops\t§")
	wantGone(t, chosen, "§ 这个密码不对", "账号 ops，§")
	for _, secret := range []string{"Plum:Tree", "Plum?Tree", "Plum,Tree7", "Plum！Tree"} {
		wantGone(t, secret, "密码：§", "密码：§，谢谢")
	}
}

func TestEnglishProse(t *testing.T) {
	wantGone(t, weak, "the password is §.", "I set the admin password to § and retried", "password for user ops is §", "my token was §, I think", "I log in with user/password ops/§", "credentials: ops / §")
	wantGone(t, weak, "we chose § as the token", "the token that I used is §", "Password for 'https://ops@h': §", "Secret Access Key: §", "Unseal Key 2: §", "PASSWORD elastic = §")
	wantGone(t, plain, "the password is §.")
	wantGone(t, chosen, "§ is the password", "logged in with § as the password", "tried password (§) twice")
	wantGone(t, "amber-kettle-drum", "the passphrase is §")
}

func TestForumTypography(t *testing.T) {
	wantGone(t, plain, "“token”: “§”", "‘password’ = ‘§’", "rke2 agent –token §", "rke2 agent —token=§", "**Password**: §", "**Password:** §", "`password`: `§`",
		"run `redis-cli -a §` first", "| token | § |", "<secretKey>§</secretKey>", `K3S\_TOKEN=§`, "password\u00a0=\u00a0§", "ｐａｓｓｗｏｒｄ＝§",
		"<b>password</b>: <code>§</code>", "<tr><td>password</td><td>§</td></tr>", "docker login –u a –p §", "pass\u200bword: §", "\x1b[1mtoken\x1b[0m=§")
}

func TestShellHistory(t *testing.T) {
	wantGone(t, plain, "echo § | nerdctl login -u a --password-stdin r", "printf '%s' '§'|helm registry login r --password-stdin", `echo "§" | passwd --stdin ops`,
		"echo 'ops:§' | sudo chpasswd", "echo § | sudo -S id", "echo -n § | base64", "echo § > /etc/ops/token", "podman login --password-stdin r <<< '§'",
		"curl -uops:§ h", "curl -sku 'ops:§' h", "skopeo copy --dest-creds ops:§ a b", "ctr i pull -u ops:§ r/a", "htpasswd -nbB ops §", "htpasswd -bc /etc/f ops §",
		"mc alias set s3 http://h:9000 § §", "sealos add --nodes h -p '§'", "ipmitool -I lanplus -U a -P § sel list", "etcdctl user add ops:§", "sshpass -p § ssh -p 22 h",
		"rabbitmqctl add_user ops §", "ldapsearch -D cn=a -w § -b c", "openssl pkcs12 -passout pass:§", "smbclient //h/s -U ops%§", "ALTER USER a IDENTIFIED BY '§';",
		"CREATE ROLE a PASSWORD '§';", "docker login r \\\n  -u a \\\n  -p §", "ssh h \"mysql -p'§' db\"", `["redis-cli", "-a", "§"]`, "- redis-cli\n- -a\n- §",
		"  512  2026-01-02 03:04:05 docker login -p § r", "curl -sfL h | sh -s - server --token §")
	for _, secret := range []string{"Plum,Tree", "Plum(Tree", "Plum<7>Tree"} {
		wantGone(t, secret, "mysql -uops -p§ db", "docker login -p § r")
	}
	wantGone(t, `it'\''s two`, "sshpass -p '§' ssh h")
	wantGone(t, chosen, "./install --masters h -p §", "tool -u ops:§")
}

func TestConfigurationFiles(t *testing.T) {
	hex, id := fake("7e1c", 32), "5d0c9b1e-22aa-4c3f-8b71-0a9e6f4d3c2b"
	wantGone(t, hex, "§,server,server,k3s:server", `§,ops,1001,"system:masters"`, "sk = §", "encryption_key = §", "key: §", "APP_KEY=§", "secret: §")
	wantGone(t, plain, "bindPW: §", "COS_SK: §", "requirepass §", "masterauth §", "rootpw --plaintext §", "user ops insecure-password §", "ENV DB_PASSWORD §",
		"-o username=a,password=§,vers=3.0", "Server=h;Password=§;Database=d", "--set a.password=§,replicas=2")
	wantGone(t, weak, "chpasswd:\n  list: |\n    root:§\n    ops:§", "NEO4J_AUTH=neo4j/§", "password=\n§", `send "§\r"`, "snmp-server community § RO")
	wantGone(t, "amber-kettle-drum", "secret: §", `secret = "§"`)
	wantGone(t, "AQ"+"B"+fake("k3", 7)+"AAABAA"+fake("z9", 22)+"==", "\tkey = §", "saw § there")
	wantGone(t, id, "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=§", "https://open.feishu.cn/open-apis/bot/v2/hook/§")
	wantGone(t, fake("x7Qp", 24), "https://hooks.slack.com/services/T01/B02/§")
	wantGone(t, "$6$"+fake("ab1", 8)+"$"+fake("c.d/2", 40), "ops:§:19000:0:99999:7:::")
}

func TestASecretIsKnownByItsLookAlone(t *testing.T) {
	for _, secret := range []string{"Otter@2291", "0tt3r!Pond#", "q7RkP2xVn9LwT4zB", "h3K/d9Qw+Lm2Xz8PvR1t/Yb6Nc4Js0Ga5Ue7Fi=="} {
		wantGone(t, secret, "§", "bash: §: command not found", "then I typed § again", "he said §", "X=§", `{"a": "§"}`)
	}
}

func TestASecretThatIsNamedOnceGoesEverywhere(t *testing.T) {
	wantGone(t, weak, "-bash: §: command not found\nDB_PASSWORD=§")
	if got := Secrets("DB_PASSWORD=" + weak + "\nsent " + encode(weak)); got != "DB_PASSWORD="+Mask+"\nsent "+Mask {
		t.Errorf("got %q", got)
	}
	const ordinary = "\nrancher is down"
	if got := Secrets("password=rancher" + ordinary); !strings.HasSuffix(got, ordinary) {
		t.Errorf("got %q", got)
	}
}

func TestUsefulTextStays(t *testing.T) {
	for _, text := range []string{
		"Kernel 6.8.0.45, containerd 1.7.2.1, docker 20.10.7.1, 内核 4.19.90.24", "password:  16 bytes\ntoken:     1040 bytes",
		"DB_PASSWORD:  <set to the key 'db' in secret 'shop'>  Optional: false\nnameserver 223.5.5.5\nnameserver 1.1.1.1\nnameserver 2001:4860:4860::8888",
		"apiVersion: widgets.someproject.io/v1", "no matches for someproject.dev/v1beta1", "middlewares.traefik.containo.us",
		"[root@master ~]# cat /etc/kubernetes/admin.conf | grep token\nerror: nothing", "key: node-role.kubernetes.io/master", "- key: tls.crt\n  path: a",
		"the password is incorrect", "Failed password for root from 127.0.0.1 port 22", "密码错误，kubelet 起不来", "token 过期了，用 kubeadm 重新生成",
		"docker run -p 8080:80 --user 1000:1000 a", "mkdir -p /data/Backup2024", "ssh -p 2222 root@master", `User "system:serviceaccount:a:b" cannot get`,
		"NAME   READY   SECRET    AGE\nweb    True    web-tls   4d", "IPv6DualStack=true ServiceAccountTokenNodeBindingValidation TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
		`-A cali-FORWARD -m comment --comment "cali:vjrMJCRpqwy5oRoX" -j cali-pri-_kJqfZpgUe7r2t4A-14`, "fingerprint is SHA256:q7RkP2xVn9LwT4zBq7RkP2xVn9LwT4zB",
		"/dev/disk/by-id/dm-uuid-LVM-q7RkP2xVn9LwT4zBq7Rk", "Failed to watch *v1.Secret: E0309 user@1000.service", "echo hello | grep token",
		"etcd1:~ # etcdctl auth enable", "# cat .aws/credentials\n[default]", "may not match server node-passwd entry",
		"-etcd-s3-bucket: old\n+etcd-s3-bucket: new", "K3S_URL=https://127.0.0.1:6443\nK3S_NODE_NAME=master", "auth required pam_unix.so\npassword sufficient pam_unix.so",
	} {
		if got := redactor().Text(text); got != text {
			t.Errorf("%q\n became %q", text, got)
		}
	}
	if got := redactor().Text("https://api.larch.com:6443\napiVersion: shop.larch.com/v1\nhttps://r.birch.com/v2/ docker 47.98.1.2"); strings.Contains(got, "rch") || strings.Contains(got, "47.98") {
		t.Errorf("got %q", got)
	}
}

func TestTheLineAfterASecretIsNotTakenForItsRest(t *testing.T) {
	long := fake("7e1c", 70)
	for _, next := range []string{"K3S_URL=https://h:6443", "server: https://h", "[root@n1 ~]# ls", "Any idea what is wrong?", "systemctl restart k3s", "- item", "}", "EOF", "还是不行"} {
		wantGone(t, long, "K3S_TOKEN=§\n"+next)
	}
	wantGone(t, plain, "A_PASSWORD=§\nB_PASSWORD=§\nC_HOSTNAME=localhost\nD_PASSWORD=§")
}

func TestWhatACommandPrintsEndsAtTheNextPrompt(t *testing.T) {
	for _, prompt := range []string{"mei@jump:~$ ", "[mei@jump tmp]$ ", "bash-5.1# ", "/ # ", "$ ", "➜  ~ ", "mei@mac ~ % "} {
		wantGone(t, plain, prompt+"kubectl get secret a -o jsonpath='{.data.b}' | base64 -d\n§"+prompt+"ls", prompt+"cat /run/secrets/db_password\n§"+prompt+"ls")
	}
	wantGone(t, weak, "$ kubectl get secret a -o json | jq '.data | map_values(@base64d)'\n{\n  \"a\": \"§\",\n  \"b\": \"§\"\n}")
	wantGone(t, fake("7e1c", 64), "# kubeadm certs certificate-key\n§", "# openssl rand -hex 32\n§")
}

func TestAUserAndAPasswordOnALineOfTheirOwn(t *testing.T) {
	wantGone(t, plain, "chpasswd:\n  expire: true\n  list:\n    - ops:§\n    - dev-1:§", "chpasswd <<END\nops:§\nEND")
	wantGone(t, chosen, "some accounts\n\n  deploy:§", "-bash: §: command not found", "I changed the password to\n§ and then it worked")
	wantGone(t, encode(weak+"x"), `{"a":"§"}`, "map[a:§]")
	wantGone(t, "Otter!2291", "mysql://k3s:§@tcp(db:3306)/k", "failed: https://oauth2:§@git: refused", "etcdctl user add ops:§")
}

func TestRegistrationCodesAndLicenceKeys(t *testing.T) {
	wantGone(t, plain, "SUSEConnect -r § -e a", "SUSEConnect --regcode §", "subscription-manager register --org 1 --activationkey §", "sudo pro attach §",
		"registration_code: §", "Product Key: §", "net user ops § /add")
	for _, code := range []string{"K7QZ2M9XW4TR8B3N", "K7QZ2-M9XW4-TR8B3-N5HJ6", "k7qz2m9xw4tr8b3n5hj6p2"} {
		wantGone(t, code, "tool --with §", "mine is § if that helps")
	}
}

func TestASecretThatItsSentenceNamesElsewhere(t *testing.T) {
	wantGone(t, weak, "As the token I simply used § everywhere", "The password of ops was reset.\nNew value: §", "TOKEN      TTL   USAGES\n§  23h   signing")
	wantGone(t, plain, " neighbor 10.0.0.2 password §", "it refuses me (admin / §)", "a new account (user: ops, password: §) fails too")
	wantGone(t, "k9=Rw*7vTq2+Xm(4", "it printed § at the end")
}
