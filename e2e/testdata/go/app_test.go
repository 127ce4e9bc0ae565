package app

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestLocalhost(t *testing.T) {
	l, err := net.Listen("tcp", "localhost:0")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := net.Dial("tcp", l.Addr().String()); err != nil {
		t.Fatal(err)
	}
}

func TestSharedMemory(t *testing.T) {
	f, err := os.CreateTemp("/dev/shm", "")
	if err != nil {
		t.Fatal(err)
	}
	os.Remove(f.Name())
}

func TestPty(t *testing.T) {
	f, err := pty.Start(exec.Command("tty"))
	if err != nil {
		t.Fatal(err)
	}
	if out, _ := io.ReadAll(f); !strings.HasPrefix(string(out), "/dev/pts/") {
		t.Fatalf("%q", out)
	}
}
