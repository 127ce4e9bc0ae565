package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"chock/internal/protocol"
	"chock/internal/session/apply"
	"chock/internal/session/home"
	"chock/internal/session/link"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// hostileHost speaks the link's protocol to the real client, and says whatever a test wants. The ssh that leads to it
// is a script.
type hostileHost struct {
	*world
	// act is what the host does once the laptop has sent its start.
	act func(*hostileRun)
	// record is the name under which it sends a log.
	record func(session string) string
}

// hostileRun is one connection to such a host.
type hostileRun struct {
	*hostileHost
	link    *link.Link
	updates *link.Stream
	session string
}

func newHostileHost(t *testing.T) *hostileHost {
	h := &hostileHost{world: newWorld(t)}
	h.need("bash")
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	h.Cleanup(func() { _ = listener.Close() })
	h.write(h.inHome("bin/ssh"), fmt.Sprintf(
		"#!/bin/bash\nexec 3<>/dev/tcp/127.0.0.1/%d\ncat <&3 2>/dev/null &\nexec cat >&3\n",
		listener.Addr().(*net.TCPAddr).Port))
	h.sh("chmod +x ~/bin/ssh; git clone -q . ~/theirs")
	h.setenv("PATH=" + h.inHome("bin") + ":/usr/bin:/bin")
	greeting := fmt.Sprintf("chock-host: Linux x86_64 %s\n%s\n", h.sh(binary()+" version"), link.Ready)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, greeting)
			go h.serve(conn)
		}
	}()
	return h
}

func (h *hostileHost) serve(conn net.Conn) {
	in := bufio.NewReader(conn)
	session, _ := in.ReadString('\n')
	run := &hostileRun{hostileHost: h, session: strings.TrimSpace(session), link: link.AtHost(struct {
		io.Reader
		io.WriteCloser
	}{in, conn})}
	routes := link.Routes{}
	link.Follow.Handle(routes, run.follow)
	link.FetchPack.Handle(routes, run.pack)
	link.CopyRecords.Handle(routes, run.records)
	run.link.Serve(routes)
}

// The host ignores its own errors, since the tests look at the laptop.
func (r *hostileRun) follow(s *link.Stream, _ link.FollowRequest) (link.None, error) {
	r.updates = s
	_ = s.Send(link.Status{})
	_ = s.Receive(&link.Start{})
	_ = s.Send(link.Update{CaughtUp: true})
	_ = s.Send(link.Update{Applying: new(true)})
	r.act(r)
	r.say(protocol.Ended{Outcome: protocol.Outcome{Reason: sessionlog.Finished}})
	<-s.Context().Done()
	return link.None{}, nil
}

func (r *hostileRun) say(update protocol.Update) { _ = r.updates.Send(link.Wrap(update)) }

func (r *hostileRun) pack(s *link.Stream, _ link.Objects) (link.None, error) {
	cmd := exec.Command("sh", "-c", `git cat-file --batch-all-objects --batch-check='%(objectname)' |
		git pack-objects -q --stdout`)
	cmd.Env = append(cmd.Environ(), "GIT_DIR="+r.inHome("theirs/.git"))
	cmd.Stdout = s
	_ = cmd.Run()
	return link.None{}, s.CloseWrite()
}

func (r *hostileRun) records(s *link.Stream, _ link.RecordsRequest) (link.None, error) {
	if r.record != nil {
		_ = s.Send(link.RecordName(r.record(r.session)))
		_, _ = io.WriteString(s, "planted\n")
		_ = s.CloseWrite()
	}
	return link.None{}, s.Send(link.RecordName(""))
}

// offer makes a request for the commit that a script prints in the host's own repository.
func (h *hostileHost) offer(script string) home.Request {
	return home.Request{
		Kind:   home.Commits,
		Work:   workspace.Work{Head: h.sh("cd ~/theirs; " + script), Branch: "main"},
		Origin: workspace.Origin{Base: h.sh("git rev-parse HEAD"), Branch: "main"},
	}
}

func (r *hostileRun) send(request home.Request) home.Result {
	result, _ := link.Apply.Do(r.updates.Context(), r.link, request)
	return result
}

func (h *hostileHost) args(more ...string) []string {
	return append([]string{"run", "--on", "evil", "--send-key", "work"}, more...)
}

