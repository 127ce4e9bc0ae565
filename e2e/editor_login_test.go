package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

// editor speaks to `chock acp` line by line.
type editor struct {
	*process
	requests io.WriteCloser
	// declines, if set, is the one question that gets a no.
	declines string
	lastID   int
	// read is how much of the output has been dealt with.
	read int
}

func (w *world) startEditor(flags ...string) *editor {
	cmd := w.command(append([]string{binary(), "acp"}, flags...)...)
	requests := must(cmd.StdinPipe())
	return &editor{process: w.start(cmd), requests: requests}
}

// call sends a request, and returns the line that answers it.
func (e *editor) call(method, params string, args ...any) string {
	e.w.Helper()
	e.lastID++
	const request = `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}` + "\n"
	must(fmt.Fprintf(e.requests, request, e.lastID, method, fmt.Sprintf(params, args...)))
	for {
		e.w.await("the answer to "+method, func() bool { return strings.Contains(e.stdout.String()[e.read:], "\n") })
		line, _, _ := strings.Cut(e.stdout.String()[e.read:], "\n")
		e.read += len(line) + 1
		var message struct {
			ID     json.RawMessage
			Method string
		}
		e.w.check(json.Unmarshal([]byte(line), &message))
		switch message.Method {
		case "":
			return line
		case sdk.ClientMethodSessionRequestPermission:
			choice := "yes"
			if e.declines != "" && strings.Contains(line, e.declines) {
				choice = "no"
			}
			const answer = `{"jsonrpc":"2.0","id":%s,"result":{"outcome":{"outcome":"selected","optionId":%q}}}` + "\n"
			must(fmt.Fprintf(e.requests, answer, message.ID, choice))
		}
	}
}

func (e *editor) newSession() string {
	return e.call("session/new", `{"cwd":%q,"mcpServers":[]}`, e.w.project)
}

func (e *editor) prompt(id, words string) string {
	return e.call("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":%q}]}`, id, words)
}

// resultOf reads an answer with the protocol's own types.
func resultOf[T any](w *world, line string) T {
	w.Helper()
	w.has(line, `"result"`)
	var answer struct{ Result T }
	w.check(json.Unmarshal([]byte(line), &answer))
	return answer.Result
}

func TestAnEditorWithNoKeyCanLogIn(t *testing.T) {
	w := newWorld(t)
	w.operator(`.defaults = .{ .model = "scripted" },`)
	w.setenv("ANTHROPIC_BASE_URL=" + w.model.URL)
	const authRequired = `"code":-32000`
	methods := func(e *editor, capabilities string) []sdk.AuthMethod {
		answer := e.call("initialize", `{"protocolVersion":1,"clientCapabilities":%s}`, capabilities)
		return resultOf[sdk.InitializeResponse](w, answer).AuthMethods
	}

	// The protocol forbids offering a terminal to an editor that has none.
	plain := w.startEditor("--provider=anthropic")
	offered := methods(plain, `{}`)
	if len(offered) != 1 || offered[0].Agent == nil {
		t.Fatalf("an editor with no terminal was offered %+v", offered)
	}
	authenticate := func() string { return plain.call("authenticate", `{"methodId":%q}`, offered[0].Agent.Id) }
	w.has(plain.newSession(), authRequired)
	w.has(authenticate(), authRequired, "chock login")
	w.has(plain.call("authenticate", `{"methodId":"other"}`), `"code":-32602`)

	e := w.startEditor()
	login := methods(e, `{"auth":{"terminal":true}}`)[0].Terminal
	w.has(e.newSession(), authRequired)
	argv := append([]string{binary(), "acp"}, login.Args...)
	w.onTerminal(argv...).answer("API key", "\n").end().want(1)
	w.onTerminal(argv...).answer("API key", apiKey+"\n").end().want(0)

	w.has(authenticate(), `"result"`)
	id := resultOf[sdk.NewSessionResponse](w, e.newSession()).SessionId
	w.has(e.prompt(string(id), "hello"), "end_turn")
	same(w, "the key", w.lastRequest().Header.Get("X-Api-Key"), apiKey)
}
