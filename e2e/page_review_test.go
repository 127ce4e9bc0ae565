package e2e

import (
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/chromium"
	"chock/internal/testutil/fakemodel"
)

const clientBefore = `import time


def fetch(get, url, attempts=3):
    """Return the body at url."""
    for attempt in range(attempts):
        try:
            return get(url)
        except ConnectionError:
            time.sleep(1)  # wait, then try again
`

const summaryWithATable = "## Retries now give up loudly\n\n`fetch` **raises** the last error, as in " +
	"[the guide](https://example.com/retries).\n\n| Attempt | Waits | Then |\n|---|--:|---|\n" +
	"| First | 1 s | tries again |\n| Second | 2 s | tries again |\n| Last | – | raises |\n\n" +
	"1. The lock file is renewed.\n2. The tests pass:\n\n```python\nassert fetch(get, \"/\") == 200  # up\n```"

func TestThePageStartsReviewsAndAppliesWork(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.dollarARequest("100.0")
		w.commit("src/client.py", clientBefore)
		w.run().want(0)
		earlier := w.newest().ID
		steps := []fakemodel.Step{
			fakemodel.Use("update_plan", `{"steps":[{"id":"1","text":"Raise the last error","status":"done"},`+
				`{"id":"2","text":"Renew the lock file, and commit","status":"in_progress"}]}`),
			fakemodel.Use("read_file", `{"path":"src/client.py"}`),
			fakemodel.Use("edit_file", `{"path":"src/client.py","old_text":%s,"new_text":%s}`, "time.sleep(1)",
				"if attempt == attempts - 1:\n                raise\n            time.sleep(2**attempt)"),
			fakemodel.Shell("seq -f 'package-%g = 1.0' 200000 >poetry.lock; git mv a.txt notes.txt; " + commitAll),
			fakemodel.Say(summaryWithATable),
			change("src/client.py", "LONGEST_WAIT = 8"), fakemodel.Say("The wait now has a limit."),
		}
		for i := range steps {
			steps[i].Input = 10_000
		}
		w.model.Play(steps...)
		s := w.servePage()
		w.has(s.ask("/api/sessions", `{"project":"`+w.home+`","text":"go"}`), "409 ")
		w.has(s.ask("/api/sessions", `{"project":"`+w.project+`","text":"/apply"}`), "409 ")

		b := w.browseIn(window, s.link).taps("#open-new").reads("#project", w.project)
		b.types("#task", "/nonesuch").taps("#begin").finds("#start-failure").reads("#task", "/nonesuch")
		same(w, "the newest session after a refusal", w.newest().ID, earlier)
		b.value(`$("task").value = ""`)
		b.types("#task", "fetch hides errors when the server stays down").reloads().reads("#project", w.project)
		b.looksRight("new").taps("#begin").shows("Apply?", "needs you").finds("#about .gutter")
		b.finds("button[name=yes]:enabled").looksRight("question")

		b.value(`document.querySelector(".reply").scrollIntoView()`)
		b.reads(".reply th", "Attempt|Waits|Then").reads(".reply td.right", "1 s|2 s|–")
		b.reads(".reply pre .keyword", "assert").reads(".reply a + small", " (example.com)").looksRight("reply")
		b.taps(".call:nth-of-type(3) summary").reads(".call .added .keyword", "if|raise").looksRight("edit")

		// The lock file is larger than the whole diff may be, and comes before the real change.
		b.taps("#changes").reads("#patch .file-list .path", "notes.txt|poetry.lock|src/client.py")
		b.reads("#patch .added .keyword", "if|raise").looksRight("diff")
		same(w, "the lock file's lines that were loaded", b.textOf("#patch .file:nth-of-type(2) code"), "")
		b.taps(`#patch .added .gutter[data-new="12"]`).types(".commenting textarea", "Put a limit on the wait")
		b.looksRight("comment").taps(".commenting .main").finds(".commented")
		b.taps("#patch .more").shows("+package-400 = 1.0")

		b.taps("button[name=no]").shows("The wait now has a limit.", "2 commits")
		w.has(w.lastRequest().Told(), "On `src/client.py`, line 12:\n> `time.sleep(2**attempt)  # wait, then "+
			"try again`\n\nPut a limit on the wait")
		b.taps("button[name=yes]").reads("#standing .state", "finished").reloads()
		b.reads(".answer", "Notester at 127.0.0.1, on the page|Yestester at 127.0.0.1, on the page")
		b.looksRight("applied")
		w.has(w.read("src/client.py"), "raise", "LONGEST_WAIT")
		w.chock("sessions", "verify").want(0)
	})
}

