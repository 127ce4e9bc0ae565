package e2e

import (
	"os"
	"strings"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// fetchEnv is how this machine reaches its package registries.
var fetchEnv = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "HTTPS_PROXY", "https_proxy", "NO_PROXY",
	"GOPROXY", "PIP_INDEX_URL",
}

// prepare makes the project a sample, and has the user install its dependencies from their real registry.
func (w *world) prepare(sample, script string) {
	w.Helper()
	w.check(os.CopyFS(w.project, os.DirFS("testdata/"+sample)))
	w.write(".gitignore", "node_modules/\n.venv/\ntarget/\n__pycache__/\n/app\n")
	w.own(w.project)
	cmd := w.command("sh", "-ec", script)
	for _, name := range fetchEnv {
		if value := os.Getenv(name); value != "" {
			cmd.Env = append(cmd.Env[:len(cmd.Env):len(cmd.Env)], name+"="+value)
		}
	}
	if p := w.start(cmd).wait(); !p.cmd.ProcessState.Success() {
		skip(w.T, "the sample's dependencies cannot be installed:\n"+p.output())
	}
	w.sh("git add -A && git commit -qm sample")
}

// passesOffline runs a script in the sandbox with no rule and nobody to ask,
// and checks that the user's folders are as they were.
func (w *world) passesOffline(folders, script string, phrases ...string) {
	w.Helper()
	sum := "cd ~; find " + folders + ` -printf '%p %m %l\n' | sort | sha256sum; find ` + folders +
		" -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum"
	before := w.sh(sum)
	w.run(fakemodel.Run("sh", "-ec", script)).want(0)
	w.has(w.results()[0], append(phrases, "Exit status 0")...)
	for _, answer := range logged[sessionlog.ApprovalAnswer](w) {
		same(w, "it reached out: "+answer.Action, answer.Allowed && strings.HasPrefix(answer.Action, "net."), false)
	}
	same(w, "the originals", w.sh(sum), before)
}

func TestGo(t *testing.T) {
	w := newWorld(t)
	w.useGo()
	w.prepare("go", "go mod tidy")
	w.passesOffline("go", "command -v go; go test -vet=off '"+unoptimised+"' .; chmod u+w ~/go/pkg/mod/cache; "+
		"rm -rf ~/go/pkg/mod/cache/download", w.inHome("sdk/go/bin/go"), "ok  \texample.com/app")

	r := w.registry(goModules())
	w.write("../.config/go/env", "GOPROXY="+r.url+"\nGONOSUMDB=example.com\n")
	w.write("../.netrc", "machine 127.0.0.2\nlogin user\npassword "+registrySecret+"\n")
	r.addsAndUpgrades("go", "go get example.com/greet@v1.0.0", "go get -u example.com/greet",
		"grep greet go.mod", "go mod download")
}

func TestNpm(t *testing.T) {
	w := newWorld(t)
	w.useNode()
	w.prepare("npm", "npm install")
	w.passesOffline(".npm project/node_modules", "command -v node; npm test; rm -rf node_modules; npm ci; npm test",
		w.inHome(".nvm"), "4 passing")

	r := w.registry(nil)
	r.serveNpm()
	r.addsAndUpgrades("npm", "npm install @acme/greet@1.0.0", "npm install @acme/greet@latest",
		`node -p 'require("@acme/greet")'`, "npm install")
	w.has(w.read("package-lock.json"), r.url+"/greet-1.1.0.tgz")
}

func TestPnpmWorkspace(t *testing.T) {
	w := newWorld(t)
	w.useNode()
	w.prepare("pnpm", "npm install --global pnpm@10; pnpm install")
	w.passesOffline(".local/share/pnpm .cache/pnpm project/node_modules project/packages",
		"pnpm install --frozen-lockfile; pnpm -r test; rm -rf node_modules packages/*/node_modules; "+
			"pnpm install --frozen-lockfile; pnpm -r test", "# pass 2")

	r := w.registry(nil)
	r.serveNpm()
	r.addsAndUpgrades("npm", "pnpm --filter app add @acme/greet@1.0.0", "pnpm --filter app update --latest @acme/greet",
		`cd packages/app; node -p 'require("@acme/greet")'`, "pnpm install")
}

func TestPython(t *testing.T) {
	w := newWorld(t)
	w.prepare("python", w.usePython()+" -m venv .venv; .venv/bin/pip install -q -r requirements.txt")
	w.passesOffline(".pyenv .cache/pip project/.venv", ".venv/bin/python -c 'import sys; print(sys.base_prefix)'; "+
		".venv/bin/pytest -p no:cacheprovider; .venv/bin/pip uninstall -y pytest",
		w.inHome(".pyenv"), "3 passed")

	r := w.registry(pythonIndex())
	w.write("../.config/pip/pip.conf",
		"[global]\r\nindex-url = "+strings.Replace(r.url, "//", "//user:"+registrySecret+"@", 1)+"/simple\r\n")
	r.addsAndUpgrades("pypi", ".venv/bin/pip install greet==1.0.0",
		".venv/bin/pip install -U greet; .venv/bin/pip freeze >requirements.txt",
		".venv/bin/python -c 'import greet'", "pip install -r requirements.txt")
}

