// Package demo holds the small projects of `chock demo` and `chalk demo`, and the scripts that play the model on them.
//
// Only the model is scripted. The sandbox, the policy and the log are the real ones.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"chock/internal/base/git"
	"chock/internal/chat"
	"chock/internal/workspace"
)

// Task is what the demo's agent is asked.
const Task = "fix the failing test"

// The project is in shell, which every machine can run.
var files = Files{
	"sum.sh": `# Prints the sum of its arguments.
total=0
for n in "$@"; do
	total=$((total - n))
done
echo "$total"
`,
	"test.sh": `got=$(sh sum.sh 1 2 3)
if [ "$got" != 6 ]; then
	echo "FAIL: sum.sh 1 2 3 printed $got, want 6"
	exit 1
fi
echo PASS
`,
}

// NewProject makes the project in a new temporary directory.
func NewProject() (_ *workspace.Project, err error) {
	dir, err := os.MkdirTemp("", "chock-demo-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(Git(dir, "init", "--initial-branch=main"),
		Commit(dir, "Add sum.sh and its test", files)); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return workspace.FindProject(dir)
}

// Git runs git with none of the user's settings.
func Git(dir string, args ...string) error {
	_, err := git.Repo{Dir: dir}.Writable().WithEnv("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1").
		WithConfig("user.name=Chock demo", "user.email=chock@localhost").Run(args...)
	return err
}

// Files holds contents by path.
type Files map[string]string

// Commit writes files and commits them.
func Commit(dir, message string, files Files) (err error) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	if err != nil {
		return err
	}
	if err := Git(dir, "add", "--force", "."); err != nil {
		return err
	}
	return Git(dir, "commit", "-m", message)
}

// step is one reply. Fails says that its call is meant to.
type step struct {
	words, tool, args string
	fails             bool
}

var script = []step{
	{"I'll run the test to see how it fails.", "run_command", `{"argv":["sh","test.sh"]}`, true},
	{"It prints -6 where 6 is wanted. Let me read the script.", "read_file", `{"path":"sum.sh"}`, false},
	{"The loop subtracts each number. It should add.", "edit_file",
		`{"path":"sum.sh","old_text":"total - n","new_text":"total + n"}`, false},
	{"", "run_command", `{"argv":["sh","test.sh"]}`, false},
	{"The test passes, so I'll commit.", "run_command",
		`{"argv":["git","commit","-am","Add the numbers in sum.sh, not subtract them"]}`, false},
	{words: "sum.sh subtracted its arguments. It now adds them, the test passes, and the fix is committed."},
}

// Model plays a script for each session. It stops if a call does not go as the script expects.
type Model struct {
	sessions [][]step
	script   []step
}

// TaskModel plays the one session of Task.
func TaskModel() *Model { return &Model{sessions: [][]step{script}} }

// Setup implements session.Model.
func (*Model) Setup() chat.Setup {
	return chat.Setup{Origin: chat.Origin{Provider: "demo", Wire: "none", Model: "script"}}
}

// Window implements agent.Model.
func (*Model) Window() int { return 100_000 }

// CompactAt implements agent.Model.
func (*Model) CompactAt() int { return 0 }

// Bill implements agent.Model.
func (*Model) Bill(*chat.Usage) (chat.Billing, float64) { return chat.Free, 0 }

// Reply implements agent.Model.
func (m *Model) Reply(_ context.Context, req chat.Request, stream chat.Stream) (chat.Reply, error) {
	results := slices.DeleteFunc(slices.Clone(req.Messages), func(m chat.Message) bool { return m.Role != chat.Tool })
	n := len(results)
	if n == 0 && len(m.sessions) > 0 {
		m.script = m.sessions[0]
		m.sessions = m.sessions[1:]
	}
	if n > 0 && (n >= len(m.script) || results[n-1].IsError != m.script[n-1].fails) {
		return chat.Reply{}, fmt.Errorf("the demo's step %d went wrong; `chock doctor` may say why: %s",
			n, results[n-1].Text)
	}
	s := m.script[n]
	stream.Text(s.words)
	reply := chat.Reply{Stop: chat.StopEnd}
	if s.words != "" {
		reply.Parts = append(reply.Parts, chat.Part{Text: s.words})
	}
	if s.tool != "" {
		reply.Parts = append(reply.Parts, chat.Part{Call: &chat.Call{Name: s.tool, Args: s.args}})
	}
	return reply, nil
}
