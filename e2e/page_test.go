package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"chock/internal/protocol"
	"chock/internal/testutil/fakemodel"
)

// served is a running `chock serve`.
type served struct {
	*process
	link, base, token string
	client            *http.Client
}

func (w *world) servePage(flags ...string) *served {
	s := &served{process: w.launch(append([]string{"serve"}, flags...)...), client: http.DefaultClient}
	w.await("the link", func() bool { // the two pipes are read apart, in either order
		return strings.HasSuffix(s.stdout.String(), "\n") && strings.Contains(s.stderr.String(),
			"whoever has this link")
	})
	s.link = strings.TrimSpace(s.stdout.String())
	s.base, s.token, _ = strings.Cut(s.link, "/?token=")
	return s
}

// open sends a request, with a body as a POST. Headers come in pairs, and replace the usual ones.
func (s *served) open(path, body string, headers ...string) *http.Response {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req := must(http.NewRequest(method, s.base+path, strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+s.token)
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			req.Host = pair[1]
		}
	}
	return must(s.client.Do(req))
}

func (s *served) ask(path, body string, headers ...string) string {
	resp := s.open(path, body, headers...)
	defer resp.Body.Close()
	return fmt.Sprint(resp.StatusCode, " ", string(must(io.ReadAll(resp.Body))))
}

func (s *served) session(route string) string { return "/api/sessions/" + s.w.newest().ID + route }

// events reads the stream after an id, until enough says so.
func (s *served) events(
	after int, enough func(lines []string, state protocol.State) bool,
) (lines []string, state protocol.State) {
	resp := s.open(s.session("/events"), "", "Last-Event-ID", fmt.Sprint(after))
	defer resp.Body.Close()
	for in := bufio.NewReader(resp.Body); !enough(lines, state); {
		head := must(in.ReadString('\n'))
		data := strings.TrimPrefix(must(in.ReadString('\n')), "data: ")
		must(in.ReadString('\n'))
		if head == "event: state\n" {
			s.w.check(json.Unmarshal([]byte(data), &state))
		} else {
			lines = append(lines, data)
			same(s.w, "the id", head, fmt.Sprintln("id:", after+len(lines)))
		}
	}
	return lines, state
}

func asks(_ []string, state protocol.State) bool { return state.Question != nil }

func TestARequestNeedsTheTokenItsOriginAndItsHost(t *testing.T) {
	w := newWorld(t)
	w.run().want(0)
	s := w.servePage("--allow-host=tunnel.example")
	w.has(s.stderr.String(), "█▀▀▀▀▀█")
	port := s.base[strings.LastIndexByte(s.base, ':'):]
	for path, body := range map[string]string{
		"/api/devices":     "",
		"/api/sessions":    "",
		s.session("/diff"): "",
		s.session("/stop"): "{}",
	} {
		for _, headers := range [][]string{
			nil, {"Origin", s.base}, {"Host", "localhost" + port}, {"Host", "tunnel.example", "Origin",
				"https://tunnel.example"},
		} {
			w.lacks(s.ask(path, body, headers...)[:4], "401", "403")
		}
		for _, headers := range [][]string{
			{"Authorization", ""},
			{"Authorization", "Bearer "},
			{"Authorization", "Bearer " + s.token[1:]},
		} {
			w.has(s.ask(path, body, headers...), "401 open the link")
		}
		for _, headers := range [][]string{
			{"Origin", "http://127.0.0.1:1"},
			{"Origin", "null"},
			{"Host", "evil.example" + port},
			{"Host", "evil.example", "Origin", "http://evil.example"},
		} {
			w.has(s.ask(path, body, headers...), "403 ")
		}
	}
	w.has(s.ask("/", "", "Authorization", "")+s.ask("/", "", "Host", "evil.example"), "200 <!doctype", "403 ")
	w.has(s.ask("/api/sessions/..%2F..%2Fx/events", ""), "404 ")
	w.has(s.ask(s.session("/message"), "{"), "400 ")
	w.has(s.ask(s.session("/message"), `{"text":" "}`), "409 a message is text")

	w.need("openssl")
	w.sh("cd; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem " +
		"-subj /CN=x -addext subjectAltName=IP:127.0.0.1 2>/dev/null")
	w.chock("serve", "--tls-cert=../cert.pem", "--tls-key=../cert.pem").want(1, "in PEM")
	secure := w.servePage("--tls-cert=../cert.pem", "--tls-key=../key.pem")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.read("../cert.pem")))
	secure.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	w.has(secure.link+secure.ask("/api/sessions", ""), "https://", "do the task")
	w.has(secure.ask("/api/sessions", "", "Authorization", "Bearer "+s.token), "401 ")
}