func TestRust(t *testing.T) {
	w := newWorld(t)
	w.useRust()
	w.prepare("rust", "mv ~/.cargo ~/other-disk; ln -s other-disk ~/.cargo; cargo fetch")
	w.passesOffline("other-disk", "command -v cargo; cargo test --lib; rm Cargo.lock; cargo generate-lockfile; "+
		"git checkout .", w.inHome(".cargo/bin"), "3 passed", "Compiling libc")
	w.run(fakemodel.Run("cargo", "test", "--lib")).want(0)
	w.has(w.results()[0], "Compiling app", "3 passed")
	w.lacks(w.results()[0], "Compiling libc") // the build cache has it

	r := w.registry(nil)
	r.serveCrates()
	// A project with no other dependency, so that cargo needs no other registry.
	w.write("src/lib.rs", "")
	w.commit("Cargo.toml", strings.Replace(w.read("Cargo.toml"), `libc = "0.2"`, "", 1))
	r.addsAndUpgrades("cargo", "cargo add --registry acme greet@1; cargo update greet --precise 1.0.0; cargo build",
		"cargo update greet; cargo build", "cargo tree", "cargo fetch")
}

func TestMaven(t *testing.T) {
	w := newWorld(t)
	w.useMaven()
	w.prepare("maven", "mvn -B -q test; rm -r target")
	w.passesOffline(".m2", "command -v mvn; mvn -B test; rm -r ~/.m2/repository/junit", w.inHome(".sdkman"),
		"Tests run: 3, Failures: 0, Errors: 0")

	r := w.registry(mavenRepository())
	w.setenv("ACME_PASSWORD=" + registrySecret)
	w.write("../.m2/settings.xml",
		`<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
		<servers><server><id>acme</id><username>user</username><password>${env.ACME_PASSWORD}</password></server></servers>
		<profiles><profile><id>work</id><properties><secret>`+registrySecret+`</secret></properties>
			<repositories><repository><id>acme</id><url>`+r.url+`</url></repository></repositories></profile></profiles>
		<activeProfiles><activeProfile>work</activeProfile></activeProfiles></settings>`)
	r.addsAndUpgrades("maven",
		`sed -i 's|<dependencies>|&<dependency><groupId>acme</groupId><artifactId>greet</artifactId><version>1.0.0</version></dependency>|' pom.xml; mvn -B -q compile`,
		"sed -i s/1.0.0/1.1.0/ pom.xml; mvn -B -q compile", "ls ~/.m2/repository/acme/greet/*/*.jar",
		"mvn dependency:resolve")
}

func TestC(t *testing.T) {
	w := newWorld(t)
	w.useC()
	w.prepare("c", "true")
	w.passesOffline("opt", "gcc -print-prog-name=cc1; make test; ldd app", w.inHome("opt/gcc"), "4 passed",
		w.inHome("opt/zlib/lib/libz.so.1"))
}

// TestWhatAShellCanDo runs each script on the host first, to show that it is an ordinary thing.
func TestWhatAShellCanDo(t *testing.T) {
	eachUser(t, func(w *world) {
		w.need("python3", "script")
		w.setenv("PATH=" + binary() + "/..:/usr/bin:/bin")
		python := func(code string) string { return `python3 -c "from socket import *; import os; ` + code + `"` }
		var steps []fakemodel.Step
		for _, script := range []string{
			python("s = create_server(('127.0.0.1', 0)); create_connection(s.getsockname())"),
			python("s = socket(AF_UNIX); s.bind('s.sock'); s.listen(); " +
				"socket(AF_UNIX).connect('s.sock'); os.remove('s.sock')"),
			python("s = socket(AF_INET, SOCK_DGRAM); s.bind(('localhost', 0)); " +
				"s.sendto(b'x', s.getsockname()); s.recv(1)"),
			python("import ctypes; assert ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 7)() == 7"),
			python("import fcntl; fcntl.flock(open('a.txt'), fcntl.LOCK_EX); os.setxattr('a.txt', 'user.x', b'y')"),
			"mkdir -p ~/.config/tool ~/.cache/tool; echo x >~/.config/tool/rc; echo x >~/.cache/tool/x",
			"cd $(mktemp -d); printf '#!/bin/sh\\n' >run; chmod +x run; ./run; ln run hard; ln -s run soft; " +
				"mkfifo pipe; mkdir d; mv run d",
			"cd $(mktemp -d); git init -q; git commit -q --allow-empty -m x; " +
				"test $(git log --format=%an%D | tr -d ' >-') = TesterHEADmain",
			"echo x >>a.txt; git stash -q; git stash pop -q; git checkout -q .; git log -1; " +
				"git worktree add -q $(mktemp -d)/w --detach",
			"script -qec 'test -t 0' /dev/null", "rm $(mktemp -p /dev/shm)", "id -un; id -gn; getent hosts localhost",
			"sleep 9 & kill $!; nproc; cat /proc/meminfo /dev/stdin >/dev/null; head -c1 /dev/urandom",
		} {
			w.sh(script)
			steps = append(steps, fakemodel.Run("sh", "-ec", script))
		}
		w.run(steps...).want(0)
		for _, result := range w.results() {
			w.has(result, "Exit status 0")
		}
	})
}

func TestAUserFromADirectoryServiceHasAName(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		skip(t, "the tests were not started by root")
	}
	w := worldOf(t, 54321)
	w.run(fakemodel.Shell("id -un; getent passwd tester")).want(0)
	w.has(w.results()[0], "tester\n", w.home)
}
