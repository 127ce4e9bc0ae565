package e2e

import (
	"encoding/json"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"chock/internal/sessionlog"
	"chock/internal/testutil/chromium"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/vterm"
	"chock/internal/ui/webui"
)

// lossyRelay is a network that can fail without a word. A connection that was open during a failure, or was made
// during one, drops its bytes for ever and is never closed, as after a router has forgotten it.
type lossyRelay struct {
	address string
	// failures is odd while the network is down.
	failures atomic.Int64
}

func (w *world) relayTo(target string) *lossyRelay {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &lossyRelay{address: l.Addr().String()}
	var conns sync.Map
	w.Cleanup(func() {
		_ = l.Close()
		for conn := range conns.Range {
			_ = conn.(net.Conn).Close()
		}
	})
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			conns.Store(near, true)
			born := r.failures.Load()
			if far, err := net.Dial("tcp", target); err == nil {
				conns.Store(far, true)
				go r.carry(far, near, born)
				go r.carry(near, far, born)
			}
		}
	}()
	return r
}

func (r *lossyRelay) carry(to io.WriteCloser, from io.Reader, born int64) {
	for data := make([]byte, 32<<10); ; {
		n, err := from.Read(data)
		isAlive := born%2 == 0 && born == r.failures.Load()
		if isAlive {
			_, _ = to.Write(data[:n]) // the other direction sees the same failure
		}
		if err != nil && isAlive {
			_ = to.Close()
		}
		if err != nil {
			return
		}
	}
}

func TestThePageShowsADeadConnectionAndComesBack(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.model.Play(gated, change("b.txt", "b"), fakemodel.Say("Said in the dark."))
		run := w.launch("run", "task")
		w.awaitGate()
		s := w.servePage()
		relay := w.relayTo(strings.TrimPrefix(s.base, "http://"))
		b := w.browseIn(window, "http://"+relay.address+"/?token="+s.token+"#"+w.newest().ID)
		b.finds("#stop").reads("#standing .state", "running")
		b.value(`new MutationObserver(() => window.wasOffline = true).observe($("offline"), {attributes: true})`)
		time.Sleep(14 * time.Second) // longer than the page bears silence
		same(w, "whether a quiet session looked dead", b.value("window.wasOffline"), "undefined")

		relay.failures.Add(1)
		cut := time.Now()
		w.openGate()
		b.finds("#offline") // it gives up after 30 seconds
		w.Logf("the dead connection showed after %v", time.Since(cut))
		b.reads("#standing .state", "unknown").looksRight("offline")
		b.types("#message", "kept").taps("#submit").finds("#trouble").reads("#message", "kept")

		relay.failures.Add(1)
		back := time.Now()
		b.shows("Said in the dark.", "Apply?").reads("#offline:not([hidden])", "")
		w.Logf("the page was back after %v", time.Since(back))
		b.reads(".reply", "Said in the dark.").reads("#standing .state", "needs you").taps("button[name=yes]")
		run.wait().applied()
	})
}

func TestThePagesListShowsADeadConnection(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.model.Play(gated)
		run := w.launch("run", "task")
		w.awaitGate()
		s := w.servePage()
		relay := w.relayTo(strings.TrimPrefix(s.base, "http://"))
		b := w.browseIn(window, "http://"+relay.address+"/?token="+s.token).reads("nav .state", "running")
		relay.failures.Add(1)
		b.finds("#offline").reads("nav .state", "unknown")
		w.openGate()
		run.wait()
		relay.failures.Add(1)
		b.reads("nav .state", "finished").reads("#offline:not([hidden])", "")
	})
}

func TestNeitherADraftNorAReloadAnswersAQuestion(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.run().want(0)
		other := w.newest().ID
		w.model.Play(gated, fakemodel.Use("ask_user", `{"question":"Should the old uploads be deleted?"}`),
			change("b.txt", "b"), fakemodel.Say("Done."))
		run := w.launch("run", "Move the uploads") // with no terminal, it can ask only the page
		w.awaitGate()
		id := w.newest().ID
		b := w.browseIn(window, w.servePage().link).enters(other).types("#message", "yes, for the other")
		b.enters(id).reads("#message", "").finds("#stop").types("#message", "be brief")
		w.openGate()
		b.finds("#answer").reads("#answer", "").reads("#message", "be brief").looksRight("ask")

		b.types("#answer", "keep them").reloads().reads("#answer", "keep them").taps("#submit").shows("Queued")
		b.enters(other).reads("#message", "yes, for the other").enters(id)
		same(w, "results before the answer", len(logged[sessionlog.ToolResult](w)), 1)
		b.taps("#question .main").shows("Apply?").reads(".answer", "keep themtester at 127.0.0.1")
		w.has(w.lastRequest().Told(), "be brief")
		w.lacks(w.lastRequest().Told()+strings.Join(w.results(), ""), "for the other")

		b.reloads().reloads().taps("button[name=yes]")
		run.wait().applied()
	})
}

func (s *served) stop() {
	s.w.check(s.cmd.Process.Kill())
	s.wait()
}

