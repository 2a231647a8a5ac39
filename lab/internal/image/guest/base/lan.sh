# The second network card of a virtual machine.
. /opt/lab/base/lib.sh

# join_lan NUMBER NAME gives the card the address 10.0.3.NUMBER, and the host a name for it.
join_lan() {
	printf '[Match]\nMACAddress=52:54:00:00:03:%02x\n\n[Network]\nAddress=10.0.3.%s/24\n' "$1" "$1" >/etc/systemd/network/05-lan.network
	networkctl reload
	# The card was not there when this machine booted.
	echo 1 >/sys/bus/pci/rescan
	await 60 has_address "10.0.3.$1"
	name_host "$2" "10.0.3.$1"
}

has_address() { ip -brief address | grep -F "$1/"; }
