package vm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const (
	bootTimeout      = 5 * time.Minute
	handshakeTimeout = 15 * time.Second
)

// Result is how a guest command ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a shell command as root, without a terminal. Only a broken connection is an error.
func (m *Machine) Run(ctx context.Context, command string, stdin io.Reader) (Result, error) {
	// Closing the connection frees a call that is stuck on a frozen guest.
	client := m.client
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
		return result, fmt.Errorf("%w\n%s", errors.Join(ctx.Err(), err), m.console())
	}
	return result, nil
}

// Output runs a shell command that must succeed and returns its standard output.
func (m *Machine) Output(ctx context.Context, command string) (string, error) {
	return m.feed(ctx, command, nil)
}

func (m *Machine) feed(ctx context.Context, command string, stdin io.Reader) (string, error) {
	result, err := m.Run(ctx, command, stdin)
	if err == nil && result.Exit != 0 {
		err = fmt.Errorf("exit status %d", result.Exit)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command, err, result.Stdout, result.Stderr)
	}
	return result.Stdout, nil
}

// SSH is the command line with which OpenSSH logs in to the guest.
func (m *Machine) SSH(options ...string) []string {
	argv := []string{
		"ssh", "-F", "none", "-i", filepath.Join(m.from.System, "client"),
		"-o", "UserKnownHostsFile=" + m.knownHosts(), "-p", strconv.Itoa(m.port),
	}
	return append(append(argv, options...), "root@127.0.0.1")
}

func (m *Machine) knownHosts() string { return filepath.Join(m.dir, "known_hosts") }

func (m *Machine) connect(ctx context.Context) error {
	client, err := readKey(filepath.Join(m.from.System, "client"))
	if err != nil {
		return err
	}
	server, err := readKey(filepath.Join(m.from.System, "server"))
	if err != nil {
		return err
	}
	addr := net.JoinHostPort("127.0.0.1", strconv.Itoa(m.port))
	if err := os.WriteFile(m.knownHosts(), []byte(knownhosts.Line([]string{addr}, server.PublicKey())+"\n"), 0o600); err != nil {
		return err
	}
	config := &ssh.ClientConfig{
		User:            "root",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(client)},
		HostKeyCallback: ssh.FixedHostKey(server.PublicKey()),
	}
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	for {
		connection, err := dial(addr, config)
		if err == nil {
			m.client = connection
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("ssh: %w", errors.Join(ctx.Err(), err))
		case <-time.After(500 * time.Millisecond):
		}
	}
}

// dial bounds the handshake because QEMU accepts the connection before the guest listens.
func dial(addr string, config *ssh.ClientConfig) (*ssh.Client, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	defer time.AfterFunc(handshakeTimeout, func() { _ = conn.Close() }).Stop()
	secure, channels, requests, err := ssh.NewClientConn(conn, addr, config)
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

// Quote joins words into a shell command line, quoting those that need it.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuoting) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

func needsQuoting(r rune) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	return !strings.ContainsRune(plain, r)
}