func TestClientsGetOneDecisionAndEveryEventOnce(t *testing.T) {
	w := newDaemonWorld(t)
	w.dollarARequest("1000.0") // with no price, so many long replies would pass the default budget
	steps := []fakemodel.Step{gated}
	for i := range 150 { // far more than a socket's buffers hold
		steps = append(steps,
			fakemodel.Step{Text: strings.Repeat("words ", 20_000), Calls: fakemodel.Run("echo", fmt.Sprint(i)).Calls})
	}
	w.model.Play(append(steps, change("b.txt", "b"))...)
	run := w.launch("run", "task")
	w.awaitGate()
	s := w.servePage()
	stalled := s.open(s.session("/events"), "")
	defer stalled.Body.Close()
	steady := s.open(s.session("/events"), "") // so that somebody is there to ask, even once the stalled one is dropped
	defer steady.Body.Close()
	go func(body io.Reader) { _, _ = io.Copy(io.Discard, body) }(steady.Body)
	w.openGate()
	var all []string
	var state protocol.State
	for state.Question == nil {
		var more []string
		more, state = s.events(len(all)-1,
			func(lines []string, state protocol.State) bool { return len(lines) == 37 || state.Question != nil })
		all = append(all, more...)
	}

	w.has(s.ask(s.session("/diff?question="+state.Question.ID), ""), "+b")
	reply := func(id, answer string) string {
		return s.ask(s.session("/answer"), fmt.Sprintf(`{"question":%q,"answer":%q}`, id, answer))
	}
	w.has(reply("another", "yes")+reply(state.Question.ID, "maybe"), "no longer open", "not one of its answers")
	replies := make([]string, 8)
	var clients sync.WaitGroup
	for i := range replies {
		clients.Go(func() { replies[i] = reply(state.Question.ID, []string{"yes", "no"}[i%2]) })
	}
	clients.Wait()
	same(w, "answers that were taken", strings.Count(strings.Join(replies, "|"), "200 "), 1)
	winner := slices.Index(replies, "200 ") % 2
	run.wait().want([]int{0, 3}[winner])
	for range 2 {
		rest, _ := s.events(len(all)-1, func(lines []string, _ protocol.State) bool {
			return strings.Contains(strings.Join(lines, ""), `"session.end"`)
		})
		same(w, "the stream is the log",
			strings.Join(append(slices.Clip(all), rest...), "") == w.read(w.newest().Path), true)
		w.has(rest[0], `"answer":"`+[]string{"yes", "no"}[winner]+`","by":"browser"`)
	}
}

