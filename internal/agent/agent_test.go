package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chock/internal/chat"
	"chock/internal/sessionlog"
)

// rig plays every part around the loop. Its model makes the scripted calls,
// each of which returns its own arguments.
type rig struct {
	State
	script  []string
	window  int // what the model claims
	limit   int // what it really takes
	summary func() (chat.Reply, error)

	events   []sessionlog.Body
	requests []chat.Request
}

func says(message string) chat.Reply { return chat.Reply{Parts: []chat.Part{{Text: message}}} }

func (r *rig) Reply(_ context.Context, req chat.Request, _ chat.Stream) (chat.Reply, error) {
	if req.Tokens() > r.limit {
		return chat.Reply{}, chat.ErrTooLong
	}
	if len(req.Tools) == 0 {
		return r.summary()
	}
	r.requests = append(r.requests, req)
	if len(r.script) == 0 {
		return says("Done."), nil
	}
	call := &chat.Call{Name: "echo", Args: r.script[0]}
	r.script = r.script[1:]
	return chat.Reply{Parts: []chat.Part{{Call: call}}}, nil
}

func (r *rig) CompactAt() int                           { return 0 }
func (r *rig) Window() int                              { return r.window }
func (r *rig) Bill(*chat.Usage) (chat.Billing, float64) { return chat.Free, 0 }
func (r *rig) Describe(chat.Call) string                { return "" }
func (r *rig) Text(string)                              {}
func (r *rig) Activity(string)                          {}
func (r *rig) Warn(string)                              {}

func (r *rig) Run(_ context.Context, c chat.Call) (sessionlog.ToolResult, error) {
	return sessionlog.ToolResult{CallID: c.ID, Text: c.Args}, nil
}

func (r *rig) log(bodies ...sessionlog.Body) error {
	for _, b := range bodies {
		r.Fold(sessionlog.Event{ID: int64(len(r.events)), TimeMS: time.Now().UnixMilli(), Body: b})
		r.events = append(r.events, b)
	}
	return nil
}

func newRig(script ...string) *rig {
	return &rig{
		script:  script,
		window:  1 << 20,
		limit:   1 << 20,
		summary: func() (chat.Reply, error) { return says("the summary"), nil },
	}
}

func (r *rig) run(task string) error {
	_ = r.log(sessionlog.SessionConfig{}, sessionlog.ModelSetup{
		Setup: chat.Setup{Tools: []chat.ToolDef{{Name: "echo"}}},
	}, sessionlog.UserMessage{Text: task})
	a := Agent{
		Model:      r,
		Tools:      r,
		Screen:     r,
		Log:        r.log,
		State:      &r.State,
		Now:        time.Now,
		Subagents:  alone{},
		Notices:    func(context.Context) ([]sessionlog.Notice, error) { return nil, nil },
		Unfinished: func(context.Context) (*sessionlog.Notice, error) { return nil, nil },
	}
	return a.Run(context.Background())
}

func (r *rig) context() string { return fmt.Sprint(r.requests[len(r.requests)-1].Messages) }

func sized(n, size int) string {
	return fmt.Sprintf(`{"n":%d,"pad":"%s"}`, n, strings.Repeat("x", size))
}

func TestCompactionAlwaysMakesRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig()
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 500, 5000, 32_000}), 0, 40).Draw(t, "sizes") {
			r.script = append(r.script, sized(i, size))
		}
		r.limit = rapid.SampledFrom([]int{2048, 4096, 32_000}).Draw(t, "limit")
		r.window = r.limit * rapid.SampledFrom([]int{1, 50}).Draw(t, "overstated")
		if err := errors.Join(r.run("the first task"), r.run("the second task")); err != nil {
			t.Fatal(err)
		}
		for _, req := range r.requests {
			if strings.Contains(fmt.Sprint(chat.Normalize(req.Messages, req.Origin)), chat.Interrupted) {
				t.Fatal("a call was parted from its result")
			}
		}
		if last := r.context(); !strings.Contains(last, "the first task") ||
			!strings.Contains(last, "the second task") {
			t.Fatalf("a person's message is missing from %s", last)
		}
	})
}

func TestAFailedSummaryNeverReplacesTheHistory(t *testing.T) {
	for name, err := range map[string]error{"empty": nil, "failed": errors.New("on fire")} {
		r := newRig(sized(1, 8000), sized(2, 8000), sized(3, 8000), sized(4, 8000))
		r.window = 16_000
		r.limit = 16_000
		r.summary = func() (chat.Reply, error) { return says(" "), err }
		if err := r.run("task"); err != nil {
			t.Fatal(name, err)
		}
		if last := r.context(); !strings.Contains(last, `{"n":1,`) || !strings.Contains(last, "bytes cut") ||
			strings.Contains(last, "replaced by this") {
			t.Errorf("after a summary that was %s, the context is %s", name, last)
		}
	}
}

func TestARefusedSummaryEndsTheRun(t *testing.T) {
	r := newRig(sized(1, 8000), sized(2, 8000), sized(3, 8000), sized(4, 8000))
	r.window = 16_000
	r.summary = func() (reply chat.Reply, _ error) {
		reply.Refuse("cyber", "no")
		return reply, nil
	}
	err := r.run("task")
	if !errors.Is(err, ErrRefused) || slices.ContainsFunc(r.events,
		func(b sessionlog.Body) bool { return b.Event() == "context.compact" }) {
		t.Fatalf("got %v, and the events %v", err, r.events)
	}
}

func TestATaskTooLongForTheWindowDoesNotSpoilTheSession(t *testing.T) {
	r := newRig()
	r.window = 4096
	r.limit = 4096
	if err := r.run(strings.Repeat("long ", 9000)); !errors.Is(err, chat.ErrTooLong) {
		t.Fatalf("got %v", err)
	}
	if err := r.run("a short one"); err != nil {
		t.Fatal(err)
	}
}

func TestNoProgress(t *testing.T) {
	for script, stuck := range map[string]bool{
		"aaaa": false, "aaaaa": true, "abababababab": true,
		"aaaabaaaacaaaa": false, "abacadaeafagah": false, // something new comes between
	} {
		r := newRig(strings.Split(script, "")...)
		err := r.run("task")
		if errors.Is(err, ErrNoProgress) != stuck || stuck && !strings.Contains(r.context(), "already made this call") {
			t.Errorf("%s: got %v, after %s", script, err, r.context())
		}
	}
}

func TestMarkup(t *testing.T) {
	for said, want := range map[string]bool{
		`<tool_call>{"name":"grep","arguments":{}}</tool_call>`:        true,
		"Let me look.\n<function=grep>\n<parameter=pattern>x":          true,
		`[TOOL_CALLS][{"name":"grep"}]`:                                true,
		"```json\n{\"name\": \"grep\", \"arguments\": {\"a\":1}}\n```": true,
		`{"name":"grep","parameters":{}}`:                              true,
		"The parser now reads `<tool_call>` before grep runs.":         false,
		"Calls look like:\n```\n<tool_call>grep</tool_call>\n```":      false,
		`{"name":"left-pad","arguments":[]}`:                           false,
	} {
		if got := isMarkup(said, []chat.ToolDef{{Name: "grep"}}); got != want {
			t.Errorf("%q: got %v", said, got)
		}
	}
}

func (*rig) OnlyReads(chat.Call) bool { return false }

// alone is the crew of an agent that starts no others.
type alone struct{}

func (alone) Held() float64 { return 0 }

func (alone) Await(context.Context) (bool, error) { return false, nil }

func (alone) Overdrawn() error { return nil }
