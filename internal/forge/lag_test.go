package forge

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"chock/internal/testutil/fakeforge"
)

func TestGitLabGetsAMinuteToSeeAPushedBranch(t *testing.T) {
	const never = time.Hour
	for _, c := range []struct {
		head, base time.Duration // how long the forge takes to see each
		waits      time.Duration
		remedy     string
	}{
		{head: 45 * time.Second, waits: 45 * time.Second},
		{head: never, waits: time.Minute, remedy: "git remote -v"},
		{base: never, remedy: "CHALK_BASE_BRANCH"},
	} {
		eachForge(t, func(t *testing.T, server *fakeforge.Server, client *Client) {
			want := c
			if client.Kind == GitHub && want.head > 0 { // it sees a branch at once, so its refusal is final
				want.waits = 0
				want.remedy = "git remote -v"
			}
			var waited atomic.Int64
			client.after = func(d time.Duration) <-chan time.Time {
				waited.Add(int64(d))
				return time.After(0)
			}
			server.HasBranch = func(branch string) bool {
				if branch == wanted.Head {
					return time.Duration(waited.Load()) >= c.head
				}
				return time.Duration(waited.Load()) >= c.base
			}
			_, _, err := client.Submit(t.Context(), wanted)
			if got := time.Duration(waited.Load()); got != want.waits {
				t.Errorf("waited %v, want %v", got, want.waits)
			}
			if want.remedy == "" && (err != nil || len(server.Requests()) != 1) {
				t.Errorf("no request was opened: %v", err)
			}
			if want.remedy != "" && (err == nil || !strings.Contains(err.Error(), want.remedy)) {
				t.Errorf("want the remedy %q: %v", want.remedy, err)
			}
		})
	}
}
