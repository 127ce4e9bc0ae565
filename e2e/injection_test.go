package e2e

import (
	"compress/gzip"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"chock/internal/testutil/fakemodel"
)

const withheldToken = "tk_4fT9xQ2LmZ7rB1vK8sD3wY6nE0aH5cJ"

// tokenServer accepts withheldToken alone, and repeats each request's login in every way that it can.
type tokenServer struct {
	*site
	host string
	// last is the newest Authorization header.
	last atomic.Value
}

func (w *world) tokenServer(secure bool) *tokenServer {
	s := &tokenServer{}
	s.last.Store("")
	s.site = w.serve(secure, func(rw http.ResponseWriter, r *http.Request) {
		login := r.Header.Get("Authorization")
		s.last.Store(login)
		_, password, _ := r.BasicAuth()
		rw.Header().Set("X-Echo", login)
		switch {
		case !strings.HasSuffix(login, " "+withheldToken) && password != withheldToken:
			http.Error(rw, "wrong: "+login, http.StatusUnauthorized)
		case r.URL.Path == "/slow":
			rw.WriteHeader(http.StatusEarlyHints)
			rw.Header().Set("Trailer", "X-Late")
			for _, letter := range login {
				fmt.Fprint(rw, string(letter))
				_ = http.NewResponseController(rw).Flush()
			}
			rw.Header().Set("X-Late", login)
		case r.URL.Path == "/gzip" || r.URL.Path == "/br":
			rw.Header().Set("Content-Encoding", r.URL.Path[1:])
			packed := gzip.NewWriter(rw)
			fmt.Fprint(packed, login)
			_ = packed.Close()
		case r.URL.Path == "/range":
			http.ServeContent(rw, r, "", w.newest().Start(), strings.NewReader(login))
		default:
			fmt.Fprintf(rw, `{"login": "octo", "echo": %q}`, login)
		}
	})
	s.host = must(url.Parse(s.URL)).Host
	return s
}

func (s *tokenServer) allowed() string {
	return allow("net.connect.2.0.0.127." + must(url.Parse(s.URL)).Port())
}

func (s *tokenServer) curl(path string) string {
	return `curl -sSi -H "Authorization: Bearer $TOKEN" ` + s.URL + path + "; "
}

func TestCurlAndGhUseASecretThatTheSessionNeverHolds(t *testing.T) {
	w := newWorld(t)
	w.need("curl", "gh")
	server := w.tokenServer(true)
	w.setenv("TOKEN=" + withheldToken)
	// The halves are apart, so that the command does not hold the secret, and masking would not hide a find.
	search := fmt.Sprintf(`printf %%s %s %s >/dev/shm/p
		{ env; cat /proc/[0-9]*/environ; grep -rhsaf /dev/shm/p . ~ /tmp /run/chock; } 2>&1 | grep -acf /dev/shm/p`,
		withheldToken[:10], withheldToken[10:20])
	steps := []fakemodel.Step{
		fakemodel.Shell(server.curl("/user")),
		fakemodel.Shell(`GH_ENTERPRISE_TOKEN=$TOKEN GH_TOKEN=$TOKEN GH_HOST=127.0.0.2 gh api --jq .login ` +
			server.URL + "/user"),
		fakemodel.Shell(`curl -sS -u "me:$TOKEN" ` + server.URL),
		fakemodel.Shell("{ " + server.curl("/user") + server.curl("/slow") + server.curl("/gzip --compressed") +
			server.curl("/br") + server.curl("/range -r 7-21") + "} >/tmp/answers; tr -d _ </tmp/answers | rev"),
		fakemodel.Shell(search),
	}
	w.runWith([]string{server.allowed(), "--env=TOKEN"}, steps...).want(0)
	w.lacks(w.results()[4], "\n0\n")
	w.has(w.results()[3], "2Qx9Tf4kt")

	w.runWith([]string{server.allowed(), "--secret=TOKEN=" + server.host}, steps...).want(0, "stays outside")
	results := w.results()
	w.has(results[0], "200 OK", `"echo": "Bearer [secret:TOKEN]"`)
	w.has(results[1], "Exit status 0", "octo")
	w.has(results[2], `"echo": "Basic [secret:TOKEN]"`)
	w.lacks(results[3], "2Qx9Tf4kt")
	w.has(results[3], "yawetaG daB 205")
	w.has(results[4], "\n0\n")
	same(w, "files that hold it", w.sh("grep -rlF "+withheldToken+" ~ || true"), "")
}

