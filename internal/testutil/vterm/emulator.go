// Package vterm runs a program on a pty with a terminal emulator at its other end, for tests, benchmarks and pictures.
package vterm

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Terminal is a running program's.
type Terminal struct {
	keyboard *os.File
	// Device is the program's end. It stays open, so that its settings can be read after the program has gone.
	Device *os.File

	mu      sync.Mutex
	screen  *vt.Emulator
	raw     []byte
	changed chan struct{}
}

// Attach makes a terminal of the given size the controlling one of cmd, which is yet to be started.
func Attach(cmd *exec.Cmd, width, height int) (*Terminal, error) {
	keyboard, device, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		keyboard: keyboard,
		Device:   device,
		screen:   vt.NewEmulator(width, height),
		changed:  make(chan struct{}),
	}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.Stdin = device
	cmd.Stdout = device
	cmd.Stderr = device
	cmd.SysProcAttr.Setsid = true
	cmd.SysProcAttr.Setctty = true
	go func() { _, _ = io.Copy(keyboard, t.screen) }() // its answers to the program's queries
	go t.read()
	return t, t.Resize(width, height)
}

func (t *Terminal) read() {
	for buf := make([]byte, 64<<10); ; {
		n, err := t.keyboard.Read(buf)
		if err != nil {
			return
		}
		t.mu.Lock()
		_, _ = t.screen.Write(buf[:n])
		t.raw = append(t.raw, buf[:n]...)
		close(t.changed)
		t.changed = make(chan struct{})
		t.mu.Unlock()
	}
}

// Close hangs up.
func (t *Terminal) Close() {
	_ = t.keyboard.Close()
	_ = t.Device.Close()
}

// Resize changes the window.
func (t *Terminal) Resize(width, height int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.screen.Resize(width, height)
	return pty.Setsize(t.keyboard, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)})
}

// Type sends bytes as keys.
func (t *Terminal) Type(keys string) error {
	_, err := t.keyboard.WriteString(keys)
	return err
}

// Look calls see with the screen, which holds still meanwhile.
func (t *Terminal) Look(see func(*vt.Emulator)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	see(t.screen)
}

// Text is what the screen shows.
func (t *Terminal) Text() (message string) {
	t.Look(func(screen *vt.Emulator) { message = screen.String() })
	return message
}

// Raw is all that the program has written.
func (t *Terminal) Raw() (written string) {
	t.Look(func(*vt.Emulator) { written = string(t.raw) })
	return written
}

// Await returns as soon as the screen is as wanted.
func (t *Terminal) Await(patience time.Duration, wanted func(screen string) bool) error {
	for timeout := time.After(patience); ; {
		t.mu.Lock()
		shown := t.screen.String()
		changed := t.changed
		t.mu.Unlock()
		if wanted(shown) {
			return nil
		}
		select {
		case <-changed:
		case <-timeout:
			return fmt.Errorf("after %v the screen is:\n%s", patience, shown)
		}
	}
}

// Shows returns a test that the screen has all the phrases.
func Shows(phrases ...string) func(string) bool {
	return func(screen string) bool {
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(screen, phrase) })
	}
}

// Cooked reports whether the terminal takes whole lines and echoes them, as a shell leaves it.
func (t *Terminal) Cooked() bool {
	modes, err := unix.IoctlGetTermios(int(t.keyboard.Fd()), unix.TCGETS)
	return err == nil && modes.Lflag&(unix.ICANON|unix.ECHO) == unix.ICANON|unix.ECHO
}
