package probes

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s-wizard/internal/conf"
	"k8s-wizard/internal/facts"
)

const (
	defaultEtcdDir   = "/var/lib/etcd"
	defaultEtcdQuota = 2 << 30
	forceNewCluster  = "force-new-cluster"
)

// isOn reads a switch that may be dangerous, so anything but a clear no counts as yes.
func isOn(value string) bool {
	on, err := strconv.ParseBool(value)
	return on || value != "" && err != nil
}

// withEtcdVariable turns the one variable that matters into its flag, since facts keep no environment.
func withEtcdVariable(args []string, name, value string) []string {
	if name == "ETCD_FORCE_NEW_CLUSTER" && isOn(value) {
		return append(args, "--"+forceNewCluster)
	}
	return args
}

// etcdOptions are what etcd is started with. It reads a file instead of the rest, if it is given one.
type etcdOptions struct {
	flags     []conf.Word
	variables variables
	file      conf.File
	// mounts maps a container's paths to the host's.
	mounts map[string]string
}

// setting has no Path where no file sets the option.
func (o etcdOptions) setting(option string) facts.Setting {
	if o.file.Path != "" {
		key := []string{option}
		if name, ofPeers := strings.CutPrefix(option, "peer-"); ofPeers {
			key = []string{"peer-transport-security", name}
		} else if strings.HasSuffix(option, "-file") {
			key = []string{"client-transport-security", option}
		}
		value, _, _ := conf.Lookup(conf.YAML, o.file.Content, key...)
		return facts.Setting{Value: value.Text, Path: o.file.Path, Line: value.Line, Format: conf.YAML, Key: key}
	}
	// etcd takes a flag with one dash or two, and the last one counts.
	flag, args := "--"+option, texts(o.flags)
	_, long, _ := conf.Flag(args, flag)
	if _, short, _ := conf.Flag(args, flag[1:]); short > long {
		flag = flag[1:]
	}
	if setting, given := flagSetting(o.flags, flag); given {
		return setting
	}
	name := "ETCD_" + strings.ToUpper(strings.ReplaceAll(option, "-", "_"))
	variable := o.variables[name]
	return facts.Setting{
		Value: variable.Value, Path: variable.Path, Format: cmp.Or(variable.Format, conf.Env), Key: []string{name},
	}
}

func (o etcdOptions) value(option string) string { return o.setting(option).Value }

// onHost takes a path under no mount for the host's own, as it is for an etcd outside a container.
func (o etcdOptions) onHost(option string) string {
	file := o.value(option)
	if file == "" {
		return ""
	}
	return cmp.Or(hostPath(file, o.mounts), path.Clean(file))
}

// endpoint takes the first of those URLs, with the files whose options begin with prefix.
func (o etcdOptions) endpoint(urls, prefix string) facts.EtcdEndpoint {
	first, _, _ := strings.Cut(urls, ",")
	endpoint := facts.EtcdEndpoint{
		URL: strings.NewReplacer("//0.0.0.0:", "//127.0.0.1:", "//[::]:", "//[::1]:").Replace(first),
	}
	if strings.HasPrefix(first, "https:") {
		endpoint.CAFile = o.onHost(prefix + "trusted-ca-file")
		endpoint.CertFile = o.onHost(prefix + "cert-file")
		endpoint.KeyFile = o.onHost(prefix + "key-file")
	}
	return endpoint
}

