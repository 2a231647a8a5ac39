# Shared by every script that the lab runs in the guest.
set -euo pipefail
export PATH=$PATH:/opt/lab/bin
export KUBECONFIG=/opt/lab/admin.conf
node_ip=$(</opt/lab/address)

# await SECONDS COMMAND... repeats a command until it succeeds, and shows its last output if it never does.
await() {
	local deadline=$((SECONDS + $1)) output
	shift
	until output=$("$@" 2>&1); do
		if ((SECONDS > deadline)); then
			printf 'timed out waiting for: %s\n%s\n' "$*" "$output" >&2
			return 1
		fi
		sleep 0.5
	done
}

# name_host NAME [ADDRESS] gives a copy of a machine an identity of its own.
name_host() {
	node_ip=${2:-$node_ip}
	echo "$node_ip" >/opt/lab/address
	echo "nameserver $node_ip" >/etc/resolv.conf
	echo "$1" >/etc/hostname
	hostname "$1"
	printf '%s\t%s\n' "$node_ip" "$1" >>/etc/hosts
}

# Applies what every Kubernetes installer does to a host.
prepare_for_kubernetes() {
	printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/kubernetes.conf
	printf 'net.bridge.bridge-nf-call-iptables = 1\nnet.ipv4.ip_forward = 1\n' >/etc/sysctl.d/90-kubernetes.conf
	# A native node cannot load a module, and its host has these already.
	[[ -d /proc/sys/net/bridge ]] || modprobe --all overlay br_netfilter
	sysctl --quiet --load /etc/sysctl.d/90-kubernetes.conf
	mkdir -p /opt/cni/bin /etc/cni/net.d
	cp /usr/lib/cni/{bridge,host-local,loopback} /opt/cni/bin
}

# add_bridge_network NUMBER gives pods the range 10.42.NUMBER.0/24, which reaches no other node.
add_bridge_network() {
	sed "s|10\.42\.0\.|10.42.$1.|" /opt/lab/base/bridge.conflist >/etc/cni/net.d/10-bridge.conflist
}

remove_docker() {
	systemctl disable --now docker.socket docker.service
	rm -rf /lib/systemd/system/docker.{socket,service} /etc/init.d/docker /usr/bin/docker /usr/sbin/dockerd \
		/{etc,run}/docker /run/docker.sock /var/lib/docker/*
	systemctl daemon-reload
	ip link delete docker0
}

node_ready() {
	[[ $(kubectl get node "$(hostname)" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}') == True ]]
}

# image_root prints a new directory that holds a shell and the few files that programs expect.
image_root() {
	local root
	root=$(mktemp -d)
	chmod 755 "$root"
	mkdir -p "$root"/{bin,etc,run,tmp,usr/bin,usr/local/bin,var/lib}
	ln -s ../run "$root/var/run"
	cp /bin/busybox "$root/bin"
	chroot "$root" /bin/busybox --install -s /bin
	cp /etc/{passwd,group,os-release} "$root/etc"
	echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
	echo "$root"
}

# add_program ROOT SOURCE TARGET copies a program into an image, with its shared libraries.
add_program() {
	local library
	install -D "$2" "$1$3"
	# Some programs need no library but do need the loader, which ldd then leaves out.
	for library in /lib64/ld-linux-x86-64.so.2 $(ldd "$2" 2>/dev/null | grep -o '/[^ ]*'); do
		[[ -e $1$library ]] || install -D "$library" "$1$library"
	done
}

add_nginx() {
	add_program "$1" /opt/lab/bin/nginx /usr/lib/nginx/nginx
	cp /opt/lab/modules/ngx_stream_module.so "$1/usr/lib/nginx"
	install -D /opt/lab/base/nginx "$1/usr/sbin/nginx"
	install -D -m 644 /opt/lab/base/nginx.conf "$1/etc/nginx/nginx.conf"
	mkdir -p "$1"/var/{lib,log}/nginx
}

# image_archive ROOT NAME [COMMAND] prints ROOT in the format of "docker save".
image_archive() {
	local dir layer
	dir=$(mktemp -d)
	tar -C "$1" -cf "$dir/layer.tar" .
	layer=$(openssl dgst -sha256 -r "$dir/layer.tar")
	jq -n --arg layer "sha256:${layer%% *}" --arg command "${3:-/bin/sh}" --arg now "$(date -u +%FT%TZ)" '{
		architecture: "amd64", os: "linux", created: $now,
		config: {Cmd: [$command], Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]},
		rootfs: {type: "layers", diff_ids: [$layer]}
	}' >"$dir/config.json"
	jq -n --arg name "$2" '[{Config: "config.json", RepoTags: [$name], Layers: ["layer.tar"]}]' >"$dir/manifest.json"
	tar -C "$dir" -c manifest.json config.json layer.tar
	rm -r "$dir"
}

# docker_image and containerd_image take the arguments of image_archive and remove ROOT.
docker_image() {
	image_archive "$@" | docker load --quiet
	rm -r "$1"
}

containerd_image() {
	image_archive "$@" | ctr --namespace k8s.io images import -
	rm -r "$1"
}

pause_root() {
	local root
	root=$(image_root)
	install /opt/lab/base/pause "$root/pause"
	echo "$root"
}

# certificate_authority PATH NAME writes PATH.pem and PATH-key.pem.
certificate_authority() {
	openssl ecparam -name prime256v1 -genkey -noout -out "$1-key.pem"
	openssl req -x509 -new -days 3650 -key "$1-key.pem" -subj "/CN=$2" -out "$1.pem"
}

# certificate AUTHORITY PATH SUBJECT [ALTERNATIVE_NAMES] does the same for a server or client.
certificate() {
	openssl ecparam -name prime256v1 -genkey -noout -out "$2-key.pem"
	openssl req -x509 -new -days 3650 -CA "$1.pem" -CAkey "$1-key.pem" -key "$2-key.pem" -subj "$3" -out "$2.pem" \
		-addext basicConstraints=critical,CA:false -addext extendedKeyUsage=serverAuth,clientAuth \
		${4:+-addext "subjectAltName=$4"}
}

# kubeconfig SERVER AUTHORITY CLIENT prints a kubeconfig that refers to those files.
kubeconfig() {
	cat <<-END
		apiVersion: v1
		kind: Config
		clusters:
		- name: local
		  cluster:
		    server: "$1"
		    certificate-authority: $2.pem
		contexts:
		- name: local
		  context:
		    cluster: local
		    user: ${3##*/}-local
		current-context: local
		users:
		- name: ${3##*/}-local
		  user:
		    client-certificate: $3.pem
		    client-key: $3-key.pem
	END
}
