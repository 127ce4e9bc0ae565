package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"chock/internal/testutil/vterm"
)

// recorder plays the person in front of a terminal, and records what they see.
type recorder struct {
	vterm.Recording
	screen *vterm.Terminal
	// err is the first failure. Every later step then does nothing.
	err error
}

// record draws one whole conversation: the task, the agent's work, the proof, and the apply.
func record(chock program) error {
	cmd := chock("--model=scripted", "--check=python3 -B -m unittest")
	screen, err := vterm.Attach(cmd, 96, 28)
	if err != nil {
		return err
	}
	defer screen.Close()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer end(cmd)
	r := &recorder{screen: screen, err: screen.Await(time.Minute, vterm.Shows("of context"))}
	r.Add(screen, time.Second)
	r.types(task)
	r.watches("is committed", 2500*time.Millisecond)
	r.types("/apply")
	r.watches("Apply?", 4*time.Second)
	r.presses("y")
	r.watches("applied to main", 4*time.Second)
	if r.err != nil {
		return r.err
	}
	return os.WriteFile("docs/recording.svg", []byte(r.SVG()), 0o644)
}

func (r *recorder) presses(keys string) {
	if r.err == nil {
		r.err = r.screen.Type(keys)
	}
}

func (r *recorder) types(line string) {
	for keys := range slices.Chunk([]byte(line), 6) {
		r.presses(string(keys))
		time.Sleep(120 * time.Millisecond)
		r.Add(r.screen, 120*time.Millisecond)
	}
	r.Add(r.screen, 400*time.Millisecond)
	r.presses("\r")
}

// watches records at the real speed until the phrase shows, and then holds the screen for the viewer to read it.
func (r *recorder) watches(phrase string, hold time.Duration) {
	const interval = 300 * time.Millisecond
	for began := time.Now(); r.err == nil && !vterm.Shows(phrase)(r.screen.Text()); {
		time.Sleep(interval)
		r.Add(r.screen, interval)
		if time.Since(began) > time.Minute {
			r.err = fmt.Errorf("the screen never showed %q:\n%s", phrase, r.screen.Text())
		}
	}
	time.Sleep(time.Second) // a question takes no key that comes at once
	r.Add(r.screen, hold)
}