func TestFromATerminalToThePhoneAndBack(t *testing.T) {
	w := newDaemonWorld(t)
	w.dollarARequest("100.0")
	const markup = `<img src=x onerror="document.title='owned'"><script>alert(1)</script>`
	steps := []fakemodel.Step{
		fakemodel.Use("update_plan", `{"steps":[{"id":"1","text":"Write `+
			`it","status":"done"},{"id":"2","text":%s,"status":"in_progress"}]}`, markup), gated,
		fakemodel.Use("write_file", `{"path":"<b>name.txt","content":%s}`, markup+"\u202e"+strings.Repeat("wide", 100)),
		fakemodel.Shell(commitAll),
		fakemodel.Say("**Done** with `<i>` " + markup + " [link](javascript:alert(1))"), fakemodel.Use("ask_user",
			`{"question":"Which colour?"}`), fakemodel.Say("Revived."),
	}
	for i := range steps {
		steps[i].Input = 10_000
	}
	w.model.Play(steps...)
	run := w.onTerminal(binary(), "run", "the task")
	w.detachAtGate(func() {}).want(0)
	run.end().want(8, "plan: 1. [done] Write it; 2. [in_progress] "+markup)

	s := w.servePage()
	b := w.browse(s.link).shows("the task", "needs you").taps("#sessions a")
	b.shows("Done with <i> "+markup+" link (javascript:alert(1))", "Apply?", "<b>name.txt", "+"+markup+`\u202e`,
		"$0.0500")
	b.taps("#tasks").shows("1 of 2 done", "Write it\n"+markup).taps("#tasks").looksRight("story")
	same(w, "what markup made", b.value(`document.querySelectorAll("body img, main script, main a[href^=java], `+
		`main i").length + document.title`), "0(1) Chock: the task")

	// The phone is paired, so it needs no link after a restart. Its draft waits through that, and answers nothing.
	b.types("#message", "one more thing")
	s.stop()
	b.finds("#offline")
	w.servePage()
	b.reloads().shows("Apply?").reads("#message", "one more thing")

	// The page must pick up where its connection was cut.
	b.value("current.stream.renew()")
	b.taps("button[name=yes]").shows("Yes\ntester at 127.0.0.1, on the page", "Applied to main", "finished")
	same(w, "times that the reply shows", strings.Count(b.value("document.body.innerText"), "Done with"), 1)
	w.has(w.read("<b>name.txt"), markup)
	w.chock("sessions", "verify").want(0)
	b.taps("#changes").shows("+" + markup).taps("#changes")

	b.taps("#submit").shows("Which colour?").types("#answer", "blue").taps("#question .main")
	b.shows("Revived.", "finished", "$0.0700")
	w.has(w.lastRequest().Told()+strings.Join(w.results(), ""), "one more thing", "blue")
	w.chock("usage").want(0, "$0.0700")
}

func TestAMessageReachesARunningAgent(t *testing.T) {
	w := newWorld(t)
	w.model.Play(gated, change("b.txt", "b"), fakemodel.Say("Done."), change("b.txt", "better"))
	run := w.onTerminal(binary(), "run", "task")
	w.awaitGate()
	s := w.servePage()
	w.has(s.ask(s.session("/message"), `{"text":"be brief"}`), "200")
	w.openGate()
	_, state := s.events(-1, asks)
	w.has(w.model.Requests()[1].Told(), "be brief")
	w.has(s.ask(s.session("/diff"), ""), "+b")
	w.has(s.ask(s.session("/message"), `{"text":"not like that"}`)+s.ask(s.session("/answer"),
		`{"question":"`+state.Question.ID+`","answer":"no"}`), "200 200")
	run.answer("answered elsewhere, in a browser: no", "").answer("2 commits", "").
		answer(applyPrompt, "y\n").end().want(0)
	same(w, "the file", w.read("b.txt"), "b\nbetter\n")
}

func TestAQuestionOutlastsThePageThatWasAsked(t *testing.T) {
	w := newWorld(t)
	s := w.servePage()
	askAndLeave := func(route string) *process {
		w.model.Play(gated, change("b.txt", "b"))
		run := w.launch("run", "task")
		w.awaitGate()
		stream := s.open(s.session(route), "")
		defer stream.Body.Close()
		in := bufio.NewReader(stream.Body)
		for line := ""; !strings.Contains(line, `"running":true`); {
			line = must(in.ReadString('\n'))
		}
		w.openGate()
		w.awaitApplyQuestion()
		return run
	}
	askAndLeave("/events").wait().want(3) // a program that hangs up is not waited for
	run := askAndLeave("/events?page")
	s.stop()
	w.chock("sessions").want(0, "needs you")
	w.chock("approve", "--yes").want(0)
	run.wait().applied()
}