func TestAPairedDeviceOutlastsTheServerUntilItIsUnpaired(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.run().want(0)
		s := w.servePage()
		b := w.browseIn(window, s.link).shows("do the task").taps("#open-settings").finds("#devices button")
		if !window.Touch { // on plain loopback, a computer's browser is paired only on request
			b.reads("#devices button", "Pair").taps("#devices button")
		}
		b.reads("#devices button", "Unpair").looksRight("settings")
		w.lacks(b.value("location.href"), s.token)
		asDevice := []string{"Authorization", "Bearer " + b.value("token")}
		w.has(s.ask("/api/devices", "{}", asDevice...), "409 ")
		w.lacks(w.sh("cat "+w.state("serve/devices/*")), b.value("token"))

		s.stop()
		b.finds("#offline")
		again := w.servePage()
		same(w, "the address", again.base, s.base)
		b.reads("#offline:not([hidden])", "").opens(s.base+"/#"+w.newest().ID).shows("do the task", "finished")
		w.has(again.ask("/api/sessions", "", asDevice...), "200 ")

		var devices []webui.Device
		w.check(json.Unmarshal([]byte(w.chock("serve", "devices", "--json").want(0).stdout.String()), &devices))
		w.chock("serve", "unpair", "../x").want(1)
		w.chock("serve", "unpair", devices[0].ID).want(0)
		w.lacks(b.finds("#locked").looksRight("unpaired").textOf("#transcript, #sessions"), "do the task")
		w.has(again.ask("/api/sessions", "", asDevice...), "401 ")

		// An unpaired device cannot come back by a link in its history.
		newestLink := func(number int) string {
			w.await("a new link", func() bool { return strings.Count(again.stdout.String(), "\n") == number })
			return strings.Fields(again.stdout.String())[number-1]
		}
		b.opens(again.link).finds("#locked").opens(newestLink(2) + "#settings").finds("#devices button")
		if !window.Touch {
			b.taps("#devices button")
		}
		second := newestLink(2)
		b.taps("#devices .danger").finds("#locked").opens(second).finds("#locked")
		b.opens(newestLink(3)).shows("do the task")
	})
}

func TestThePageNotifiesWhenASessionNeedsThePerson(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.model.Play(gated, change("b.txt", "b"), fakemodel.Say("Done."))
		run := w.onTerminal(binary(), "run", "the task")
		w.awaitGate()
		b := w.browseIn(window, w.servePage().link+"#settings").finds("#notify")
		must(chromedp.Call(b.ctx, browser.SetPermission, browser.SetPermissionParams{
			Permission: &browser.PermissionDescriptor{Name: "notifications"},
			Setting:    browser.PermissionSettingGranted,
		}))
		// Each notification is still shown. As on a real phone, one there has to come from the service worker.
		b.value(`(window.shown = [], window.Notification = new Proxy(Notification, {construct(real, [title, options]) {
			if (matchMedia("(pointer: coarse)").matches) throw new TypeError("Illegal constructor");
			const made = new real(title, options);
			shown.push(made);
			return made;
		}}), ServiceWorkerRegistration.prototype.showNotification = new Proxy(
			ServiceWorkerRegistration.prototype.showNotification, {async apply(real, worker, [title, options]) {
			await real.call(worker, title, options);
			shown.push({title, ...options});
		}}))`)
		awaitShown := func(phrase string) {
			w.Helper()
			const all = `shown.map((n) => n.title + "/" + n.body) + $("trouble").innerText`
			w.has(poll(func() string { return b.value(all) }, vterm.Shows(phrase)), phrase)
		}
		b.taps("#notify").reads("#notify", "Turn off").reads("nav .state", "running")
		awaitShown("Chock/")
		w.openGate()
		awaitShown("project: needs you/Apply?\nthe task")
		same(w, "the tab's title", b.value("document.title"), "(1) Chock")
		run.answer(applyPrompt, "y\n").end().want(0)
		awaitShown("project: finished/the task")
	})
}

func TestStateAndCostReadTheSameEverywhere(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.dollarARequest("100.0")
		b := w.browseIn(window, w.servePage().link)
		agree := func(state, cost string) {
			w.Helper()
			id := w.newest().ID
			row := `nav a[href="#` + id + `"] `
			b.enters(id).reads("#standing :is(.state, .cost)", state+"|"+cost)
			b.reads(row+":is(.state, .cost)", state+"|"+cost)
			for _, command := range []string{"sessions", "usage"} {
				_, line, _ := strings.Cut(w.chock(command).want(0).stdout.String(), id)
				line, _, _ = strings.Cut(line, "\n")
				w.has(line, "  "+state, "  "+cost)
			}
		}
		paid := func(step fakemodel.Step) fakemodel.Step {
			step.Input = 10_000
			return step
		}

		w.model.Play(paid(change("b.txt", "b")), paid(fakemodel.Say("Done.")))
		w.chock("run", approve, "--policy-rule=workspace.integrate=deny", "Add retries to the uploader").want(0)
		agree("left at its ref", "$0.0200")
		same(w, "the state for programs", w.newest().Summarize().State, string(sessionlog.Finished))

		w.model.Play(paid(gated))
		run := w.launch("run", "Upgrade the test runner")
		w.awaitGate()
		agree("running", "$0.0100")
		b.taps("#stop")
		w.lacks(run.wait().want(143).output(), "signal")
		agree("stopped", "$0.0100")
		w.lacks(b.value("document.body.innerText"), "signal")

		w.model.Play(paid(spawn("look")), paid(fakemodel.Say("Seen.")), paid(fakemodel.Say("Done.")))
		w.chock("run", "Find the slow query").want(0)
		const both = "$0.0200, subagents $0.0100"
		parent := `nav a[href="#` + w.newest().ID + `"] .cost`
		b.enters(w.newest().ID).reads(parent+", #standing .cost", both+"|"+both)

		w.model.Play(paid(fakemodel.Say("Hello.")))
		w.fullScreen().says("Explain the cache", "Hello.")
		agree("idle", "$0.0100")

		w.model.Play(paid(change("c.txt", "c")), paid(fakemodel.Say("Done.")))
		w.onTerminal(binary(), "run", "Fix the flaky login test").answer(applyPrompt, "")
		agree("needs you", "$0.0200")
		b.value(`location.hash = ""`)
		b.finds("nav .prompt").looksRight("list")
	})
}
