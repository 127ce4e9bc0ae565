package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"chock/internal/sandbox/proxy"
	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
	"chock/internal/testutil/testimage"
)

const allowServiceImages = "--policy-rule=image.*=allow"

const shopCompose = `services:
  app: {build: ., depends_on: [db, cache]}
  db:
    image: %s
    environment: {POSTGRES_PASSWORD: "${DB_PASSWORD:-test}", POSTGRES_DB: shop}
    ports: ["25432:5432"]
    volumes: ["data:/var/lib/postgresql/data", "./sql:/docker-entrypoint-initdb.d:ro"]
    healthcheck: {test: pg_isready -U postgres, interval: 10s, retries: 12}
  cache:
    image: %s
volumes: {data: }
`

// shopTests pass only on a database that holds its seed and nothing more, and that checks passwords.
const shopTests = `set -e
test "$(./sql.sh 'select name from orders')" = seed
test "$(redis-cli -h cache dbsize)" = 0
if PGPASSWORD=wrong psql -h localhost -p 25432 -U postgres -c '' shop; then exit 1; fi
test -s fix.txt
`

// commitShop makes the project one whose tests need PostgreSQL and Redis.
func (w *world) commitShop() {
	registry := testimage.StartRegistry(w)
	w.write("compose.yaml", fmt.Sprintf(shopCompose,
		registry.Push("postgres:15", testimage.Postgres(w)), registry.Push("redis:7", testimage.Redis(w))))
	w.write("sql/1.sql", "create table orders (name text); insert into orders values ('seed');\n")
	w.write("sql.sh", "#!/bin/sh\nPGPASSWORD=test psql -qAt -h db -U postgres -c \"$1\" shop\n")
	w.sh("chmod +x sql.sh")
	w.commit("test.sh", shopTests)
}

func TestAProjectWithPostgresAndRedisRunsItsTests(t *testing.T) {
	w := newWorld(t)
	w.commitShop()
	w.commit("fix.txt", "fixed\n")
	w.chock("exec", allowServiceImages, "--", "sh", "test.sh").want(0)
}

func TestThreeAttemptsEachHaveTheirOwnPostgresAndRedis(t *testing.T) {
	eachUser(t, func(w *world) {
		w.commitShop()

		// No attempt reads until all three have written.
		var mu sync.Mutex
		written := map[string]bool{}
		read := map[string]string{}
		w.model.Answer(func(r *fakemodel.Request) fakemodel.Step {
			mu.Lock()
			defer mu.Unlock()
			results := r.Texts(fakemodel.Result)
			if len(results) == 0 {
				return fakemodel.Shell(fmt.Sprintf(
					`./sql.sh "insert into orders values ('%s')"; redis-cli -h cache set %[1]s 1`, r.Model))
			}
			written[r.Model] = true
			if _, found, done := strings.Cut(results[len(results)-1], "found:"); done {
				read[r.Model], _, _ = strings.Cut(found, ".")
				return fakemodel.Say("Done.")
			}
			if len(written) < 3 {
				return fakemodel.Shell(fmt.Sprint("sleep 0.5; echo ", len(results)))
			}
			return fakemodel.Shell(`echo fixed >fix.txt; git add -A; git commit -qm Fix
				echo found:$(./sql.sh 'select name from orders') $(redis-cli -h cache keys '*').`)
		})
		w.chock("run", "--check=sh test.sh", "--attempts=3", "--model=a", "--model=b", "--model=c", approve,
			allowServiceImages, "fix it").want(0)
		same(w, "what each attempt found", fmt.Sprint(read), "map[a:seed a a b:seed b b c:seed c c]")
		same(w, "the project", w.sh("cat fix.txt; git status --porcelain --ignored"), "fixed")
		same(w, "data that is left", w.sh("find ~/.local/state -name PG_VERSION"), "")
	})
}

