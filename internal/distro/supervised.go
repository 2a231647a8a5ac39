package distro

import (
	"net"
	"path"
	"strconv"
	"strings"

	"k8s-wizard/internal/diagnosis"
	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/msg"
)

// Supervisor is the one service of RKE2 or k3s. It starts the runtime and the kubelet, joins its
// cluster with a token, issues the node's certificates at each start, and manages etcd's members.
type Supervisor struct {
	// Program names its binary, its directories and its packages.
	Program string
	// Installer is its way to join.
	Installer facts.Installer
	// Port is where servers take joins by default. OwnPort is set when that is not the API's.
	Port    int
	OwnPort bool
	// Ctr runs the ctr of its containerd.
	Ctr []string

	serverPorts []int
}

// File is one in its configuration directory.
func (s *Supervisor) File(name string) string { return path.Join("/etc/rancher", s.Program, name) }

// URL is where other servers join one on that host.
func (s *Supervisor) URL(host string) string {
	port := s.Port
	if s.serverPorts != nil {
		port = s.serverPorts[len(s.serverPorts)-1] // supervisor-port, where that is set apart
	}
	return "https://" + net.JoinHostPort(host, strconv.Itoa(port))
}

// ImageArchives lists the air-gap archives of this program that lie on the host.
func (s *Supervisor) ImageArchives(env diagnosis.Env) []string {
	return diagnosis.Optional(env, facts.AirGapArchives, facts.Distribution(s.Program))
}

// supervised is what RKE2 and k3s have in common.
type supervised struct {
	node       facts.Node
	supervisor Supervisor
}

func (s supervised) Supervisor() *Supervisor                { return &s.supervisor }
func (supervised) RunsInContainers() bool                   { return false }
func (supervised) KeepsManifests() bool                     { return false }
func (supervised) ControlPlaneService(string) facts.Service { return facts.Service{} }

func (s supervised) listener(ports ...int) Listener {
	service := s.node.Layout.Kubelet
	return Listener{
		Name: service.Unit, Ports: ports, Service: service, Programs: []string{"kube-apiserver", "hyperkube"},
	}
}

func (s supervised) RestartKubeletCommand() []string {
	return []string{"systemctl", "restart", "--no-block", s.node.Layout.Kubelet.Unit}
}

func (supervised) KubeletFlag(source facts.Source, flag string) (facts.Setting, error) {
	return facts.SupervisorKey.Ask(source, strings.TrimPrefix(flag, "--"))
}

func (s supervised) ChangeCgroupDriver() []diagnosis.Instruction { return driverInInstaller(s.node) }

func (supervised) KeepCgroupDriver(_ facts.Setting, driver string) msg.Message {
	return msg.New("lasting.installer", "driver", driver)
}

func (supervised) Overwrites(file string) msg.Message {
	if path.Base(file) == "50-rancher.yaml" {
		return msg.New("lasting.rancher-plan")
	}
	return msg.Message{}
}

func (supervised) ChangeKubeletArgs() []diagnosis.Instruction           { return nil }
func (supervised) ChangeNodeIP() msg.Message                            { return msg.Message{} }
func (supervised) RestoreKubeletFiles([]string) []diagnosis.Instruction { return nil }
func (supervised) ConfiguresKubeletAtJoin() bool                        { return false }
func (supervised) MinimumReclaim() string                               { return "10%" }

func (supervised) Renewal() Renewal { return RenewByRestart }

func (s supervised) Renew(due []facts.CertificateFile, served bool) (steps []diagnosis.Instruction) {
	for _, f := range due {
		if f.Use == facts.SelfIssued {
			text := msg.New("guide.renew-self-issued", "path", f.Path,
				"key", f.Key, "name", path.Base(path.Dir(f.Path)))
			steps = append(steps, diagnosis.Advise(text))
		}
	}
	steps = append(steps, diagnosis.Advise(msg.New("guide.renew-restart"), s.RestartKubeletCommand()...))
	if served {
		steps = append(steps, diagnosis.Advise(msg.New("guide.renew-serving-secret", "program", s.supervisor.Program)))
	}
	return steps
}

func (s supervised) Reissue(facts.CertificateFile) []diagnosis.Instruction {
	return step(msg.New("guide.cert-supervisor"), s.RestartKubeletCommand()...)
}

func (s supervised) AddServerName(name string) msg.Message {
	return msg.New("guide.san-supervisor", "name", name, "program", s.supervisor.Program)
}

func (s supervised) RejoinAdvice(etcd *facts.Etcd, host, thisHost string) msg.Message {
	return msg.New("then.join-server",
		"host", host, "path", etcd.DataDir, "server", s.supervisor.URL(thisHost),
		"token", path.Join(path.Dir(etcd.CertDir), "token"),
		"config", s.supervisor.File("config.yaml"), "unit", etcd.Service.Unit)
}

func (supervised) InstallerKeys() []string       { return nil }
func (supervised) RestoreContainers() []string   { return nil }
func (supervised) SnapshotEntry(string) string   { return "" }
func (supervised) RestoresFromSnapshotDir() bool { return false }

func (s supervised) InstalledBy(installer facts.Installer) bool {
	return installer == s.supervisor.Installer || installer == facts.SystemAgent
}

func (s supervised) MayUse(traces facts.Installation) bool { return Detected(s.node, traces) }
func (supervised) NodeNameOption() string                  { return "node-name" }

func (s supervised) InstallVersion(version string) msg.Message {
	return msg.New("guide.version-supervisor", "version", version, "program", s.supervisor.Program)
}
