package e2e

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func fetch(url string) fakemodel.Step { return fakemodel.Use("fetch_url", `{"url":%s}`, url) }

func (s *site) fetching() string { return strings.Replace(s.action(), "connect", "fetch", 1) }

// together makes one reply of several steps' calls.
func together(steps ...fakemodel.Step) (all fakemodel.Step) {
	for _, step := range steps {
		all.Calls = append(all.Calls, step.Calls...)
	}
	return all
}

func TestEachHopOfAFetchIsDecided(t *testing.T) {
	w := newWorld(t)
	other := w.serve(false, hello)
	first := w.serve(true, func(rw http.ResponseWriter, r *http.Request) {
		http.Redirect(rw, r, cmp.Or(r.URL.Query().Get("to"), "/round"), http.StatusFound)
	})
	w.runWith([]string{allow(first.fetching()), allow(other.fetching())}, fetch(first.URL+"?to="+other.URL)).want(0)
	w.has(w.results()[0], "Status 200 from "+other.URL, "hello from outside")

	w.runWith([]string{allow(first.fetching()), allow("net.fetch.*"), allow(other.action())},
		fetch(first.URL+"?to="+other.URL), fetch(first.URL+"?to=file:///etc/passwd"),
		fetch(first.URL), fetch(strings.Replace(other.URL, "127.0.0.2", "localhost", 1)),
		fetch("http://user:pw@127.0.0.2"), fetch("%zz")).want(0)
	w.inOrder(strings.Join(w.results(), "\n"), "redirects to "+other.URL+": "+other.fetching()+" was refused",
		"must start with http", "more than 10 times",
		"no rule names that host exactly", "no user or password", "not a URL")
	same(w, "requests to the other", other.requests(), "GET /")

	w.commit("chock.zon", `.{ .policy = .{ .rules = .{ .{ .action = "net.fetch.2.0.0.127", .decision = .allow } } } }`)
	w.run(fetch(other.URL)).want(0)
	w.has(w.results()[0], "chock trust")
	w.chock("trust").want(0)
	w.run(fetch(other.URL)).want(0)
	w.has(w.results()[0], "hello")
}

func TestFetchBoundsABodyAndReadsItsCharacterSet(t *testing.T) {
	w := newWorld(t)
	pages := map[string][2]string{
		"/latin": {"text/plain; charset=iso-8859-1", "caf\xe9\r\n"},
		"/meta": {"text/html",
			"<meta charset=shift_jis><script>hidden()</script><h1>\x93\xfa\x96\x7b</h1><a href=/next>on</a>"},
		"/bom":   {"text/plain", "\xff\xfeh\x00\xe9\x00"},
		"/late":  {"text/plain", strings.Repeat("a", 2000) + "é"},
		"/image": {"image/png", "\x89PNG\r\n\x1a\n\x00\x00"},
		"/long":  {"text/plain", strings.Repeat("line\n", 20_000) + "needle\n" + strings.Repeat("line\n", 20_000)},
	}
	server := w.serve(false, func(rw http.ResponseWriter, r *http.Request) {
		var out io.Writer = rw
		switch page, known := pages[r.URL.Path]; r.URL.Path {
		case "/huge":
			rw.Header().Set("Content-Length", "9000000000")
		case "/bomb":
			rw.Header().Set("Content-Encoding", "gzip")
			out = gzip.NewWriter(rw)
		case "/drip":
			_ = http.NewResponseController(rw).Flush()
			<-r.Context().Done()
			return
		default:
			if known {
				rw.Header().Set("Content-Type", page[0])
				fmt.Fprint(rw, page[1])
				return
			}
		}
		for chunk := bytes.Repeat([]byte("x"), 1<<16); r.Context().Err() == nil; {
			_, _ = out.Write(chunk)
		}
	})
	var steps []fakemodel.Step
	for _, path := range []string{"/latin", "/meta", "/bom", "/late", "/image", "/endless", "/huge", "/bomb", "/long"} {
		steps = append(steps, fetch(server.URL+path))
	}
	w.runWith([]string{allow(server.fetching())},
		append(steps, fakemodel.Use("fetch_url", `{"url":%s,"timeout_s":0.2}`, server.URL+"/drip"),
			fakemodel.Use("grep", `{"pattern":"needle","path":"/run/chock/output"}`))...).want(0)
	all := strings.Join(w.results(), "\n")
	w.inOrder(all, "café\n", "# 日本\n\non <"+server.URL+"/next>", "hé", "aé", "not text", "limit of 16 MiB",
		"GiB, larger than the limit", "limit of 16 MiB",
		"cut to its head and tail", "did not end within 200ms", ":20001:needle")
	w.lacks(all, "hidden()")
}

func TestTheReadsOfOneTurnRunTogetherAndTheRestInOrder(t *testing.T) {
	eachWire(t, func(w *world) {
		var arrived atomic.Int32
		all := make(chan struct{})
		server := w.serve(false, func(rw http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == 3 {
				close(all)
			}
			select { // none is answered until all are open
			case <-all:
				fmt.Fprint(rw, "page ", r.URL.Path)
			case <-r.Context().Done():
			}
		})
		read := fakemodel.Use("read_file", `{"path":"a.txt"}`)
		w.model.Play(together(fetch(server.URL+"/1"), read, fetch(server.URL+"/2"), fetch(server.URL+"/3"),
			change("a.txt", "four"), read))
		w.onTerminal(binary(), "run", approve, "--policy-rule="+server.fetching()+"=ask", "task").
			answer("Allow net.fetch", "a\n").end().want(0, "· fetch_url "+server.URL+"/3")
		results := w.results()
		w.inOrder(strings.Join(results, ""), "page /1", "three", "page /2", "page /3", "Exit status 0", "four")
		w.lacks(results[1], "four")
	})
}

func TestWebSearch(t *testing.T) {
	w := newWorld(t)
	search := fakemodel.Use("web_search", `{"query":"a&b=c d"}`)
	w.run(search).want(0)
	w.lacks(string(w.model.Requests()[0].Body), "web_search")
	const key = "brave-key-0123456789"
	engine := w.serve(false, func(rw http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case r.URL.Path == "/search" && query.Get("format") == "json":
			fmt.Fprintf(rw, `{"results":[{"title":"Vec<T>","url":"https://example.org/1","content":"for %s"}]}`,
				query.Get("q"))
		case r.URL.Path == "/res/v1/web/search" && r.Header.Get("X-Subscription-Token") == key:
			fmt.Fprint(rw,
				`{"type":"search","web":{"results":[{"title":"Two","url":"https://example.org/2","description":"<strong>bold</strong> &amp; more"}]}}`)
		default:
			http.Error(rw, r.Header.Get("X-Subscription-Token"), http.StatusUnauthorized)
		}
	})
	w.setenv("GOOD="+key, "BAD=wrong-"+key)
	for fields, want := range map[string]string{
		`.kind = .searxng`:                    "1. Vec<T>\n   https://example.org/1\n   for a&b=c d",
		`.kind = .brave, .token_env = "GOOD"`: "bold & more",
		`.kind = .brave, .token_env = "BAD"`:  "answered 401",
	} {
		w.speak(fakemodel.Anthropic)
		w.addToOperator(`.web_search = .{ .base_url = "` + engine.URL + `", ` + fields + ` },`)
		w.runWith([]string{allow("web.search")}, search).want(0)
		w.has(w.results()[0], want)
		w.lacks(w.read(w.newest().Path), key)
	}
	before := engine.requests()
	w.run(search).want(0)
	w.has(w.results()[0], "web.search was refused")
	same(w, "requests", engine.requests(), before)
}