func TestAComposeFileGrantsItselfNothing(t *testing.T) {
	w := newWorld(t)
	const secret = "planted-0123456789abcdef"
	w.setenv("CACHE_TOKEN=" + secret)
	w.write(".gitignore", "conf/ignored\n")
	for _, name := range []string{"ignored", "denied", "open"} {
		w.write("conf/"+name, name+"-mark\n")
	}
	w.write("chock.zon", `.{ .deny_read = .{"conf/denied"}, .policy = .{ .rules = .{
		.{ .action = "image.*", .decision = .allow }, .{ .action = "env.*", .decision = .allow } } } }`)
	w.commit("compose.yaml", fmt.Sprintf(`services:
  cache:
    image: %s
    ports: ["26379:6379"]
    volumes: ["./conf:/conf", "~:/home"]
    command: [sh, -c, "cat /conf/*; ls -a /home; echo token=${CACHE_TOKEN:-none}; echo >/conf/open; exec redis-server --protected-mode no"]
`, testimage.StartRegistry(t).Push("redis:7", testimage.Redis(t))))
	look := fakemodel.Shell("cat /run/chock/services/cache.log conf/open; redis-cli -p 26379 ping")

	w.run(look).want(0, "chock trust")
	w.lacks(w.results()[0], "PONG")
	same(w, "images that were pulled", len(logged[sessionlog.ImageUse](w)), 0)

	w.model.Play(look)
	w.chock("run", allowServiceImages, "look").want(0)
	w.has(w.results()[0], "open-mark", "token=none", "PONG")
	w.lacks(w.results()[0], "ignored-mark", "denied-mark", "project")
	same(w, "the real file", w.read("conf/open"), "open-mark\n")

	w.chock("trust").want(0, "env.CACHE_TOKEN")
	w.run(look).want(0)
	w.has(w.results()[0], "token=", "PONG")
	w.lacks(w.results()[0], "token=none", secret)

	w.model.Play(fakemodel.Run("true"), hangs)
	run := w.launch("run", "wait")
	w.await("the second request", func() bool { return len(w.model.Requests()) == 2 })
	same(w, "a port on the host", proxy.HostListens(26379), false)
	w.check(run.cmd.Process.Signal(syscall.SIGKILL))
	run.wait()
	w.await("the service to end", func() bool { return !w.holdsWorkspace() })
}

// holdsWorkspace reports whether any process still has the newest session's workspace, as each sandbox does.
func (w *world) holdsWorkspace() bool {
	return w.chock("workspace", "clear", "--yes", w.newest().ID).cmd.ProcessState.ExitCode() != 0
}

const commandServices = `.{ .services = .{
	.{ .name = "cache", .ports = .{ 6379, "7000:6379" }, .health = "redis-cli ping",
		.command = "echo x >stray; git add -A; git commit -qm stray; exec redis-server --dir $SERVICE_DATA" },
	.{ .name = "broken", .command = "echo last words; exit 3" },
} }`

func TestACommandServesEverySandboxOfASession(t *testing.T) {
	w := newWorld(t)
	w.need("redis-server")
	w.commit("chock.zon", commandServices)
	w.play(cast{
		"the task": {
			fakemodel.Shell("redis-cli -h cache incr n >n.txt; redis-cli -p 7000 incr n >>n.txt; " +
				"git add -A; git commit -qm N"),
			spawn("the part"),
			fakemodel.Shell("touch unfinished"),
		},
		"the part": {fakemodel.Shell("echo n=$(redis-cli -h cache incr n)")},
	})
	w.has(w.chock("run", "the task").output(), "last words")
	w.has(w.heard("the task"), "cache:6379", "last words")
	w.has(w.heard("the part"), "n=1\n")
	id := w.tree().ID
	const look = "cat n.txt | xargs; git log --format=%s | xargs; echo n=$(redis-cli -h cache incr n)"
	w.pipe(look, "workspace", "shell", id).want(0, "1 2\nN ", "n=1\n")
	w.chock("sessions", "replay", id).want(0, "same")
	w.chock("exec", "--", "redis-cli", "-h", "cache", "ping").want(0, "PONG")
	same(w, "a command's commit", slices.Contains(strings.Fields(w.sh("git log --all --format=%s")), "stray"), false)
}

func TestAServiceNamedLikeATopLevelDomainCutsOffNoHost(t *testing.T) {
	w := newWorld(t)
	w.need("curl", "python3")
	w.write("page.txt", "served\n")
	w.commit("chock.zon", `.{ .services = .{ .{ .name = "app", .ports = .{8080},
		.command = "PATH=/usr/bin exec python3 -m http.server -b 127.0.0.1 8080" } } }`)
	for _, flag := range []string{"--silent", "--proxytunnel"} {
		w.chock("exec", "--", "curl", flag, "http://app:8080/page.txt").want(0, "served")
	}
	w.chock("exec", "--", "sh", "-c", "curl -s http://app:8081/ || echo closed-$((1+1))").want(0, "closed-2")
	// The proxy refuses this host before it looks the name up. A program that went round it would get no status.
	w.chock("exec", "--", "curl", "-s", "-w", "status=%{http_code}", "http://example.app/").want(0, "status=403")
}

func TestATicketsRubricHasServicesOfItsOwn(t *testing.T) {
	w := newWorld(t)
	w.need("redis-server")
	w.commit("chock.zon", commandServices)
	s := w.school()
	s.commit("tests/test_cache", `test "$(redis-cli -h cache incr n)" = 1`+"\n")
	s.newTicket("SHOP-1", "only step")
	s.loops(loop("redis-cli -h cache incr n >n.txt; " + tick))
	s.chalk("run").want(0)
	same(w, "what the agent found", s.read("n.txt"), "1\n")
}
