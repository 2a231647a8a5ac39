package redact

// command says where a program takes a secret that no flag's name gives away. Lists are parted by spaces.
type command struct {
	programs string
	// verbs must all be among the arguments.
	verbs string
	// flags take a secret, and logins take user:password.
	flags, logins string
	// attached flags take a secret only with no space between.
	attached string
	// operand is the place of the first secret among the arguments after the verbs that are not flags. -1 is the last.
	operand int
}

var commands = []command{
	{programs: "k3s rke2 k3s.sh install.sh", flags: "-t"},
	{programs: "login", flags: "-p -t"},
	{programs: "sshpass", flags: "-p"},
	{
		programs: "sealos sealer kk mongo mongosh mongodump mongorestore mongoexport rabbitmqadmin " +
			"cqlsh useradd usermod xfreerdp rdesktop wsman", flags: "-p",
	},
	{
		programs: "mysql mysqldump mysqladmin mysqlcheck mysqlimport mysqlsh mysqlbinlog " +
			"mariadb mariadb-dump obclient 7z 7za rar unrar", attached: "-p",
	},
	{programs: "mysqladmin", verbs: "password", operand: 1},
	{programs: "redis-cli redis-benchmark valkey-cli keydb-cli", flags: "-a"},
	{
		//nolint:misspell // the programs are named so
		programs: "ipmitool ipmiutil sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub", flags: "-P",
	},
	{programs: "ipmitool", verbs: "set password", operand: 2},
	{programs: "racadm ilorest", flags: "-p"},
	{programs: "plink pscp putty", flags: "-pw"},
	{programs: "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", flags: "-w"},
	{programs: "ldappasswd slappasswd", flags: "-s"},
	{programs: "snmpwalk snmpget snmpbulkwalk snmpset", flags: "-c -A -X"},
	{programs: "ossutil ossutil64 obsutil", flags: "-k -i"},
	{programs: "coscmd", verbs: "config", flags: "-a -s"},
	{programs: "openssl", verbs: "enc", flags: "-k -K"},
	{programs: "openssl", verbs: "passwd", operand: -1},
	{programs: "mkpasswd wpa_passphrase", operand: -1},
	{programs: "ssh-keygen", flags: "-N -P"},
	{programs: "curl etcdctl ctr crictl nerdctl http wget", logins: "-u -U --user --proxy-user"},
	{programs: "http https ab", logins: "-a -A"},
	{programs: "smbclient rpcclient lftp", logins: "-U -u --user"},
	{programs: "htpasswd", verbs: "-b", operand: -1},
	{programs: "mc mcli", verbs: "alias set", operand: 3},
	{programs: "mc mcli", verbs: "host add", operand: 3},
	{programs: "mc mcli", verbs: "user add", operand: 3},
	{programs: "rabbitmqctl", verbs: "add_user", operand: 2},
	{programs: "rabbitmqctl", verbs: "change_password", operand: 2},
	{programs: "rabbitmqctl", verbs: "authenticate_user", operand: 2},
	{programs: "vault bao", verbs: "unseal", operand: 1},
	{programs: "grafana grafana-cli", verbs: "reset-admin-password", operand: 1},
	{programs: "SUSEConnect suseconnect registercloudguest transactional-update", flags: "-r"},
	{programs: "pro ua", verbs: "attach", operand: 1},
	{programs: "canonical-livepatch", verbs: "enable", operand: 1},
	{programs: "net", verbs: "user", operand: 2},
	{programs: "ngrok", verbs: "add-authtoken", operand: 1},
	{programs: "cloudflared", verbs: "service install", operand: 1},
	{programs: "rclone", verbs: "obscure", operand: 1},
	{programs: "etcdctl", verbs: "user add", logins: "add"},
	{programs: "iscsiadm", verbs: "node.session.auth.password", flags: "-v --value"},
	{programs: "kubectl oc", verbs: "create secret", logins: "--from-literal"},
}
