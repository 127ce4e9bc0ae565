package git

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestGitReadsEverySessionAsATrailer(t *testing.T) {
	for _, message := range []string{
		"Subject",
		"Fix: a subject that looks like a trailer\n",
		"Subject\n\nA body.\r\n\r\n",
		"Subject\n\nSigned-off-by: A <a@example.com>\n",
		"Subject\n\nNote: this is prose\nthat goes on.",
		"Subject\n\nChock-Session: A\n",
		"Squashed\n\nOne\n\nChock-Session: A\n\nTwo",
	} {
		got := WithSessions(message, "A", "B")
		parse := exec.Command("git", "interpret-trailers", "--parse")
		parse.Stdin = strings.NewReader(got)
		out, err := parse.Output()
		if err != nil || !strings.HasSuffix(string(out), "Chock-Session: A\nChock-Session: B\n") ||
			strings.Count(string(out), ": A\n") != 1 {
			t.Errorf("git reads %q in %q: %v", out, got, err)
		}
		if strings.Contains(message, "Signed-off-by") && !strings.Contains(string(out), "Signed-off-by") {
			t.Errorf("%q has lost a trailer", got)
		}
		if !strings.HasPrefix(got, strings.TrimSpace(message)) || WithSessions(got, "B", "A") != got ||
			!slices.Equal(Sessions(got), []string{"A", "B"}) {
			t.Errorf("%q became %q", message, got)
		}
	}
}