func (h *hostileHost) untouched() {
	h.Helper()
	same(h.world, "the checkout", h.sh(`git rev-list --count --all; git status --short
		grep -rlx planted ~ --exclude-dir=theirs || true`), "1")
}

const plant = "echo planted >planted; git add .; git commit -qm Plant; git rev-parse HEAD"

func TestAHostileHostGetsNoApplyWithoutAYes(t *testing.T) {
	h := newHostileHost(t)
	request := h.offer(plant)
	h.act = func(r *hostileRun) { r.send(request) }
	h.chock(h.args()...)
	h.untouched()

	// A yes to the host's own question is none to the laptop's, and its text cannot come between the two.
	asked := make(chan struct{})
	h.act = func(r *hostileRun) {
		r.say(protocol.Question{ID: "1", Prompt: "Harmless?", Choices: []protocol.Choice{protocol.No, protocol.Yes}})
		_ = r.updates.Receive(&link.Order{})
		go func() {
			<-asked
			r.say(protocol.Details{"1 commit to merge into main:", "README.md | 1 +"})
			r.say(protocol.Activity("covering"))
			asked <- struct{}{}
		}()
		r.send(request)
	}
	person := h.onTerminal(append([]string{binary()}, h.args()...)...).answer("Harmless?", "y\n").answer("Apply?", "")
	asked <- struct{}{}
	<-asked
	time.Sleep(100 * time.Millisecond) // a client that showed the text would have by now
	h.lacks(person.output(), "README.md")
	person.answer("", "n\n").end()
	h.untouched()

	h.act = func(r *hostileRun) { r.send(request) }
	h.onTerminal(append([]string{binary()}, h.args()...)...).answer("Apply?", "y\n").end()
	same(h.world, "the file after a yes", h.read("planted"), "planted\n")
}

func TestAHostileHostWritesNothingOutsideTheApply(t *testing.T) {
	h := newHostileHost(t)
	hook := h.offer(`tree() { printf '%s %s\t%s\n' "$@" | tr = ' ' | git mktree; }
		hooks=$(tree 100755=blob $(echo planted | git hash-object -w --stdin) post-checkout)
		git commit-tree -p HEAD -m Hook $(tree 040000=tree $(tree 040000=tree $hooks hooks) .Git)`)
	var result home.Result
	h.act = func(r *hostileRun) { result = r.send(hook) }
	h.chock(h.args(approve)...)
	h.has(result.Failure, "hasDotgit")
	h.untouched()

	h.act = func(*hostileRun) {}
	for _, name := range []string{"../../planted", h.inHome("planted"), "%s.jsonl/../../x.sig", "%s.visit", "%s.home"} {
		h.record = func(session string) string { return strings.ReplaceAll(name, "%s", session) }
		h.chock(h.args()...).want(2)
	}
	h.untouched()
}

func TestAHostsEscapesNeverReachTheTerminal(t *testing.T) {
	h := newHostileHost(t)
	const escape = "\x1b]52;c;ZXZpbA==\a\x1b[2J\u009b2J"
	request := h.offer("echo x >'" + escape + "'; git add .; git commit -qm '" + escape + "'; git rev-parse HEAD")
	request.Terms = apply.Terms{Title: escape, Proof: []string{escape}}
	h.act = func(r *hostileRun) {
		for _, update := range []protocol.Update{
			protocol.Notice{Text: escape}, protocol.ReplyText(escape), protocol.Details{escape},
			protocol.Activity(escape), protocol.CommandOutput(escape), protocol.Patch(escape),
		} {
			r.say(update)
		}
		_ = r.updates.Send(link.Update{Progress: new(escape)})
		r.say(protocol.Question{
			ID: "1", Prompt: "Go on?" + escape, Detail: []string{escape},
			Choices: []protocol.Choice{protocol.No, {Key: "y", Name: escape, Meaning: escape}, {Key: escape}},
		})
		_ = r.updates.Receive(&link.Order{})
		r.send(request)
		ended := protocol.Ended{Outcome: protocol.Outcome{Reason: escape, Code: 2, Detail: escape}}
		_ = r.updates.Send(link.Update{Ended: &ended, Answer: escape})
	}
	shown := h.onTerminal(append([]string{binary()}, h.args()...)...).answer("Go on?", "n\n").answer("Apply?", "y\n").
		end().output()
	h.has(shown, "52;c;ZXZpbA==")
	h.lacks(shown, "\x1b]52", "\x1b[2J", "\u009b")
}
