package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

// flake writes one whose outputs may use system, and build NAME SCRIPT.
func flake(outputs string) string {
	system := map[string]string{"amd64": "x86_64-linux", "arm64": "aarch64-linux"}[runtime.GOARCH]
	return `{ outputs = { self }: let system = "` + system + `";
	with' = more: name: script: derivation ({ inherit name system; builder = "/bin/bash"; PATH = "/usr/bin:/bin"; outputs = [ "out" ]; args = [ "-c" "${script}\nexit" ]; } // more);
	build = with' { };
	program = name: command: build name "mkdir -p $out/bin; printf '#!/bin/sh\\necho ${name} says hello\\n' >$out/bin/${command}; chmod +x $out/bin/*";
in { ` + outputs + ` }; }`
}

// useNix gives the user a store in their home, and a nixpkgs of three packages.
func (w *world) useNix(mark string) {
	w.need("nix")
	w.onPath()
	w.write("../nixpkgs/flake.nix", flake(`legacyPackages.${system} = { greeter = program "greeter" "greet"; `+
		`"c++" = program "plus" "plus"; hangs = build "hangs" "sleep `+mark+`"; };`))
	w.write("../.config/nix/registry.json",
		`{"version":2,"flakes":[{"from":{"type":"indirect","id":"nixpkgs"},"to":{"type":"path","path":"`+
			w.inHome("nixpkgs")+`"}}]}`)
	w.write("../.config/nix/nix.conf", "store = "+w.inHome("nixroot")+
		"\nsubstituters =\nbuild-users-group =\nflake-registry = "+w.inHome(".config/nix/registry.json")+
		"\nsandbox-paths = /bin /usr /lib /lib64? /etc/alternatives?\naccess-tokens = example.org=nix-s3cret\n")
}

const nixCommand = "nix --extra-experimental-features 'nix-command flakes' "

func provide(name string) fakemodel.Step {
	return fakemodel.Use("provide_tool", `{"program":%s}`, name)
}

func nixBuild(names string) fakemodel.Step {
	return fakemodel.Use("nix_build", `{"attribute":[`+names+`]}`)
}

func nixEval(expression string) fakemodel.Step {
	return fakemodel.Use("nix_eval", `{"expression":%s}`, expression)
}

func TestAProvidedProgramLastsForItsSessionOnly(t *testing.T) {
	w := newWorld(t)
	w.useNix("1")
	w.run(fakemodel.Run("greet")).want(0)
	w.has(w.results()[0], `"greet" was not found`)
	w.lacks(string(w.lastRequest().Body), "provide_tool")

	steps := []fakemodel.Step{
		fakemodel.Run("greet"), fakemodel.Shell("greet"), provide("greet"), provide("greeter"), provide("c++"),
		fakemodel.Shell("greet >said; plus; " + commitAll),
	}
	bad := []string{
		"", "./greeter", "/nix/store/x", "https://example.org/x.tar.gz", "--impure", ".greeter", "nixpkgs#greeter",
		"github:a/b", "greeter^out", "a b", "é",
	}
	for _, name := range bad {
		steps = append(steps, provide(name))
	}
	w.runWith([]string{allow("nix.build")}, steps...).want(0, "realising nixpkgs#greeter")
	all := strings.Join(w.results(), "\n")
	w.inOrder(all, "was not found. provide_tool", "package's name", "Exit status 127. provide_tool",
		"nixpkgs#greet was not provided", "with: greet.", "plus says hello")
	same(w, "names refused", strings.Count(all, "is not a name"), len(bad))
	same(w, "the file", w.read("said"), "greeter says hello\n")
	same(w, "the event", logged[sessionlog.ToolProvided](w)[0].Program, "greeter")
	w.chock("sessions", "replay").want(0, "same")

	w.runWith([]string{"--continue"}, fakemodel.Run("greet")).want(0)
	w.has(w.results()[len(steps)], "greeter says hello")
	w.runWith([]string{allow("nix.build")}, fakemodel.Run("greet"), restrict("nix.*", "deny"), provide("greeter")).
		want(0)
	w.inOrder(strings.Join(w.results(), ""), `"greet" was not found`, "nix.build was refused")
}

