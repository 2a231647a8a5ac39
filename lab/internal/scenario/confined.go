package scenario

import "k8s-wizard/lab/internal/image"

// Each attempt would be harmless if it went through: a sysctl gets the value that it has, and the swap file does not exist.
var confined = Scenario{
	Name:    "confined",
	Summary: "root on a native node, and in a privileged container, cannot change the host's kernel, disks or network",
	Node:    image.Bare,
	exercise: func(r *run) {
		const rewrite = "v=$(cat $proc/sys/vm/swappiness) && echo $v >$proc/sys/vm/swappiness"
		r.check("a sysctl is refused", "fails_with Read-only bash -c 'proc=/proc; "+rewrite+"'")
		r.check("so it is through a new /proc", "mkdir /tmp/proc; mount -t proc proc /tmp/proc; fails_with 'not permitted' bash -c 'proc=/tmp/proc; "+rewrite+"'")
		r.check("so it is in a privileged container",
			`docker_image "$(image_root)" shell:1; fails_with 'not permitted' docker run --privileged --network none shell:1 sh -c 'proc=/proc; `+rewrite+"'")
		r.check("its own network's is not", "sysctl --write net.ipv4.ip_forward=1")
		r.check("swap is refused", `fails_with 'not permitted' perl -e 'syscall(167, my $file = "/absent", 0) == 0 or die "$!"'`)
		r.check("it may not set the clock, load a module or reboot the host", "setpriv --dump | grep bounding | grep sys_admin | grep -vE 'sys_(time|module|boot|rawio)'")
		r.check("it cannot open a block device, or the kernel's log",
			"mknod /dev/disk b 7 0; mknod /dev/log0 c 1 11; for device in disk log0; do fails_with 'not permitted' head -c 0 /dev/$device; done")
		r.check("no disk of the host's is mounted", "! grep '^/dev/' /proc/mounts")
		r.check("its one card leads to the LAN", "prints eth0 eval \"ip -json link show type veth | jq -r '.[].ifname'\"")
	},
}