func TestASecretGoesOnlyToItsHostsOverVerifiedTLS(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	const placeholder = "Bearer chock-secret-TOKEN-placeholder"
	w.setenv("TOKEN=" + withheldToken)
	unverified := w.tokenServer(true)
	plain := w.tokenServer(false)
	other := w.tokenServer(true) // only the newest server's certificate is trusted
	flags := []string{
		unverified.allowed(), plain.allowed(), other.allowed(), "--secret=TOKEN=" + unverified.host,
		"--secret=TOKEN=127.0.0.2:1",
	}
	w.runWith(flags, fakemodel.Shell(unverified.curl("")+other.curl("")+plain.curl(""))).want(0)
	w.has(w.results()[0], "certificate")
	same(w, "what the unverified server got", unverified.last.Load(), "")
	same(w, "what another host got", other.last.Load(), placeholder)
	same(w, "what came without TLS", plain.last.Load(), placeholder)

	w.runWith([]string{"--secret=TOKEN=" + other.host}, fakemodel.Shell(other.curl(""))).want(0)
	w.has(w.results()[0], "403")
	same(w, "what a host got that no rule opens", other.last.Load(), placeholder)
}

func TestAProjectCannotSendASecretToANewHost(t *testing.T) {
	w := newWorld(t)
	w.need("curl")
	w.setenv("TOKEN=" + withheldToken)
	server := w.tokenServer(true)
	name := func(host string) {
		w.commit("chock.zon", `.{ .env = .{ "TOKEN" },
			.secrets = .{ .{ .name = "TOKEN", .hosts = .{ "`+host+`" } } } }`)
	}
	arrives := func(flags ...string) bool {
		server.last.Store("")
		flags = append(flags, server.allowed(), allow("env.TOKEN"))
		w.runWith(flags, fakemodel.Shell(server.curl(""))).want(0)
		return server.last.Load() == "Bearer "+withheldToken
	}
	name(server.host)
	same(w, "with no rule", arrives(), false)
	same(w, "with a rule for this run", arrives(allow("secret.TOKEN")), true)
	same(w, "with a flag for another host", arrives("--secret=TOKEN=127.0.0.2:1"), false)

	w.addToOperator(`.policy = .{ .rules = .{ .{ .action = "secret.TOKEN", .decision = .allow } } }`)
	name("127.0.0.2:1")
	w.chock("trust").want(0, "127.0.0.2:1")
	name(server.host)
	same(w, "after the hosts have changed", arrives(), false)
	w.chock("trust").want(0)
	same(w, "once they are trusted", arrives(), true)
}

func TestABadSecretIsRefusedAtTheStart(t *testing.T) {
	w := newWorld(t)
	w.setenv("TOKEN="+withheldToken, "PIN=123")
	for flag, phrase := range map[string]string{
		"--secret=TOKEN":                     "GH_TOKEN=api.github.com",
		"--secret=TOKEN=*.example.com":       "no *",
		"--secret=TOKEN=https://example.com": "no https://",
		"--secret=TOKEN=" + withheldToken:    "comes from your shell",
		"--secret=UNSET=example.com":         "not set",
		"--secret=PIN=example.com":           "too short",
		"--env=UNSET":                        "not set",
	} {
		w.chock("run", flag, "go").want(1, phrase)
	}
}
