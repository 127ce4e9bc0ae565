package seal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"chock/internal/base/fsutil"
	"chock/internal/sessionlog"
)

// A static binary cannot load a PKCS#11 module, so OpenSSH's programs drive the card, and OpenSC's where they cannot.

// Card is a token that is present.
type Card struct {
	module string
	Key    ssh.PublicKey
}

var openSC = []string{
	"/usr/lib/*/opensc-pkcs11.so", "/usr/lib*/opensc-pkcs11.so", "/usr/lib*/pkcs11/opensc-pkcs11.so",
	"/usr/local/lib/opensc-pkcs11.so",
}

// openSSH is a program that can ask nobody for a PIN, so that only the one typed here is ever tried.
func openSSH(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never", "SSH_ASKPASS=/bin/false")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

// FindCard returns the card behind a PKCS#11 module, which is OpenSC's by default. The error explains why no card was
// found.
func FindCard(ctx context.Context, module string) (*Card, error) {
	for _, pattern := range openSC {
		if found, _ := filepath.Glob(pattern); module == "" && len(found) > 0 {
			module = found[0]
		}
	}
	if module == "" {
		return nil, errors.New("OpenSC is not installed, and config.zon names no .seal.pkcs11")
	}
	module, err := filepath.EvalSymlinks(module) // ssh-agent goes by the real path
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, err := openSSH(ctx, "ssh-keygen", "-D", module).Output()
	key, _, _, _, parseErr := ssh.ParseAuthorizedKey(out)
	if parseErr != nil {
		return nil, fmt.Errorf("ssh-keygen finds no key through %s (%w)", module, cmp.Or(err, parseErr))
	}
	return &Card{module, key}, nil
}

// touchTimeout bounds a signature, for which a card may wait to be touched.
const touchTimeout = 2 * time.Minute

// errAgentCannotSign means that the card took the PIN, and then did not sign.
var errAgentCannotSign = errors.New("the card took the PIN, but did not sign for ssh-agent")

// Sign seals the log up to head with the card's first key. It tries a wrong PIN only once.
func (c *Card) Sign(ctx context.Context, logPath string, head sessionlog.Event, pin string) (string, error) {
	fingerprint, err := c.signThroughAgent(ctx, logPath, head, pin)
	if !errors.Is(err, errAgentCannotSign) || ctx.Err() != nil {
		return fingerprint, err
	}
	// A key in PIV's signature slot wants the PIN again with each signature, which ssh-agent never gives.
	ctx, cancel := context.WithTimeout(ctx, touchTimeout)
	defer cancel()
	signer, err := c.toolSigner(ctx, pin)
	if err != nil {
		return "", fmt.Errorf("%w, and %w", errAgentCannotSign, err)
	}
	return signWith(signer, logPath, head)
}

func (c *Card) signThroughAgent(
	ctx context.Context, logPath string, head sessionlog.Event, pin string,
) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, touchTimeout)
	defer cancel()
	dir, err := os.MkdirTemp("", "chock-card-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "agent")
	own := openSSH(ctx, "ssh-agent", "-D", "-a", socket, "-P", c.module)
	own.SysProcAttr.Pdeathsig = syscall.SIGKILL // an unlocked card must not outlive this process
	if err := own.Start(); err != nil {
		return "", err
	}
	defer own.Wait() //nolint:errcheck // it is killed
	defer cancel()
	var conn net.Conn
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if conn, err = net.Dial("unix", socket); err == nil {
			break
		} else if time.Now().After(deadline) {
			return "", fmt.Errorf("ssh-agent did not start: %w", err)
		}
	}
	defer conn.Close()
	if err := c.unlock(conn, pin); err != nil {
		return "", err
	}
	signers, err := agent.NewClient(conn).Signers()
	i := slices.IndexFunc(signers,
		func(s ssh.Signer) bool { return bytes.Equal(s.PublicKey().Marshal(), c.Key.Marshal()) })
	if i < 0 {
		return "", cmp.Or(err, errors.New("the card no longer has its key"))
	}
	sig, err := signHead(signers[i], head)
	if err != nil {
		return "", errAgentCannotSign // the agent's protocol carries no reason
	}
	return store(sig, logPath, head)
}

// unlock sends the agent protocol's ADD_SMARTCARD_KEY, which the client library lacks.
// So the PIN is in no argument or variable.
func (c *Card) unlock(conn net.Conn, pin string) error {
	const success = 6
	request := ssh.Marshal(struct {
		Module string `sshtype:"20"`
		PIN    string
	}{c.module, pin})
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return err
	}
	var reply [5]byte
	if _, err := io.ReadFull(conn, reply[:]); err != nil || reply[4] != success {
		return cmp.Or(err, errors.New("the card did not take the PIN, or was removed"))
	}
	return nil
}

// Remember adds the card's key to a file of allowed signers.
func (c *Card) Remember(path string) error {
	line := append([]byte("your-card "), ssh.MarshalAuthorizedKey(c.Key)...)
	known, err := os.ReadFile(path)
	if bytes.Contains(known, line) || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fsutil.WritePrivate(path, string(known)+string(line))
}
