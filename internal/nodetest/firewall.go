package nodetest

import "strings"

// Rules is the file that holds the stand-in firewall's filter table, as iptables-save prints it.
const Rules = standInDir + "/rules"

// SetIPTables loads a filter table, and installs an iptables that inserts, checks and deletes its rules.
func (n *Node) SetIPTables(inputPolicy string, lines ...string) {
	n.Write("/proc/net/ip_tables_names", "nat\nfilter\n")
	n.Write(Rules, "*filter\n:INPUT "+inputPolicy+" [0:0]\n:FORWARD DROP [0:0]\n:OUTPUT ACCEPT [0:0]\n"+
		strings.Join(lines, "\n")+"\nCOMMIT\n")
	n.script("iptables-legacy-save", `cat "$root`+Rules+`"`)
	n.Command("iptables-legacy", `verb=$2; shift 2; rules="$root`+Rules+`"
case $verb in
-C) grep -qxF -e "-A $*" "$rules" ;;
-I) sed -i "/^:OUTPUT/a -A $*" "$rules" ;;
-D) sed -i "\|^-A $*\$|d" "$rules" ;;
esac`)
}

// SetNFTables loads one table, given as the objects that nft --json lists.
func (n *Node) SetNFTables(objects ...string) {
	n.Mkdir("/sys/module/nf_tables")
	n.Write(standInDir+"/nft", `{"nftables":[{"metainfo":{"json_schema_version":1}},`+strings.Join(objects, ",")+"]}")
	n.script("nft", `cat "$root`+standInDir+`/nft"`)
}
