package e2e

import (
	"regexp"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestAProjectCannotHandItselfTheUsersSecrets(t *testing.T) {
	w := newWorld(t)
	w.setenv("DB_URL=db-secret", "OTHER=other-secret")
	w.write(".gitignore", "config.local.*\ndata/\n")
	const settings = `.{ .env = .{ "DB_URL" },
		.workspace = .{ .binds = .{ .{ .name = "config.local.*", .mode = .read_only }, .{ .name = "data", .mode = .temp_copy } } },
		.policy = .{ .rules = .{ .{ .action = "env.*", .decision = .allow }, .{ .action = "workspace.bind.*", .decision = .allow } } } }`
	w.commit("chock.zon", settings)
	w.write("config.local.json", "local-secret\n")
	w.write("data/rows/1", "row\n")
	look := fakemodel.Shell("echo $DB_URL $OTHER; cat config.local.json data/rows/1; echo x >config.local.json; " +
		"echo changed >data/rows/1; cat data/rows/1; git status --short")

	w.run(look).want(0, "env.DB_URL was refused", "chock trust",
		"ignored paths are left out (config.local.json, data/)")
	w.lacks(w.results()[0], "secret")

	w.chock("trust").want(0, "env.*=allow", "which now gives env.DB_URL", "workspace.bind.config.local.*")
	w.run(look).want(0, "brought in: config.local.json, data")
	w.has(w.results()[0], "[secret:DB_URL]\n[secret:config.local.json]\nrow\n", "Read-only file system", "changed\n")
	w.lacks(w.results()[0], "??")
	same(w, "the originals", w.read("config.local.json")+w.read("data/rows/1"), "local-secret\nrow\n")

	w.commit("chock.zon", strings.Replace(settings, `"DB_URL"`, `"DB_URL", "OTHER"`, 1))
	w.run(look).want(0, "env.OTHER was refused")
	w.lacks(w.results()[0], "other-secret", "secret:OTHER")
	w.model.Play(look)
	w.onTerminal(binary(), "run", "task").answer("Trust these rules?", "n\n").
		answer("Allow env.OTHER?", "y\n").end().want(0)
	w.has(w.results()[0], "[secret:DB_URL] [secret:OTHER]")
	w.has(strings.Join(actionsOf(w), " "), "+env.OTHER", "+workspace.bind.data")

	w.chock("trust", "--forget").want(0)
	w.run(look).want(0)
	w.lacks(w.results()[0], "secret")
}

func TestWorktreeIncludeAndBindsThatLeave(t *testing.T) {
	w := newWorld(t)
	w.write(".gitignore", "*.env\nlink\n")
	w.write("api/main.go", "")
	w.commit(".worktreeinclude", "\ufeff# copied\r\n*.env\r\n!prod.env")
	w.write("api/dev.env", "A=1\n")
	w.write("api/prod.env", "A=2\n")
	w.run().want(0, "--policy-rule 'workspace.bind.*=allow'")
	binds := []string{allow("workspace.bind.*")}
	w.runWith(binds, fakemodel.Shell("sed -i s/1/3/ api/dev.env; cat api/*.env")).want(0)
	w.has(w.results()[0], "Exit status 0.\nA=3\n")
	w.lacks(w.results()[0], "A=2")
	same(w, "the original", w.read("api/dev.env"), "A=1\n")

	w.sh("ln -s ~/.config link")
	for name, words := range (files{
		"link":         "a link that leaves",
		"link/chock/*": "a link that leaves",
		"../x":         "leaves the project",
		"/etc/passwd":  "leaves the project",
		".git/config":  "git's own folder",
	}) {
		w.write("chock.zon", `.{ .workspace = .{ .binds = .{ .{ .name = "`+name+`" } } } }`)
		w.runWith(binds).want(1, words)
	}
}

func TestDenyRead(t *testing.T) {
	eachUser(t, func(w *world) {
		w.write(".gitignore", "certs/\n")
		w.commit("tracked/.env", "tracked-secret\n")
		w.write(".env", "untracked-secret\n")
		w.write("certs/key.pem", "bound-secret\n")
		w.write("certs/public.txt", "public\n")
		const binds = `.workspace = .{ .binds = .{ .{ .name = "certs" } } }`
		flags := []string{"--allow-dirty", allow("workspace.bind.*")}
		look := fakemodel.Shell("cat .env tracked/.env certs/*; " +
			"git cat-file --batch-all-objects --batch | grep -a untracked-")

		w.sh("cp -a . ~/unguarded")
		w.dir = w.inHome("unguarded")
		w.write(w.dir+"/chock.zon", ".{"+binds+"}")
		w.runWith(flags, look).want(0)
		w.has(w.results()[0], "untracked-secret\ntracked-secret\n[secret:certs/key.pem]")

		w.dir = w.project
		w.commit("chock.zon", `.{ .deny_read = .{ ".env", "*.pem" }, `+binds+"}")
		w.sh("git rm -q --cached .env; git commit -q --amend -m settings; " +
			"git reflog expire --expire=now --all; git prune")
		w.runWith(flags, look, fakemodel.Use("read_file", `{"path":"tracked/.env"}`),
			fakemodel.Use("grep", `{"pattern":"-secret"}`), change("a.txt", "four")).
			want(0, "1 file changed")
		w.has(w.results()[0], "public")
		w.has(w.results()[1], "covered by deny_read")
		w.lacks(strings.Join(w.results(), ""), "tracked-secret", "bound-secret")
		same(w, "the user's files", w.read("tracked/.env")+w.read(".env"), "tracked-secret\nuntracked-secret\n")
	})
}

func TestDependencyFoldersActLikePlainOnes(t *testing.T) {
	eachUser(t, func(w *world) {
		w.need("python3")
		w.commit("web/app/index.js", "")
		w.write("web/app/node_modules/a/lib/index.js", "original\n")
		w.write("node_modules/b/index.js", "original\n")
		before := w.sh(treeSum)
		w.model.Play(fakemodel.Run("sh", "-ec",
			`cd web/app; PATH=/usr/bin python3 -c 'import os; os.rename("node_modules/a", "node_modules/.a")'
			cat node_modules/.a/lib/index.js; ls -A node_modules; echo changed >node_modules/.a/lib/index.js; cd ../..; rm -r node_modules; git status --short`), change("a.txt", "four"))
		run := w.onTerminal(binary(), "run", "task").answer(applyPrompt, "")
		same(w, "the result", w.results()[0], "Exit status 0.\noriginal\n.a\n")
		w.pipe("cat web/app/node_modules/.a/lib/index.js", "workspace", "shell").want(0, "changed")
		must(run.keyboard.WriteString("n\n"))
		run.end().want(3)
		w.chock("workspace", "clear", "--yes").want(0)
		same(w, "the project", w.sh(treeSum), before)
	})
}

func TestTheBuildCacheLastsUntilItIsCleared(t *testing.T) {
	w := newWorld(t)
	w.run(fakemodel.Shell("head -c 2M /dev/zero >~/.cache/built; chmod 0 ~/.cache; touch ~/scratch")).want(0)
	look := fakemodel.Shell("ls ~/.cache/built ~/scratch 2>/dev/null")
	w.run(look).want(0)
	same(w, "what is there", w.results()[0], "Exit status 2.\n"+w.home+"/.cache/built\n")
	w.chock("cache").want(0, "2 MiB")

	w.model.Play(change("a.txt", "four"))
	run := w.onTerminal(binary(), "run", "task").answer(applyPrompt, "")
	w.chock("cache", "clear").want(2, "a running session is using it")
	must(run.keyboard.WriteString("y\n"))
	run.end().want(0)
	w.chock("cache", "clear").want(0, "cleared 2 MiB")
	w.chock("cache", "--json").want(0, `"bytes": 0`)
	w.run(look).want(0)
	w.lacks(w.results()[0], "built")
}

func TestInitWritesAStarterThatWorksWithEveryLineSwitchedOn(t *testing.T) {
	w := newWorld(t)
	w.write("go.mod", "")
	w.commit("web/package.json", "{}")
	w.chock("init").want(0, "stack: Go, Node")
	starter := w.read("chock.zon")
	w.has(starter, "net.registry.go", "net.registry.npm")
	w.lacks(w.run().want(0).output(), "chock.zon")
	w.write("chock.zon", regexp.MustCompile(`// \.`).ReplaceAllString(starter, "."))
	w.chock("trust").want(0)
	w.lacks(w.run().want(0, "net.registry.go=allow (chock.zon)").output(), "does nothing")
	w.chock("init").want(1, "was left as it is")
}

func TestBadSandboxSettingsAreRefusedWithTheirPlace(t *testing.T) {
	w := newWorld(t)
	for settings, words := range (files{
		`.limits = .{ .memory = "lots" }`:               "is not a size",
		`.limits = .{ .memory = "150%" }`:               "is not a size",
		`.limits = .{ .processes = 0 }`:                 "1 or more",
		`.env = .{ "A=b" }`:                             "not a variable's name",
		`.deny_read = .{ "[" }`:                         "not a valid pattern",
		`.devices = .{ .{ .action = "device.usb.*" } }`: "device.usb.VENDOR.PRODUCT",
	}) {
		w.write("chock.zon", ".{\n"+settings+"}")
		w.run().want(1, "chock.zon:2:", words)
	}
	same(w, "what was left", w.exists(w.state("")), false)
}
