package guest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// HandshakeTimeout bounds one attempt to log in: QEMU accepts a connection before its guest listens.
const HandshakeTimeout = 15 * time.Second

// Login is root's ssh connection to a node.
type Login struct {
	// Keys is the directory of the key pairs "client" and "server".
	Keys string
	// KnownHosts is a file that Connect writes for OpenSSH.
	KnownHosts string
	Address    string
	// Dial and Via lead to Address, for this process and for a program that it starts.
	Dial func(network, address string) (net.Conn, error)
	Via  []string

	client *ssh.Client
}

// Result is how a guest command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a shell command as root, without a terminal. Only a broken connection is an error.
func (l *Login) Run(ctx context.Context, command string, stdin io.Reader) (Result, error) {
	// Closing the connection frees a call that is stuck on a frozen guest.
	client := l.client
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	session, err := client.NewSession()
	if err != nil {
		return Result{}, errors.Join(ctx.Err(), err)
	}
	defer session.Close()
	var stdout, stderr bytes.Buffer
	session.Stdin, session.Stdout, session.Stderr = stdin, &stdout, &stderr
	err = session.Run(command)
	result := Result{Stdout: stdout.String(), Stderr: stderr.String()}
	if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		result.Exit = exit.ExitStatus()
	} else if err != nil {
		return result, errors.Join(ctx.Err(), err)
	}
	return result, nil
}

// Output runs a shell command that must succeed and returns its standard output.
func (l *Login) Output(ctx context.Context, command string) (string, error) {
	return l.feed(ctx, command, nil)
}

func (l *Login) feed(ctx context.Context, command string, stdin io.Reader) (string, error) {
	result, err := l.Run(ctx, command, stdin)
	if err == nil && result.Exit != 0 {
		err = fmt.Errorf("exit status %d", result.Exit)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command, err, result.Stdout, result.Stderr)
	}
	return result.Stdout, nil
}

// SSH is the command line with which OpenSSH logs in to the node.
func (l *Login) SSH(options ...string) []string {
	host, port, _ := net.SplitHostPort(l.Address) // Connect has dialled it
	ssh := []string{"ssh", "-F", "none", "-i", filepath.Join(l.Keys, "client"), "-o", "UserKnownHostsFile=" + l.KnownHosts, "-p", port}
	return slices.Concat(l.Via, ssh, options, []string{"root@" + host})
}

// Connect logs in, in place of any earlier connection, and keeps trying until ctx ends.
func (l *Login) Connect(ctx context.Context) error {
	l.Disconnect()
	client, err := readKey(filepath.Join(l.Keys, "client"))
	if err != nil {
		return err
	}
	server, err := readKey(filepath.Join(l.Keys, "server"))
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.KnownHosts, []byte(knownhosts.Line([]string{l.Address}, server.PublicKey())+"\n"), 0o600); err != nil {
		return err
	}
	config := &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(client)},
		HostKeyCallback: ssh.FixedHostKey(server.PublicKey()),
	}
	for {
		connection, err := l.handshake(config)
		if err == nil {
			l.client = connection
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("ssh: %w", errors.Join(context.Cause(ctx), err))
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Disconnect closes the connection, if there is one.
func (l *Login) Disconnect() {
	if l.client != nil {
		_ = l.client.Close() // the guest may have closed it first
	}
}

func (l *Login) handshake(config *ssh.ClientConfig) (*ssh.Client, error) {
	conn, err := l.Dial("tcp", l.Address)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(HandshakeTimeout, func() { _ = conn.Close() }).Stop()
	secure, channels, requests, err := ssh.NewClientConn(conn, l.Address, config)
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secure, channels, requests), nil
}

func readKey(path string) (ssh.Signer, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ssh.ParsePrivateKey(pem)
}