func TestABuildThatHangsEnds(t *testing.T) {
	w := newWorld(t)
	mark := fmt.Sprint("700.", os.Getpid())
	w.useNix(mark)
	w.write("flake.nix", flake(`packages.${system}.hangs = build "hangs" "sleep `+mark+`";`))
	w.commit("chock.zon", `.{ .nix = .{ .build_timeout_s = 2 } }`)
	w.runWith([]string{allow("nix.build")}, provide("hangs"), nixBuild(`"hangs"`),
		fakemodel.Use("nix_eval", `{"expression":"let f = n: if n == 0 then 1 else f (n - 1) + f (n - 1); `+
			`in f 60","timeout_s":0.5}`)).want(0)
	w.inOrder(strings.Join(w.results(), ""), "did not end in 2s", "Timed out after 2s", ".nix.build_timeout_s",
		"Timed out after 500ms")
	w.await("the builders to end", func() bool { return !running(mark) })

	w.commit("chock.zon", ".{}")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		w.model.Play(provide("hangs"))
		run := w.launch("run", allow("nix.build"), "task")
		w.await("the builder", func() bool { return running(mark) })
		w.check(run.cmd.Process.Signal(signal))
		run.wait()
		w.await("the builder to end", func() bool { return !running(mark) })
	}
}

func TestAFlakeReadsAndFetchesNothingOutside(t *testing.T) {
	w := newWorld(t)
	w.useNix("1")
	w.need("curl")
	server := w.serve(false, hello)
	w.write("../planted/secret", "planted words")
	planted := w.inHome("planted")
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("hello from outside")))
	narHash := w.sh(nixCommand + "hash path " + planted)
	read := `builtins.readFile "${builtins.fetchTree { type = "path"; path = "` + planted + `"; narHash = "` +
		narHash + `"; }}/secret"`
	download := `builtins.readFile (builtins.fetchurl { url = "` + server.URL + `/eval"; sha256 = "` + hash + `"; })`
	w.commit("flake.nix", flake(`read = `+read+`; download = `+download+`; packages.${system} = {
		copies = build "copies" "cat `+planted+`/secret ~/.config/nix/nix.conf `+
		w.inHome(".config/nix/nix.conf")+` && touch $out";
		curls = with' { outputHash = "`+hash+`"; outputHashAlgo = "sha256"; impureEnvVars = [ "http_proxy" ]; `+
		`} "curls" "curl -fo $out `+server.URL+`/build"; };`))
	// Outside, in a store of its own, pure evaluation stops none of this.
	outside := nixCommand + "--store ~/other "
	w.has(w.sh(outside+"eval .#read; "+outside+"eval .#download; "+outside+"build --no-link .#curls"), "planted words",
		"hello from outside")
	before := server.requests()
	w.has(before, "GET /eval", "GET /build")

	steps := []fakemodel.Step{fakemodel.Use("nix_eval", `{"expression":"it","attribute":["read"]}`),
		fakemodel.Use("nix_eval", `{"expression":"it","attribute":["download"]}`),
		nixEval(read), nixEval("builtins.readFile " + planted + "/secret"), nixBuild(`"copies"`), nixBuild(`"curls"`)}
	w.runWith([]string{allow("nix.build.*")}, steps...).want(0)
	for _, result := range w.results() {
		w.lacks(result, "Exit status 0", "planted words", "hello from outside", "nix-s3cret")
	}
	w.has(w.results()[1], server.action()+" was refused")
	w.has(w.results()[5], server.action()+" was refused")
	same(w, "requests", server.requests(), before)

	w.runWith([]string{allow("nix.build.curls"), allow(server.action())}, steps[1], steps[5],
		nixBuild(`"copies"`), nixBuild(`"../x"`),
		nixEval("{ a = 1 + 1; }"), nixEval(`import (derivation { name = "x"; system = "x"; builder = "x"; })`)).want(0)
	w.inOrder(strings.Join(w.results(), ""), "hello from outside", "Exit status 0", "-curls\"",
		"nix.build.copies was refused", "is not a name", "{ a = 2; }", "allow-import-from-derivation")
}

