// Package sshd serves a home folder through OpenSSH's own server, on a free port of the loopback.
//
// Each connection gets an sshd of its own, as under inetd, behind a relay that a test can cut or silence. Started by
// root, the server belongs to a user who exists only in its own mount namespace. Otherwise it is this user's.
package sshd

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
)

// Program is where Debian and Ubuntu have the server.
const Program = "/usr/sbin/sshd"

// Host is the name under which the ssh in ClientBin knows the server.
const Host = "box"

// visitor is the user that root's servers belong to.
const visitor = 65533

// Server is a running server.
type Server struct {
	// Home is the home folder of its user, and UID is that user.
	Home string
	UID  int
	// ClientBin holds an ssh that runs the real one with the configuration for Host.
	ClientBin string
	// Pieces counts the reads that the relay has passed on.
	Pieces atomic.Int64
	// CutAt, if it is not 0, has every connection cut in place of that piece.
	CutAt atomic.Int64
	// Silent has the relay drop all that it reads.
	Silent atomic.Bool

	dir      string
	listener net.Listener
	open     sync.Map
}

// Start makes the server's files in dir, for a client with that uid. Env holds NAME=value entries for its sessions.
func Start(dir string, client int, env ...string) (*Server, error) {
	s := &Server{dir: dir, Home: filepath.Join(dir, "home"), ClientBin: filepath.Join(dir, "bin"), UID: os.Geteuid()}
	name := "visitor"
	if s.UID == 0 {
		s.UID = visitor
	} else if self, err := user.Current(); err == nil {
		name = self.Username
	}
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	setEnv := "HOME=" + s.Home
	for _, entry := range env {
		setEnv += " " + strconv.Quote(entry)
	}
	setUp := exec.Command("sh", "-ec", setUpScript)
	setUp.Dir = dir
	setUp.Env = append(os.Environ(), "dir="+dir, "ssh="+ssh, "name="+name, "host="+Host, "set_env="+setEnv,
		fmt.Sprint("port=", s.listener.Addr().(*net.TCPAddr).Port), fmt.Sprint("uid=", s.UID),
		fmt.Sprint("client=", client))
	if out, err := setUp.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %s", err, out), s.listener.Close())
	}
	go s.accept()
	return s, nil
}

const setUpScript = `
chmod 755 .
mkdir -m 700 home
mkdir bin
ssh-keygen -q -t ed25519 -N '' -f host_key
ssh-keygen -q -t ed25519 -N '' -f client_key
echo "$host $(cat host_key.pub)" >known_hosts
cat >sshd_config <<END
HostKey $dir/host_key
AuthorizedKeysFile $dir/client_key.pub
StrictModes no
UsePAM no
PasswordAuthentication no
KexAlgorithms curve25519-sha256
SetEnv $set_env
END
cat >ssh_config <<END
Host $host
HostName 127.0.0.1
Port $port
User $name
HostKeyAlias $host
IdentityFile $dir/client_key
IdentitiesOnly yes
UserKnownHostsFile $dir/known_hosts
END
printf '#!/bin/sh\nexec %s -F %s "$@"\n' "$ssh" "$dir/ssh_config" >bin/ssh
chmod 755 bin/ssh
{ cat /etc/passwd; echo "$name:*:$uid:$uid::$dir/home:/bin/bash"; } >passwd
chown "$uid" home host_key
chown "$client" client_key
`

func (s *Server) command() *exec.Cmd {
	server := []string{Program, "-i", "-f", filepath.Join(s.dir, "sshd_config"), "-e"}
	if s.UID == os.Geteuid() {
		return exec.Command(server[0], server[1:]...)
	}
	script := fmt.Sprintf(`mount --bind "$0" /etc/passwd && exec setpriv --reuid=%d --regid=%[1]d --clear-groups "$@"`,
		s.UID)
	args := append([]string{"--mount", "sh", "-c", script, filepath.Join(s.dir, "passwd")}, server...)
	return exec.Command("unshare", args...)
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		go s.serve(conn)
	}
}

func (s *Server) serve(conn net.Conn) {
	s.open.Store(conn, true)
	defer s.open.Delete(conn)
	defer conn.Close()
	cmd := s.command()
	in, _ := cmd.StdinPipe()   // Start reports what is wrong
	out, _ := cmd.StdoutPipe() // Start reports what is wrong
	if cmd.Start() != nil {
		return
	}
	go func() {
		s.pass(in, conn)
		_ = in.Close()
	}()
	s.pass(conn, out)
	_ = conn.Close()
	_ = out.Close()
	_ = cmd.Wait() // the client reports a server that failed
}

func (s *Server) pass(to io.Writer, from io.Reader) {
	for piece := make([]byte, 64<<10); ; {
		n, err := from.Read(piece)
		switch {
		case err != nil:
			return
		case s.Silent.Load():
		case s.Pieces.Add(1) == s.CutAt.Load():
			s.Cut()
			return
		default:
			if _, err := to.Write(piece[:n]); err != nil {
				return
			}
		}
	}
}

// Cut ends every connection. The server goes on taking new ones.
func (s *Server) Cut() {
	for conn := range s.open.Range {
		_ = conn.(net.Conn).Close()
	}
}

// Close stops the server.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.Cut()
}
