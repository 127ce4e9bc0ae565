package remote

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"chock/internal/config"
	"chock/internal/session/daemon"
	"chock/internal/sessionlog"
)

func TestStopSaysWhyASessionGoesOn(t *testing.T) {
	for name, answers := range map[string]bool{"it takes no request": false, "it agrees and never ends": true} {
		t.Run(name, func(t *testing.T) {
			dirs := config.Dirs{State: t.TempDir()}
			ref := sessionlog.Store(dirs.Sessions()).New("project")
			log, err := sessionlog.Create(ref.Path, func(sessionlog.Event) {}, sessionlog.SessionStart{Format: 1})
			if err != nil {
				t.Fatal(err)
			}
			defer log.Close()
			listener, err := daemon.Listen(dirs.Sockets(), ref.ID)
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Remove()
			client := NewClient(dirs, ref)
			client.stopLimit = time.Millisecond
			if answers {
				agree := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
				go http.Serve(listener, agree) //nolint:errcheck // it ends with the listener
			} else {
				client.answerLimit = time.Millisecond
			}
			err = client.Stop(t.Context())
			if !errors.Is(err, ErrUnresponsive) || !strings.Contains(err.Error(), fmt.Sprint(os.Getpid())) {
				t.Fatalf("got %v, want an error that names the owner's process", err)
			}
		})
	}
}
