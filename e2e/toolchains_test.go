package e2e

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// These copy the machine's toolchains into the user's home, laid out as version managers do.

// ask runs a script as whoever started the tests.
func (w *world) ask(script string) string {
	w.Helper()
	out, err := exec.Command("sh", "-ec", script).Output()
	if err != nil {
		skip(w.T, script+": "+err.Error())
	}
	return strings.TrimSpace(string(out))
}

func (w *world) inHome(name string) string { return filepath.Join(w.home, name) }

// install copies a file or a tree, following links, without the parts that no build needs.
func (w *world) install(from, to string, without ...string) {
	w.Helper()
	info, err := os.Stat(from)
	if err != nil || slices.Contains(without, filepath.Base(from)) {
		return // a dangling link
	}
	if info.IsDir() {
		for _, entry := range must(os.ReadDir(from)) {
			w.install(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), without...)
		}
		return
	}
	w.check(os.MkdirAll(filepath.Dir(w.inHome(to)), 0o755))
	syscall.ForkLock.RLock() // a child that held the file open would keep it from being run
	defer syscall.ForkLock.RUnlock()
	in := must(os.Open(from))
	out := must(os.OpenFile(w.inHome(to), os.O_WRONLY|os.O_CREATE, info.Mode().Perm()|0o600))
	defer in.Close()
	must(io.Copy(out, in))
	w.check(out.Close())
}

// onPath makes a folder of the home the only place for programs, beside the system's.
func (w *world) onPath(dirs ...string) {
	path := filepath.Dir(binary())
	for _, dir := range dirs {
		path += ":" + w.inHome(dir)
	}
	w.setenv("PATH=" + path + ":/usr/bin:/bin")
	w.own(w.home)
}

func (w *world) useGo() {
	w.install(goList("env", "GOROOT"), "sdk/go", "test", "testdata", "api", "doc")
	w.setenv("GOFLAGS=-buildvcs=false", "GOTOOLCHAIN=local", "CGO_ENABLED=0")
	w.onPath("sdk/go/bin")
}

func (w *world) useNode() {
	w.need("node", "npm", "script")
	const prefix = ".nvm/versions/node/v0"
	w.install(w.ask("node -p process.execPath"), prefix+"/bin/node")
	w.install(w.ask("dirname $(dirname $(readlink -f $(command -v npm)))"),
		prefix+"/lib/node_modules/npm", "docs", "man")
	w.check(os.Symlink("../lib/node_modules/npm/bin/npm-cli.js", w.inHome(prefix+"/bin/npm")))
	w.onPath(prefix + "/bin")
}

// usePython leaves the interpreter off PATH, so that only the project's .venv leads to it.
func (w *world) usePython() (python string) {
	w.need("python3")
	const prefix = ".pyenv/versions/3"
	fact := func(expression string) string {
		return w.ask(`python3 -c "import os, sys, sysconfig; print(` + expression + `)"`)
	}
	stdlib := fact("sysconfig.get_path('stdlib')")
	w.install(fact("os.path.realpath(sys.executable)"), prefix+"/bin/python3")
	w.install(stdlib, prefix+"/lib/"+filepath.Base(stdlib), "site-packages", "test", "__pycache__", "idlelib")
	for _, library := range must(filepath.Glob(filepath.Dir(stdlib) + "/libpython3*.so.*")) {
		w.install(library, prefix+"/lib/"+filepath.Base(library))
	}
	w.setenv("LD_LIBRARY_PATH=" + w.inHome(prefix+"/lib"))
	w.onPath()
	return w.inHome(prefix + "/bin/python3")
}

func (w *world) useRust() {
	w.need("rustup", "cc")
	sysroot := w.ask("rustc --print sysroot")
	w.install(sysroot, ".rustup/toolchains/"+filepath.Base(sysroot), "share", "src")
	w.install(w.ask("command -v rustup"), ".cargo/bin/rustup")
	for _, name := range []string{"cargo", "rustc", "rustdoc"} {
		w.check(os.Symlink("rustup", w.inHome(".cargo/bin/"+name)))
	}
	w.write("../.rustup/settings.toml", "version = \"12\"\ndefault_toolchain = \""+filepath.Base(sysroot)+"\"\n")
	w.onPath(".cargo/bin")
}

func (w *world) useMaven() {
	w.need("javac", "mvn", "script")
	const java, maven = ".sdkman/candidates/java/current", ".sdkman/candidates/maven/current"
	w.install(w.ask("dirname $(dirname $(readlink -f $(command -v javac)))"), java, "jmods", "docs",
		"man", "legal", "src.zip")
	w.install(w.ask("dirname $(dirname $(readlink -f $(command -v mvn)))"), maven)
	// Java takes the home from the user's account, which a test cannot change.
	w.setenv("JAVA_HOME="+w.inHome(java), "MAVEN_OPTS=-XX:TieredStopAtLevel=1 -Duser.home="+w.home)
	w.onPath(java+"/bin", maven+"/bin")
}

// useC has the compiler, and a library that the project needs, in the home.
func (w *world) useC() {
	w.need("gcc", "make")
	own := w.ask("dirname $(gcc -print-libgcc-file-name)")
	w.install(w.ask("command -v gcc"), "opt/gcc/bin/gcc")
	_, release, _ := strings.Cut(own, "/gcc/")
	w.install(own, "opt/gcc/lib/gcc/"+release, "cc1plus", "lto1", "f951", "finclude")
	if programs := filepath.Dir(w.ask("gcc -print-prog-name=cc1")); programs != own {
		w.install(programs, "opt/gcc/libexec/gcc/"+release, "cc1plus", "lto1")
	}
	library := w.ask("ls $(gcc -print-file-name=libz.so)")
	w.install(library, "opt/zlib/lib/libz.so")
	w.install(library, "opt/zlib/lib/libz.so.1")
	w.setenv("LIBRARY_PATH="+w.inHome("opt/zlib/lib"), "LD_LIBRARY_PATH="+w.inHome("opt/zlib/lib"))
	w.onPath("opt/gcc/bin")
}
