// Package services starts a throwaway PostgreSQL and Temporal on loopback, for tests, benchmarks and trying a fleet.
package services

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"chock/internal/base/text"
)

// Server is one that is running. Its data goes when it stops.
type Server struct {
	// URL is for CHALK_DB_URL, or CHALK_TEMPORAL_ADDRESS.
	URL string

	dir    string
	cmd    *exec.Cmd
	output text.Last
	ended  chan struct{}
}

func freePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), nil
}

// command runs as an ordinary user, since PostgreSQL refuses root.
func (s *Server) command(ordinary bool, argv ...string) *exec.Cmd {
	const nobody = 65534
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = s.dir
	cmd.Stdout = &s.output
	cmd.Stderr = &s.output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = []string{"HOME=" + s.dir, "PATH=" + os.Getenv("PATH")}
	if ordinary && os.Geteuid() == 0 && os.Chown(s.dir, nobody, nobody) == nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func start(launch func(s *Server, port string) (ready func() *exec.Cmd, _ error)) (_ *Server, err error) {
	s := &Server{output: text.Last{Limit: 4000}, ended: make(chan struct{})}
	port, err := freePort()
	if err == nil {
		s.dir, err = os.MkdirTemp("", "chock-service-")
	}
	if err != nil {
		return nil, err
	}
	ready, err := launch(s, port)
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, &s.output), os.RemoveAll(s.dir))
	}
	go func() {
		_ = s.cmd.Wait()
		close(s.ended)
	}()
	for deadline := time.After(2 * time.Minute); ready().Run() != nil; {
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-s.ended:
		case <-deadline:
		}
		s.Stop()
		return nil, fmt.Errorf("%s did not start:\n%s", s.cmd.Path, &s.output)
	}
	return s, nil
}

// Stop ends the server, and deletes its data.
func (s *Server) Stop() {
	_ = s.cmd.Process.Signal(syscall.SIGINT)
	select {
	case <-s.ended:
	case <-time.After(3 * time.Second):
		_ = s.cmd.Process.Kill()
		<-s.ended
	}
	_ = os.RemoveAll(s.dir)
}

// Postgres starts one from Debian's package, or from PATH.
func Postgres() (*Server, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); len(found) == 0 && err != nil {
		return nil, err
	} else if len(found) == 0 {
		found = []string{onPath}
	}
	bin := filepath.Dir(found[len(found)-1])
	return start(func(s *Server, port string) (func() *exec.Cmd, error) {
		s.URL = "postgres://chalk@127.0.0.1:" + port + "/postgres"
		s.cmd = s.command(true, bin+"/postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F")
		return func() *exec.Cmd { return s.command(true, bin+"/pg_isready", "-q", "-d", s.URL) },
			s.command(true, bin+"/initdb", "--no-sync", "-A", "trust", "-U", "chalk", "-E", "UTF8", "data").Run()
	})
}

// Temporal starts a development server.
func Temporal() (*Server, error) {
	return start(func(s *Server, port string) (func() *exec.Cmd, error) {
		s.URL = "127.0.0.1:" + port
		s.cmd = s.command(false, "temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
			"--log-level", "error")
		return func() *exec.Cmd {
			return s.command(false, "temporal", "operator", "namespace", "describe", "--namespace",
				"default", "--address", s.URL)
		}, nil
	})
}

// PostgresFor starts one that lasts as long as a test.
func PostgresFor(t *testing.T) *Server { return during(t, Postgres) }

// TemporalFor starts one that lasts as long as a test.
func TemporalFor(t *testing.T) *Server { return during(t, Temporal) }

func during(t *testing.T, start func() (*Server, error)) *Server {
	t.Helper()
	s, err := start()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CHOCK_TEST_ALL") == "" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Stop)
	return s
}
