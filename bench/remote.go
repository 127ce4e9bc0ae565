package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/sshd"
	"chock/internal/workspace"
)

// remoteTargets times a start on a host that has had the project before, beside a clone over the same ssh.
func remoteTargets(r *report) {
	check(os.Chmod(scratch, 0o755)) // the host may be another user
	server := must(sshd.Start(must(os.MkdirTemp(scratch, "host-")), os.Geteuid()))
	defer server.Close()
	path := "PATH=" + server.ClientBin + ":" + os.Getenv("PATH")
	dir := filepath.Join(scratch, "laptop")
	runIn(scratch, "git", "clone", "--quiet", project(15_000), dir)
	runIn(scratch, "git", "clone", "--quiet", "--bare", "--no-hardlinks", dir, server.Home+"/origin.git")
	runIn(scratch, "install", "-D", *chockPath, server.Home+"/.local/bin/chock")
	runIn(scratch, "chown", "-R", "--reference", server.Home, server.Home)

	model := fakemodel.Start()
	defer model.Close()
	home := must(os.MkdirTemp(scratch, "home-"))
	type start struct{ toRequest, toResult float64 }
	withChock := func() start {
		write(filepath.Join(dir, "pkg0/sub0/file0.go"), rand.Text())
		runIn(dir, "git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qam", "One more")
		model.Play(fakemodel.Run("/bin/true"), fakemodel.Say("Done."))
		earlier := len(model.Requests())
		cmd := chock().command(home, model.URL)
		cmd.Args = append(cmd.Args, "--on", sshd.Host)
		began := runWith(cmd, dir, "HOME="+home, path)
		requests := model.Requests()[earlier:]
		return start{ms(requests[0].Arrived.Sub(began)), ms(requests[1].Arrived.Sub(began))}
	}
	withGit := func() start {
		clone := filepath.Join(scratch, "clone")
		took := timed(func() {
			cmd := exec.Command("git", "clone", "--quiet", sshd.Host+":origin.git", clone)
			runWith(cmd, scratch, "HOME="+home, path)
		})
		check(workspace.RemoveAll(clone))
		return start{took, took}
	}
	got := alternate(withChock, withGit)
	toRequest := func(s start) float64 { return s.toRequest }
	toResult := func(s start) float64 { return s.toResult }
	const other = "`git clone` over the same ssh"
	clone := medianOf(got[1], toResult)
	r.ratio("A second start with `--on`, 15,000 files and one new commit, to the first request", "ms",
		medianOf(got[0], toRequest), other, clone, 1)
	r.ratio("The same, to the first call's result", "ms", medianOf(got[0], toResult), other, clone, 1)
}

// runWith runs a command that must succeed, and returns when it began.
func runWith(cmd *exec.Cmd, dir string, env ...string) time.Time {
	cmd.Dir = dir
	cmd.Env = env
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("%q: %w\n%s", cmd.Args, err, out))
	}
	return began
}
