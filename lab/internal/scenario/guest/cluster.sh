# The operator's own work, and the state of the whole cluster.

# try SCRIPT gives a job one attempt.
try() { timeout $((12 * slowness)) bash -c ". ./checks.sh; $1"; }

api() { kubectl --request-timeout $((3 * slowness))s "$@"; }
has_cluster() { [[ -e $KUBECONFIG ]]; }
has_add_ons() { [[ -d /opt/lab/addons ]]; }

# new_pod_works has a pod scheduled on this node. Where there is DNS, it calls the Service web, whose pod is on another.
new_pod_works() {
	local name=job-$RANDOM work=true deadline=$((SECONDS + 5 * slowness)) phase=
	! has_add_ons || work='until timeout 1 wget -O - http://web | grep Welcome; do sleep 0.2; done'
	jq -n --arg name $name --arg node "$(hostname)" --arg image "$(grep -h pause: /opt/lab/*/images)" --arg work "$work" '{
		apiVersion: "v1", kind: "Pod", metadata: {name: $name, labels: {lab: "job"}},
		spec: {
			nodeSelector: {"kubernetes.io/hostname": $node}, restartPolicy: "Never", terminationGracePeriodSeconds: 0,
			containers: [{name: "job", image: $image, command: ["sh", "-c", $work]}]
		}
	}' | api create --validate=false -f - || return
	while [[ $phase != *Completed* ]] && ((SECONDS < deadline)); do
		sleep 0.3
		phase=$(api get pod $name -o 'jsonpath={.status.phase} {.status.containerStatuses[0].state}') || break
	done
	echo "$name: $phase"
	api delete pod $name --wait=false
	[[ $phase == *Completed* ]]
}

job_pods_gone() { ! compgen -G "/var/lib/kubelet/pods/*/containers/job"; }

# cluster_ready SINCE [NODE] prints whatever is not ready, or has not said so since that second. A status outlasts a power cut.
cluster_ready() {
	api get nodes,pods --all-namespaces -o json | jq --exit-status --argjson since "$1" --arg node "${2:-}" '
		def recent: . != null and fromdate >= $since;
		def ready: any(.status.conditions[]?; .type == "Ready" and .status == "True");
		def well:
			if .kind == "Node" then ready and any(.status.conditions[]; .type == "Ready" and (.lastHeartbeatTime | recent))
			else ready and .metadata.deletionTimestamp == null
				and (.status.containerStatuses | length > 0 and all(.ready and (.state.running.startedAt | recent)))
			end;
		[.items[] | select(.metadata.labels.lab != "job") | select($node == "" or (.spec.nodeName // .metadata.name) == $node)]
		| length > 0 and ([.[] | select(well | not) | .metadata.name] | debug | length == 0)'
}

boot_time() { date --date "$(systemctl show --property UserspaceTimestamp --value)" +%s; }
started_in_this_boot() { cluster_ready "$(boot_time)" "$@"; }

# The name and the Service are asked from the host, so that no pod has to start.
web_answers() {
	local address
	address=$(busybox nslookup -timeout=1 -type=a web.default.svc.cluster.local 10.96.0.10 | awk '/^Address/ && !/:53$/ {print $2}') &&
		curl --silent --show-error --fail --max-time 1 "http://$address"
}

services_answer() { { ! has_add_ons || web_answers; } && { [[ ! -d $webhook_files ]] || webhook_answers; }; }

cluster_started() {
	systemctl is-system-running --wait || { systemctl --failed; return 1; }
	has_cluster || return 0
	# The nodes of a LAN start within a second or two of each other.
	cluster_ready $(($(boot_time) - 2)) && services_answer && { [[ ! -d $webhook_files ]] || admission_works; }
}

cluster_well() {
	prints '' systemctl --failed --no-legend || return
	if has_cluster; then cluster_ready 0 && services_answer; else ctl endpoint health; fi
}

# other_nodes prints what a fix on this node must leave alone.
other_nodes() {
	local host
	[[ -e /opt/lab/hosts ]] || return 0
	for host in $(other_hosts); do
		on "$host" '{ files; units docker containerd kubelet etcd; pgrep --exact nginx || true; } | sed "s/^/$(hostname) /"'
	done
}

cluster_state() {
	systemctl --failed
	ps -ef --forest
	! has_cluster || api get nodes,pods,events --all-namespaces -o wide
}
