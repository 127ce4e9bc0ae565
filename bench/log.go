package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/sessionlog"
)

// writeLog makes a session that has ended, of about size bytes, in results of 4 kB.
func writeLog(home string, size int) string {
	ref := sessionlog.Store(home + "/.local/state/chock/sessions").New("project")
	w := must(sessionlog.Create(ref.Path, func(sessionlog.Event) {},
		sessionlog.SessionStart{Format: sessionlog.Format, Session: ref.ID}))
	defer w.Close()
	result := sessionlog.ToolResult{Text: strings.Repeat("a line of a command's output\n", 130)}
	for left := size / 4000; left > 0; left -= 1000 {
		check(w.Append(slices.Repeat([]sessionlog.Body{result}, min(left, 1000))...))
	}
	check(w.Append(sessionlog.SessionEnd{Reason: sessionlog.Finished}))
	return ref.Path
}

// metered is what one process took.
type metered struct {
	ms      float64
	peakKiB int
	code    int
	said    string
}

// meter runs a command under GNU time, since a child of ours would be charged our own memory.
func meter(cmd *exec.Cmd) (m metered) {
	var said strings.Builder
	figures := filepath.Join(scratch, "figures")
	cmd.Path = "/usr/bin/time"
	cmd.Args = append([]string{"time", "--quiet", "--format=%M", "--output=" + figures}, cmd.Args...)
	cmd.Stdout = &said
	cmd.Stderr = &said
	m.ms = timed(func() { _ = cmd.Run() }) // the caller judges the exit code
	m.code = cmd.ProcessState.ExitCode()
	m.said = said.String()
	m.peakKiB = number(strings.TrimSpace(string(must(os.ReadFile(figures)))))
	return m
}

func (m metered) took() float64   { return m.ms }
func (m metered) memory() float64 { return float64(m.peakKiB) / 1024 }

func sessions(home string, args ...string) func() metered {
	return func() metered {
		cmd := command(scratch, append([]string{*chockPath, "sessions"}, args...)...)
		cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		return meter(cmd).passed()
	}
}

func (m metered) passed() metered {
	if m.code != 0 {
		check(fmt.Errorf("exit code %d: %s", m.code, m.said))
	}
	return m
}

func logTargets(r *report) {
	home := filepath.Join(scratch, "logs")
	large := writeLog(home, 500e6)
	sessions(home, "seal", sessionlog.RefAt(large).ID)()
	got := alternate(sessions(home, "verify", large),
		func() metered { return meter(command(scratch, "openssl", "dgst", "-sha256", large)).passed() })
	r.ratio("`verify` of 500 MB", "ms", medianOf(got[0], metered.took), "`openssl dgst -sha256`",
		medianOf(got[1], metered.took), 1.2)
	peak := medianOf(got[0], metered.memory)
	r.row("Its peak memory", fmt.Sprintf("%.1f MiB", peak), "", "", "≤ 64 MiB", peak <= 64)
	listing(r, 1)
}

func listing(r *report, scale int) {
	large := filepath.Join(scratch, "large-logs")
	small := filepath.Join(scratch, "small-logs")
	for range 1000 {
		writeLog(large, scale*1e6)
		writeLog(small, scale*10e3)
	}
	got := alternate(sessions(large, "--all"), sessions(small, "--all"))
	r.ratio(fmt.Sprintf("Listing 1,000 sessions of %d MB", scale), "ms",
		medianOf(got[0], metered.took), fmt.Sprintf("of %d kB", 10*scale), medianOf(got[1], metered.took), 1.5)
}
