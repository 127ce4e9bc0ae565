package logs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"chock/internal/sessionlog"
)

func TestElsewhereLogsAreReadAndTheRestNeedsLinux(t *testing.T) {
	home := t.TempDir()
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		t.Setenv(name, home)
	}
	ref := sessionlog.Store(filepath.Join(home, "chock", "sessions")).New("from-elsewhere")
	log, err := sessionlog.Create(ref.Path, func(sessionlog.Event) {},
		sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID},
		sessionlog.UserMessage{Text: "fix the parser"},
		sessionlog.SessionEnd{Reason: sessionlog.Finished, Title: "Mend it"})
	if err != nil {
		t.Fatal(err)
	}
	log.Close()
	defer func(out, err *os.File) {
		os.Stdout = out
		os.Stderr = err
	}(os.Stdout, os.Stderr)
	for line, want := range map[string]string{
		"sessions":                    "0 (?s).*Mend it",
		"sessions show":               "0 (?s).*fix the parser",
		"sessions tree " + ref.Path:   "0 (?s).*main",
		"sessions verify " + ref.Path: "3 .*3 events",
		"usage show " + ref.Path:      "0 (?s).*total",
		"plan show " + ref.Path:       "0 .*no task list",
		"version":                     "0 chock version",
		"":                            "1 .*`chock` needs Linux",
		"run --model m a task":        "1 .*`chock run` needs Linux",
		"sessions replay X":           "1 .*`chock sessions replay` needs Linux",
	} {
		said, err := os.CreateTemp(home, "")
		if err != nil {
			t.Fatal(err)
		}
		os.Stdout = said
		os.Stderr = said
		code := Main(append([]string{"--color=never"}, strings.Fields(line)...))
		args, _ := os.ReadFile(said.Name())
		if got := fmt.Sprintf("%d %s", code, args); !regexp.MustCompile("^" + want).MatchString(got) {
			t.Errorf("chock %s: %s", line, got)
		}
	}
}
