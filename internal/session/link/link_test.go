package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"chock/internal/base/exit"
	"chock/internal/base/release"
	"chock/internal/config"
	"chock/internal/protocol"
)

// pair returns a laptop's end of a link to a host that has the routes, and the host's side of the connection.
func pair(t *testing.T, routes Routes) (*Link, net.Conn) {
	near, far := net.Pipe()
	go AtHost(far).Serve(routes)
	l := AtLaptop(near)
	t.Cleanup(l.Close)
	return l, far
}

func TestBytesEndOnlyWhereTheSenderSaysSo(t *testing.T) {
	const call Call[bool, int] = "file"
	content := bytes.Repeat([]byte("0123456789"), 300_000)
	routes := Routes{}
	var conn net.Conn
	call.Handle(routes, func(s *Stream, cut bool) (int, error) {
		n, _ := s.Write(content)
		if cut {
			return 0, conn.Close()
		}
		return n, s.CloseWrite()
	})
	l, conn := pair(t, routes)
	var got bytes.Buffer
	if n, err := call.Download(t.Context(), l, false, &got); err != nil || n != len(content) ||
		!bytes.Equal(got.Bytes(), content) {
		t.Fatalf("got %d of %d bytes: %v", got.Len(), n, err)
	}
	if _, err := call.Download(t.Context(), l, true, io.Discard); !errors.Is(err, ErrLost) {
		t.Fatalf("a cut gave %v", err)
	}
}

func TestAnErrorKeepsItsExitCodeAndLosesItsEscapes(t *testing.T) {
	const call Call[None, None] = "fail"
	routes := Routes{}
	call.Handle(routes, func(*Stream, None) (None, error) { return None{}, exit.Misusef("no\x1b[2J") })
	l, _ := pair(t, routes)
	_, err := call.Do(t.Context(), l, None{})
	if err == nil || exit.CodeOf(err) != exit.MisuseCode || strings.Contains(err.Error(), "\x1b") {
		t.Fatalf("got %q", err)
	}
	if _, err := Call[None, None]("other").Do(t.Context(), l, None{}); err == nil || errors.Is(err, ErrLost) {
		t.Fatalf("an unknown call gave %v", err)
	}
}

func TestACallerThatGivesUpEndsTheWork(t *testing.T) {
	const call Call[None, None] = "wait"
	ctx, giveUp := context.WithCancel(t.Context())
	ended := make(chan struct{})
	routes := Routes{}
	call.Handle(routes, func(s *Stream, _ None) (None, error) {
		giveUp()
		<-s.Context().Done()
		close(ended)
		return None{}, nil
	})
	l, _ := pair(t, routes)
	if _, err := call.Do(ctx, l, None{}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	<-ended
}

func TestEachUpdateArrivesAsItWas(t *testing.T) {
	const call Call[Update, Update] = "echo"
	routes := Routes{}
	call.Handle(routes, func(_ *Stream, u Update) (Update, error) { return u, nil })
	l, _ := pair(t, routes)
	for _, sent := range []protocol.Update{
		protocol.Notice{Level: protocol.Warning, Text: "mind"}, protocol.ReplyText("é"), protocol.CommandOutput("\xc3"),
		protocol.Activity(""), protocol.Details{"a", "b"}, protocol.Patch("+x"), protocol.InputReturned("typed"),
		protocol.Question{ID: "q", Choices: []protocol.Choice{protocol.No}, Diff: "+x", HasDiff: true, Shown: true},
		protocol.QuestionClosed("q"), protocol.Idle{}, protocol.InputFailed{Code: 3},
		protocol.Ended{NeverBegan: true},
	} {
		echoed, err := call.Do(t.Context(), l, Wrap(sent))
		got, unwrapErr := echoed.Unwrap()
		if err != nil || unwrapErr != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("sent %#v, got %#v (%v, %v)", sent, got, err, unwrapErr)
		}
	}
}

func FuzzReadFrame(f *testing.F) {
	f.Add([]byte("v\x00\x00\x00\x02{}"))
	f.Add([]byte("b\xff\xff\xff\xff"))
	f.Add([]byte("b\x00\x00\x00\x09short"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := readFrame(bytes.NewReader(data)); err == nil && !bytes.HasPrefix(data[5:], got.payload) {
			t.Fatalf("%q gave %q", data, got.payload)
		}
	})
}

// hostWith puts an ssh on the PATH that runs its command in a new home, as a server would. It returns that home.
func hostWith(t *testing.T, chock string) string {
	home := t.TempDir()
	bin := t.TempDir()
	script := func(path, body string) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755),
			os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755)); err != nil {
			t.Fatal(err)
		}
	}
	script(bin+"/ssh", `while [ $# -gt 1 ]; do shift; done; printf 'Welcome'; cd `+home+
		` && exec env -i HOME=$PWD PATH=/usr/bin:/bin SHELL=/bin/sh sh -c "$1"`)
	if chock != "" {
		script(home+"/go/bin/chock", chock)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	return home
}

func TestOnlyTheSameVersionIsJoined(t *testing.T) {
	const answers = `[ $1 = version ] && exec echo "chock version $version"; echo "$ready"; exec cat`
	same := "version='" + release.Version() + "' "
	for name, chock := range map[string]string{
		"missing":       "",
		"older":         "version=0.0.1 ready='" + Ready + "'; " + answers,
		"another build": same + "ready='" + readyMark + " 0'; " + answers,
		"with no link":  `[ $1 = version ] && echo "chock version ` + release.Version() + `"`,
	} {
		t.Run(name, func(t *testing.T) {
			home := hostWith(t, chock)
			_, err := Dial(t.Context(), "box", false)
			if err == nil || exit.CodeOf(err) != exit.MisuseCode {
				t.Fatalf("got %v", err)
			}
			// The message's last line is a command, which puts this very program there.
			command := err.Error()[strings.LastIndexByte(err.Error(), '\n')+1:]
			if out, err := exec.Command("sh", "-c", command).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", command, err, out)
			}
			self, _ := os.Executable()
			if out, err := exec.Command("cmp", self, home+"/.local/bin/chock").CombinedOutput(); err != nil {
				t.Fatalf("%s", out)
			}
		})
	}
	hostWith(t, same+"ready='"+Ready+"'; "+answers)
	ssh, err := Dial(t.Context(), "box", false)
	if err != nil {
		t.Fatal(err)
	}
	_ = ssh.Close()
}

func TestAHostIsNeverAnOptionOrACommand(t *testing.T) {
	for _, host := range []config.Host{"box", "me@box.example", "ssh://me@[::1]:2222", "chock@orb", "lima-chock"} {
		if err := host.Check(); err != nil {
			t.Errorf("%q: %v", host, err)
		}
	}
	hostWith(t, "")
	for _, host := range []config.Host{"", "-oProxyCommand=x", "me@-x", "ssh://-x", "a b", "a;b", "$(x)", "a\n"} {
		if _, err := Dial(t.Context(), host, false); host.Check() == nil || err == nil {
			t.Errorf("%q was taken", host)
		}
	}
}