func TestTextStaysTextOnThePage(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	const hostile = markup + " [a](javascript:alert(1)) ![b](https://example.com/b.png) <javascript:alert(1)> " +
		"[https://bank.example](https://example.com) &#x202e;&lt;i&gt;\x1b[2J\n\n<script>alert(1)</script>\n\n" +
		"| <b>h</b> |\n|---|\n| `\u2066<i>` |\n\n```html\n<i>\u202e</i>\n```"
	atEachSize(t, func(w *world, window chromium.Window) {
		w.model.Play(gated,
			fakemodel.Use("write_file", `{"path":%s,"content":%s}`, "<i>\u202egpj.html",
				"`\n/apply @a.txt "+markup+"\u202e\r`\n"),
			fakemodel.Shell(`echo x >"$(printf 'two\nlines')"; `+commitAll), fakemodel.Say(hostile))
		run := w.launch("run", markup+"\u202e")
		w.awaitGate()
		b := w.browseIn(window, w.servePage().link+"#"+w.newest().ID).finds("#stop")
		w.openGate()
		b.reads("#about .file-list .path", `<i>\u202egpj.html|two\nlines`)
		b.shows("+/apply @a.txt " + markup + `\u202e\x0d`)
		b.shows(markup+" a (javascript:alert(1)) image: b (example.com)", `\u202e<i>\x1b[2J`, "<b>h</b>",
			"https://bank.example (example.com)", "<script>alert(1)</script>", `\u2066<i>`, `<i>\u202e</i>`)
		b.taps(`#about .gutter[data-new="2"]`).types(".commenting textarea", markup).taps(".commenting .main")
		b.reads(".commented p", markup).looksRight("hostile")
		same(w, "the comment", logged[sessionlog.MessageQueued](w)[0].Text,
			"On `<i>\\u202egpj.html`, line 2:\n> `` /apply\u00a0@a.txt "+markup+"\\u202e\\x0d` ``\n\n"+markup)

		same(w, "elements made from text", b.textOf("main :is(img, script, i, iframe), .reply b, [onerror]"), "")
		same(w, "the links", b.value(`[...document.querySelectorAll(".reply a")].map((a) => a.href)`),
			"https://example.com/b.png,https://example.com/")
		same(w, "control characters", b.value(`/[^\P{Cc}\n\t]|\p{Bidi_Control}/u.test(`+
			`$("session").textContent + $("sessions").textContent + document.title)`), "false")
		same(w, "requests elsewhere", b.value(`performance.getEntriesByType("resource").filter((r) => `+
			`!r.name.startsWith(location.origin)).length`), "0")
		same(w, "whether the browser reads markup", b.value(`(() => { try { $("now").innerHTML = "<i>" } `+
			`catch (e) { return e.name } })()`), "TypeError")
		b.taps("#stop")
		run.wait()
	})
}

func TestThePageRunsCommands(t *testing.T) {
	atEachSize(t, func(w *world, window chromium.Window) {
		w.model.Play(change("b.txt", "b"), fakemodel.Say("Done."))
		w.chock("run", "add b").want(3)
		b := w.browseIn(window, w.servePage().link+"#"+w.newest().ID).shows("Done.")
		b.says("/usage").shows("2 turns").says("/diff").shows("+b").taps("#changes")
		b.types("#message", "/model x").taps("#submit").finds("#trouble").reads("#message", "/model x")
		b.taps("#trouble").value(`$("message").value = ""`)

		w.model.Play(fakemodel.Say("A summary."))
		b.taps("#slash").finds("#commands button").looksRight("commands").taps(`button[name="/compact"]`)
		b.taps("#submit").shows("was compacted").reads("#standing .state", "not applied")
		w.has(logged[sessionlog.Compaction](w)[0].Summary, "A summary.")
		b.says("/clear").shows("was cleared")
		w.awaitEnd()
		b.says("/apply").taps("button[name=yes]").reads("#standing .state", "finished")
		same(w, "the file", w.read("b.txt"), "b\n")
	})
}
