package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chock/internal/sessionlog"
)

// writeLog makes a session that has ended, of about size bytes, in results of 4 kB.
func writeLog(home string, size int) string {
	ref := sessionlog.Store(home + "/.local/state/chock/sessions").New("project")
	w := must(sessionlog.Create(ref.Path, func(sessionlog.Event) {}, sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID}))
	defer w.Close()
	result := sessionlog.ToolResult{Text: strings.Repeat("a line of a command's output\n", 130)}
	for left := size / 4000; left > 0; left -= 1000 {
		check(w.Append(slices.Repeat([]sessionlog.Body{result}, min(left, 1000))...))
	}
	check(w.Append(sessionlog.SessionEnd{Reason: sessionlog.Finished}))
	return ref.Path
}

func logTargets(r *report) {
	home := filepath.Join(scratch, "logs")
	large := writeLog(home, 500e6)
	var peak int
	sessions := func(home string, args ...string) func() float64 {
		return func() float64 {
			cmd := command(scratch, append([]string{"/usr/bin/time", "--format=%M", *chockPath, "sessions"}, args...)...)
			var said strings.Builder
			cmd.Env, cmd.Stderr = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, &said
			took := timed(func() { check(cmd.Run()) })
			words := strings.Fields(said.String())
			peak = must(strconv.Atoi(words[len(words)-1]))
			return took
		}
	}
	sessions(home, "seal", strings.TrimSuffix(filepath.Base(large), sessionlog.Ext))()
	got := alternate(sessions(home, "verify", large), func() float64 { return timed(func() { runIn(scratch, "openssl", "dgst", "-sha256", large) }) })
	r.ratio("`verify` of 500 MB", "ms", median(got[0]), "`openssl dgst -sha256`", median(got[1]), 2)
	r.row("Its peak memory", fmt.Sprintf("%.1f MiB", float64(peak)/1024), "", "", "≤ 64 MiB", peak <= 64<<10)

	for range 1000 {
		writeLog(home+"-large", 1e6)
		writeLog(home+"-small", 10e3)
	}
	got = alternate(sessions(home+"-large", "--all"), sessions(home+"-small", "--all"))
	r.ratio("Listing 1,000 sessions of 1 MB", "ms", median(got[0]), "of 10 kB", median(got[1]), 1.5)
}