func (o etcdOptions) layout() *facts.Etcd {
	listening := cmp.Or(o.value("listen-client-urls"), "https://127.0.0.1:2379")
	quota, _ := strconv.ParseInt(o.value("quota-backend-bytes"), 10, 64)
	etcd := &facts.Etcd{
		Name: o.value("name"), DataDir: cmp.Or(o.onHost("data-dir"), defaultEtcdDir),
		Quota:  cmp.Or(quota, defaultEtcdQuota),
		Health: o.endpoint(cmp.Or(o.value("listen-metrics-urls"), listening), ""), Client: o.endpoint(listening, ""),
		Peer:           o.endpoint(o.value("initial-advertise-peer-urls"), "peer-"),
		InitialCluster: o.setting("initial-cluster"), InitialState: o.setting("initial-cluster-state"),
	}
	for entry := range strings.SplitSeq(etcd.InitialCluster.Value, ",") {
		if name, url, paired := strings.Cut(strings.TrimSpace(entry), "="); paired {
			etcd.Initial = append(etcd.Initial, facts.Member{Name: name, PeerURL: url})
		}
	}
	etcd.InitialCluster.Value = ""
	etcd.Binds = outwardURL(o.value("listen-peer-urls"))
	if etcd.InitialState.Path == "" && etcd.InitialCluster.Path != "" { // it would go beside the other
		beside := etcd.InitialCluster
		suffix := "_STATE"
		if beside.Format == conf.Flags {
			suffix = "-state"
		}
		etcd.InitialState = facts.Setting{
			Path: beside.Path, Format: beside.Format, Key: []string{beside.Key[0] + suffix},
		}
	}
	if isOn(o.value(forceNewCluster)) {
		etcd.ResetSetting = forceNewCluster
	}
	if o.value("wal-dir") != "" {
		// Its data directory would look empty, and a copy of it would be of no use.
		etcd.Problem = &facts.Problem{Reason: facts.Unsupported, Subject: "etcd --wal-dir"}
	}
	if dir := o.value("data-dir"); len(o.flags) > 0 && !path.IsAbs(dir) {
		// etcd then works beneath the directory that it was started in, by default in NAME.etcd.
		etcd.Problem = &facts.Problem{Reason: facts.Unsupported, Subject: "etcd --data-dir=" + dir}
	}
	return etcd
}

// outwardURL is the first of a list that other hosts could reach, or else its first.
func outwardURL(list string) string {
	urls := strings.Split(list, ",")
	return urls[max(slices.IndexFunc(urls, func(one string) bool { return !isLoopbackURL(one) }), 0)]
}

func isLoopbackURL(address string) bool {
	target, err := url.Parse(address)
	return err == nil && (target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback())
}

// etcdLayout reads the configuration file that the options may name.
func (run *Run) etcdLayout(o etcdOptions) *facts.Etcd {
	var err error
	if o.file.Path = o.onHost("config-file"); o.file.Path != "" {
		if o.file.Content, err = run.Host.ReadFile(o.file.Path); err == nil {
			_, _, err = conf.Lookup(conf.YAML, o.file.Content, "name")
		}
	}
	etcd := o.layout()
	etcd.Installed = run.writtenAt(etcd.Client.CAFile)
	if err != nil {
		etcd.Problem = facts.ProblemOf(o.file.Path, err)
	}
	return etcd
}

// ownerNamed reads a user, or a user and group, by name or number.
func (run *Run) ownerNamed(user, group string) facts.Owner {
	find := func(file, name string) []string {
		content, _ := run.Host.ReadFile(file) // then only numbers are understood
		for line := range strings.Lines(string(content)) {
			if fields := strings.Split(line, ":"); len(fields) > 3 && (fields[0] == name || fields[2] == name) {
				return fields[2:4]
			}
		}
		return []string{name, "0"}
	}
	if user == "" {
		return facts.Owner{}
	}
	ids := find("/etc/passwd", user)
	if group != "" {
		ids[1] = find("/etc/group", group)[0]
	}
	uid, _ := strconv.Atoi(ids[0])
	gid, _ := strconv.Atoi(ids[1])
	return facts.Owner{UID: uid, GID: gid}
}

// namesThisHost reports whether any of those URLs leads here.
func namesThisHost(n *facts.Node, urls string) bool {
	return slices.ContainsFunc(strings.Split(urls, ","), func(one string) bool {
		target, err := url.Parse(one)
		return err == nil && n.IsSelf(target.Hostname())
	})
}
