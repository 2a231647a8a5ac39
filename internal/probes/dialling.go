package probes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"path"
	"strings"

	"sigs.k8s.io/yaml"

	"k8s-wizard/internal/facts"
	"k8s-wizard/internal/node"
)

func init() {
	register(facts.APIDialling, (*Run).apiDialling)
	register(facts.TunnelDial, (*Run).tunnelDial)
}

// apiRoute is how the local API server dials, with what it takes to do the same.
type apiRoute struct {
	facts.Dialling
	egress node.Egress
	// protocol is the egress selector's.
	protocol string
}

func (run *Run) apiDialling(context.Context, facts.None) (facts.Dialling, error) {
	route, err := run.apiRoute()
	return route.Dialling, err
}

func (run *Run) apiRoute() (apiRoute, error) {
	return run.shared.route.get(facts.None{}, run.readAPIRoute)
}

func (run *Run) readAPIRoute() (route apiRoute, err error) {
	n, err := facts.ThisNode.Ask(run, facts.None{})
	if err != nil || !n.Has(facts.ControlPlaneRole) {
		return route, err
	}
	root := "/"
	if n.Distribution == facts.K3s {
		route.Dialling = diallingWith(run.k3sAPIServerFlags(n))
	} else if servers := run.Host.ProcessesNamed(apiServerName); len(servers) > 0 {
		route.Dialling = diallingWith(servers[0].Args)
		// Its paths are those of its container.
		if own := fmt.Sprintf("/proc/%d/root", servers[0].PID); run.Host.Exists(own) {
			root = own
		}
	}
	if route.EgressConfig != "" {
		err = run.readEgress(&route, root)
	}
	return route, err
}

func diallingWith(args []string) facts.Dialling {
	dialling := facts.Dialling{Local: true, EgressConfig: flagValue(args, "--egress-selector-config-file")}
	for _, arg := range args {
		if name, value, given := strings.Cut(arg, "="); name == "--enable-aggregator-routing" {
			dialling.ByEndpoint = !given || isOn(value)
		}
	}
	return dialling
}

// k3sAPIServerFlags are those that decide how it dials. It has no process of its own to show them.
func (run *Run) k3sAPIServerFlags(n facts.Node) (flags []string) {
	var mode string
	var own []string
	if config, err := run.joinConfig(run.ctx); err == nil { // the check of the configuration reports a failure
		mode, own = config.value("egress-selector-mode"), config.flagsFor(apiServerName)
	}
	if mode != "disabled" {
		flags = append(flags, "--enable-aggregator-routing")
		// k3s writes this file only for a mode that uses it.
		if file := path.Join(supervisorDataDir(n), "server/etc/egress-selector-config.yaml"); run.Host.Exists(file) {
			flags = append(flags, "--egress-selector-config-file="+file)
		}
	}
	return append(flags, own...)
}

func (run *Run) readEgress(route *apiRoute, root string) error {
	content, err := run.Host.ReadFile(path.Join(root, route.EgressConfig))
	if err != nil {
		return facts.ProblemOf(route.EgressConfig, err)
	}
	var config struct {
		EgressSelections []struct {
			Name       string
			Connection struct {
				ProxyProtocol string
				Transport     struct {
					UDS struct{ UDSName string }
					TCP struct {
						URL       string
						TLSConfig struct{ CABundle, ClientCert, ClientKey string }
					}
				}
			}
		}
	}
	if err := yaml.Unmarshal(content, &config); err != nil {
		return facts.Because(facts.Malformed, route.EgressConfig, err)
	}
	under := func(file string) string {
		if file == "" {
			return ""
		}
		return path.Join(root, file)
	}
	for _, selection := range config.EgressSelections {
		if selection.Name != "cluster" || selection.Connection.ProxyProtocol == "Direct" {
			continue
		}
		socket, tcp := selection.Connection.Transport.UDS.UDSName, selection.Connection.Transport.TCP
		proxy, err := url.Parse(tcp.URL)
		if err != nil {
			return facts.Because(facts.Malformed, route.EgressConfig, err)
		}
		route.Egress, route.protocol = socket+proxy.Host, selection.Connection.ProxyProtocol
		route.egress = node.Egress{
			Socket: under(socket), URL: proxy, CA: under(tcp.TLSConfig.CABundle),
			Cert: under(tcp.TLSConfig.ClientCert), Key: under(tcp.TLSConfig.ClientKey),
		}
	}
	return nil
}

// tunnel dials as the API server does. Konnectivity's gRPC mode is not spoken.
func (run *Run) tunnel(ctx context.Context, address string) (net.Conn, error) {
	route, err := run.apiRoute()
	if err != nil {
		return nil, err
	}
	if route.protocol != "HTTPConnect" {
		return nil, &facts.Problem{Reason: facts.Unsupported, Subject: "proxyProtocol: " + route.protocol}
	}
	return run.Host.DialThrough(ctx, route.egress, address)
}

func (run *Run) tunnelDial(ctx context.Context, address string) (facts.Connection, error) {
	ctx, cancel := run.part(ctx, 0.5)
	defer cancel()
	conn, err := run.tunnel(ctx, address)
	if _, unable := errors.AsType[*facts.Problem](err); unable || errors.Is(err, fs.ErrPermission) {
		return facts.Connection{}, err
	} else if err != nil {
		return facts.Connection{NoTunnel: errors.Is(err, node.ErrNoTunnel), Error: err.Error()}, run.ctx.Err()
	}
	conn.Close()
	return facts.Connection{}, nil
}