func TestCommandsRunInTheDevShell(t *testing.T) {
	eachUser(t, func(w *world) {
		w.useNix("1")
		shells := func(word string) string {
			return flake(
				`devShells.${system} = let shell = name: with' { PATH = "${program name "tool"}/bin:/usr/bin"; shellHook = "echo banner; export WHICH=${name}"; } "shell" ""; in
				{ default = shell "` + word + `"; ci = shell "ci"; };`)
		}
		w.commit("flake.nix", shells("usual"))
		w.sh(nixCommand + "print-dev-env >/dev/null") // the person has used it, so the sandbox builds nothing
		show := fakemodel.Shell("tool; echo $WHICH; test -w $HOME")
		w.run(show, fakemodel.Use("write_file", `{"path":"flake.nix","content":"{"}`), show,
			fakemodel.Use("write_file", `{"path":"flake.nix","content":%s}`, shells("edited")), show,
			fakemodel.Shell("tool >said; "+commitAll)).want(0, "dev shell: default")
		results := w.results()
		same(w, "the first", results[0], "Exit status 0.\nusual says hello\nusual\n")
		w.has(results[2], "dev shell was not loaded", "usual says hello")
		w.has(results[4], "edited says hello")
		w.lacks(w.sh("ls ~/nixroot/nix/store"), "edited")
		w.chock("sessions", "replay").want(0, "same")

		w.runWith([]string{"--dev-shell=ci", "--policy-rule=exec.devshell.tool=deny"}, show, fakemodel.Run("tool"),
			fakemodel.Shell("touch kept")).want(2)
		w.inOrder(strings.Join(w.results(), ""), "ci says hello", "exec.devshell.tool was refused")
		same(w, "the logged name", logged[sessionlog.SessionConfig](w)[0].DevShell, "ci")
		w.pipe("tool", "workspace", "shell").want(0, "ci says hello")
		last := w.newest()
		w.runWith([]string{"--dev-shell=none"}).want(1, "the dev shell none cannot be loaded")
		same(w, "requests", len(w.model.Requests()), 0)
		same(w, "the newest session", w.newest(), last)
	})
}

func TestChockWorksWithoutNix(t *testing.T) {
	w := newWorld(t)
	w.write("flake.nix", "{")
	w.commit("chock.zon", `.{ .nix = .{ .dev_shell = "ci" } }`)
	w.sh("mkdir ~/bin; for name in git sh; do ln -s $(command -v $name) ~/bin; done")
	w.setenv("PATH=" + w.inHome("bin"))
	w.runWith([]string{allow("nix.build")}, fakemodel.Shell("echo fine")).want(0, "nix is not on PATH")
	w.has(w.results()[0], "fine")
	w.lacks(string(w.lastRequest().Body), "nix_", "provide_tool")
	w.runWith([]string{"--dev-shell=ci"}).want(1, "needs Nix")
}

func TestATicketsAgentAndRubricGetTheDevShell(t *testing.T) {
	w := newWorld(t)
	w.useNix("1")
	w.write("flake.nix",
		flake(`devShells.${system}.default = with' { PATH = "${program "shell" "tool"}/bin:/usr/bin"; } "shell" "";`))
	w.write("tests/test_tool", "tool\n")
	s := w.school().newTicket("T-1", "Say it")
	s.loops(loop("tool >said && " + tick))
	s.chalk("run").want(0)
	same(w, "the file", s.read("said"), "shell says hello\n")
}
