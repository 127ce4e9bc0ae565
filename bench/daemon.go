package main

import (
	"bufio"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"chock/internal/config"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// toBrowsers plays a detached session, and returns the median time from a reply setting out to a client having its
// event.
func toBrowsers(dir string, clients int) float64 {
	const turns = 30
	server := fakemodel.Start()
	home := filepath.Join(scratch, "home")
	defer server.Close()
	var attached atomic.Bool
	played := 0
	server.Answer(func(*fakemodel.Request) fakemodel.Step {
		step := fakemodel.Use("set_title", `{"title":%s}`, rand.Text())
		step.Delay = 100 * time.Millisecond
		if attached.Load() {
			played++
			if played > turns {
				return fakemodel.Say("Done.")
			}
		}
		return step
	})
	start := func(cmd *exec.Cmd) (first string, stop func()) {
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		out := must(cmd.StdoutPipe())
		check(cmd.Start())
		if cmd.Args[1] == "serve" || cmd.Args[1] == "detach" {
			first, _ = bufio.NewReader(out).ReadString('\n') // detach prints none, so this waits for its end
		}
		return strings.TrimSpace(first), func() {
			_ = cmd.Process.Signal(syscall.SIGTERM)
			_ = cmd.Wait()
		}
	}
	var link string
	for _, cmd := range []*exec.Cmd{
		exec.Command(*chockPath, "daemon"), chock().command(home, server.URL), exec.Command(*chockPath, "detach"),
		exec.Command(*chockPath, "serve"),
	} {
		for cmd.Args[1] == "detach" && len(server.Requests()) == 0 {
			time.Sleep(10 * time.Millisecond)
		}
		var stop func()
		link, stop = start(cmd)
		defer stop()
	}
	id := must(sessionlog.Store(home + "/.local/state/chock/sessions").Newest(config.ProjectKey(dir))).ID
	arrivals := make([][]time.Time, clients)
	var readers sync.WaitGroup
	for i := range arrivals {
		events := strings.Replace(link, "/?", "/api/sessions/"+id+"/events?", 1)
		resp := must(http.Get(events)) //nolint:bodyclose // Its reader closes it.
		readers.Go(func() { arrivals[i] = replies(resp.Body) })
	}
	attached.Store(true)
	readers.Wait()
	var delays []float64
	requests := server.Requests()
	for _, times := range arrivals {
		for turn := len(requests) - turns; turn < len(requests); turn++ {
			delays = append(delays, ms(times[turn].Sub(requests[turn].Answered)))
		}
	}
	return median(delays)
}

// replies notes when each reply's event arrives, until the session has finished.
func replies(stream io.ReadCloser) (times []time.Time) {
	defer stream.Close()
	for in := bufio.NewReader(stream); ; {
		if line := must(in.ReadString('\n')); strings.Contains(line, `"message.assistant":`) {
			times = append(times, time.Now())
		} else if strings.Contains(line, `"reason":"finished"`) {
			return times
		}
	}
}

func daemonTargets(r *report) {
	dir := project(1)
	got := alternate(func() float64 { return toBrowsers(dir, 20) }, func() float64 { return toBrowsers(dir, 1) })
	r.ratio("An event to a browser, 20 clients attached", "ms", median(got[0]), "one", median(got[1]), 2)
}
