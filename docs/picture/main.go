// Command picture draws docs/screen.svg, docs/phone.png and docs/recording.svg from the real program, with a script in
// place of a model. It needs Chromium and Python. Run it from the repository's root:
//
//	go run ./docs/picture
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"chock/internal/base/fsutil"
	"chock/internal/cli/demo"
	"chock/internal/testutil/chromium"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/vterm"
	"chock/internal/workspace"
)

const source = `import time


def fetch(get, url, attempts=3):
    for attempt in range(attempts):
        try:
            return get(url)
        except ConnectionError:
            time.sleep(1)
`

const tests = `import unittest
from client import fetch


class Fetch(unittest.TestCase):
    def test_gives_up_loudly(self):
        def down(url):
            raise ConnectionError(url)

        self.assertRaises(ConnectionError, fetch, down, "/", attempts=1)
`

const task = "fetch swallows errors when the server stays down. Fix that"

// script is the model's part. Each of its replies comes after the delay.
func script(delay time.Duration) []fakemodel.Step {
	with := func(message string, step fakemodel.Step) fakemodel.Step {
		step.Text = message
		return step
	}
	steps := []fakemodel.Step{
		fakemodel.Use("update_plan", `{"steps":[{"id":"1","text":"Raise the last `+
			`error","status":"in_progress"},{"id":"2","text":"Run the tests, and commit","status":"pending"}]}`),
		fakemodel.Use("read_file", `{"path":"client.py"}`),
		with("After the last attempt the loop just ends, so `fetch` returns `None`.",
			fakemodel.Use("edit_file", `{"path":"client.py","old_text":%s,"new_text":%s}`,
				"        except ConnectionError:\n            time.sleep(1)", "        except ConnectionError:\n"+
					"            if attempt == attempts - 1:\n                raise\n"+
					"            time.sleep(2**attempt)")),
		fakemodel.Run("python3", "-B", "-m", "unittest"),
		fakemodel.Run("git", "commit", "-qam", "Raise the last error, and back off"),
		fakemodel.Use("update_plan", `{"steps":[{"id":"1","status":"done"},{"id":"2","status":"done"}]}`),
		fakemodel.Say("`fetch` now **raises** the last error, and waits twice as long each time. " +
			"The test passes, and the fix is committed."),
	}
	for i := range steps {
		steps[i].Input = 3000 + 400*i
		steps[i].Output = 120
		steps[i].Delay = delay
	}
	return steps
}

var more = flag.String("more", "", "also draw the page at both sizes and in both themes, into this folder")

func main() {
	flag.Parse()
	if err := draw(); err != nil {
		log.Fatal(err)
	}
}

func draw() error {
	home, err := os.MkdirTemp("", "chock-picture-")
	if err != nil {
		return err
	}
	defer workspace.RemoveAll(home)
	project := filepath.Join(home, "uploader")
	binary := filepath.Join(home, "chock")
	build := exec.Command("go", "build", "-o", binary, "./cmd/chock")
	build.Stderr = os.Stderr
	if err := cmp.Or(build.Run(), os.Mkdir(project, 0o755), demo.Git(project, "init", "--initial-branch=main"),
		demo.Commit(project, "Add the client", demo.Files{"client.py": source, "test_client.py": tests})); err != nil {
		return err
	}
	model := fakemodel.Start()
	defer model.Close()
	model.Play(script(0)...)
	settings := fmt.Sprintf(`.{ .providers = .{ .{ .name = "script", .kind = "anthropic", .base_url = %q } }, `+
		`.prices = .{ .{ .model = "scripted", .input = 3.0, .output = 15.0 } } }`, model.URL)
	if err := fsutil.WritePrivate(filepath.Join(home, ".config/chock/config.zon"), settings); err != nil {
		return err
	}
	chock := func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, args...)
		cmd.Dir = project
		cmd.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin", "TERM=xterm-256color"}
		return cmd
	}
	if err := drawScreen(chock); err != nil {
		return err
	}
	model.Play(script(500 * time.Millisecond)...)
	return record(chock)
}

type program func(args ...string) *exec.Cmd

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func drawScreen(chock program) error {
	cmd := chock("--model=scripted")
	daemon := chock("daemon")
	if err := daemon.Start(); err != nil {
		return err
	}
	defer end(daemon)
	screen, err := vterm.Attach(cmd, 96, 32)
	if err != nil {
		return err
	}
	defer screen.Close()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer end(cmd)
	for _, step := range [][2]string{
		{"of context", task + "\r"},
		{"is committed", ""},
		{"What should", "/apply"},
		{"work to you", ""},
	} {
		if err := cmp.Or(screen.Await(time.Minute, vterm.Shows(step[0])), screen.Type(step[1])); err != nil {
			return err
		}
	}
	if err := cmp.Or(os.WriteFile("docs/screen.svg", []byte(screen.SVG()), 0o644), chock("detach").Run()); err != nil {
		return err
	}
	return cmp.Or(drawPage(chock("serve")), chock("stop").Run())
}

func drawPage(serve *exec.Cmd) error {
	out, err := serve.StdoutPipe()
	if err := errors.Join(err, serve.Start()); err != nil {
		return err
	}
	defer end(serve)
	link, _ := bufio.NewReader(out).ReadString('\n') // without one, the browser says so
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	tab, stop, err := chromium.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	shoot := func(path string, phone bool, theme string) error {
		err := cmp.Or(chromium.As(tab, phone, theme), chromedp.Do(tab, chromedp.Navigate("about:blank"),
			chromedp.Navigate(strings.TrimSpace(link)), chromedp.Click(chromedp.CSS("#sessions a")),
			chromedp.WaitVisible(chromedp.CSS("#about .gutter")),
			chromedp.WaitVisible(chromedp.CSS("button[name=yes]:enabled"))))
		picture, shotErr := chromedp.Run(tab, chromedp.CaptureScreenshot())
		if err := errors.Join(err, shotErr); err != nil {
			return err
		}
		return os.WriteFile(path, picture, 0o644)
	}
	err = shoot("docs/phone.png", true, "light")
	for i := 0; i < 4 && *more != "" && err == nil; i++ {
		err = shoot(filepath.Join(*more, fmt.Sprint("page", i, ".png")), i < 2, []string{"light", "dark"}[i%2])
	}
	return err
}
