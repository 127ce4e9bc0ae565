package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"chock/internal/testutil/fakemodel"
)

// suite is a published package that ships its tests. Each field but the name is a shell script.
type suite struct {
	name string
	// fetch puts the package in the current folder, and installs what its tests need.
	fetch, test string
	// tally turns the tests' output into lines that must be the same outside and inside.
	tally string
}

func goModule(module string) suite {
	return suite{"Go: " + module,
		`cp -r "$(go mod download -json ` + module +
			` | sed -n 's/.*"Dir": "\(.*\)".*/\1/p')"/. .; chmod -R u+w .; go mod download`,
		"go test -count=1 -v ./...", `grep -oE '^ *--- (PASS|FAIL|SKIP)' | tr -d ' -' | sort | uniq -c`}
}

func npmPackage(name, needs, test string) suite {
	return suite{"Node: " + name,
		"npm pack -s " + name + " | xargs tar --strip-components=1 -xf; rm *.tgz; " +
			"npm pkg delete devDependencies scripts; npm install --legacy-peer-deps " + needs,
		test, `grep -E '^# (pass|fail) '`}
}

func pythonPackage(name, needs, tests string) suite {
	return suite{"Python: " + name,
		"python3 -m venv .venv; .venv/bin/pip download -q --no-deps --no-binary " +
			strings.Split(name, "=")[0] + " " + name +
			"; tar --strip-components=1 -xf *.tar.gz; rm *.tar.gz; .venv/bin/pip install -q . pytest==8.3.4 " + needs,
		". .venv/bin/activate; pytest -q -p no:cacheprovider " + tests,
		`tail -1 | grep -oE '[0-9]+ (passed|failed|skipped|error)'`}
}

func crate(name string) suite {
	return suite{"Rust: " + name,
		"cargo info " + name + "; cp -r $(ls -d ~/.cargo/registry/src/*/" + strings.Replace(name, "@", "-", 1) +
			" | head -1)/. .; cargo fetch",
		"cargo test --no-fail-fast --lib --tests", `grep -oE '\.\.\. (ok|FAILED|ignored)' | tr -d . | sort | uniq -c`}
}

func mavenArtifact(name string) suite {
	const test = "mvn -B -Drat.skip -Dcheckstyle.skip -Danimal.sniffer.skip -Djacoco.skip -Dbuildnumber.skip " +
		"-Dmaven.test.failure.ignore test"
	return suite{"Java: " + name,
		`get() { (cd /; mvn -B -q dependency:copy -Dartifact=` + name + `:$1 -DoutputDirectory="$OLDPWD/get"); }
		get pom; mv get/*.pom pom.xml
		for part in main:sources test:test-sources; do
			get jar:${part#*:}; to=src/${part%:*}; mkdir -p $to/java; (cd $to/java; jar xf ../../../get/*.jar); rm -r get
			cp -r $to/java $to/resources; find $to/resources -name '*.java' -delete
		done; ` + test + "; rm -r target",
		test, `grep -E 'Tests run:.*Skipped: [0-9]+$' | tail -1 | cut -d' ' -f2-`}
}

// debianSource keeps its own package lists, so it needs no root and changes nothing of the machine's.
func debianSource(name, test, tally string) suite {
	return suite{"C: " + name,
		`a=$(dirname "$PWD")/apt; o="-o Dir::Etc::SourceList=$a.list -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Lists=$a -o Dir::Cache=$a"
		if [ ! -d $a ]; then
			mkdir -p $a/partial; apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' | grep -E ' [a-z]+ main$' | sort -u >$a.list
			apt-get $o -qq update
		fi
		apt-get $o -qq source --download-only ` + name +
			`; tar --strip-components=1 -xf $(ls *.orig.tar.* | head -1); rm ` + name + "_*", test, tally}
}

func cmake(flags string) string {
	return "cmake -B build " + flags + " && cmake --build build -j2 && cd build && "
}

const ctestTally = `grep -oE '\.\.\. *(Passed|\*\*\*[A-Za-z]+)' | tr -d '.*' | sort | uniq -c`

var suites = []suite{
	goModule("github.com/spf13/cobra@v1.10.2"), goModule("github.com/gorilla/websocket@v1.5.3"),
	goModule("github.com/fsnotify/fsnotify@v1.9.0"),
	goModule("github.com/creack/pty@v1.1.24"), goModule("go.uber.org/zap@v1.27.0"),

	npmPackage("minimist@1.2.8", "tape@5", "npx tape 'test/*.js'"),
	npmPackage("fastq@1.17.1", "tape@5", "npx tape 'test/*.js'"),
	npmPackage("duplexify@4.1.3", "tape@4 concat-stream@1 through2@2", "npx tape test.js"),
	npmPackage("qs@6.13.0", "tape@5 es-value-fixtures@1 for-each has-override-mistake has-property-descriptors "+
		"has-symbols iconv-lite@0.5 mock-property safer-buffer", "npx tape 'test/*.js'"),
	npmPackage("find-my-way@9.3.0", "proxyquire@2 rfdc@1", "node --test --test-reporter=tap test/*.test.js"),

	pythonPackage("click==8.1.8", "", "tests"),
	pythonPackage("ptyprocess==0.7.0", "", "tests"),
	pythonPackage("filelock==3.16.1",
		"pytest-mock==3.14.0 pytest-asyncio==0.24.0 pytest-timeout virtualenv==20.26.6", "tests"),
	pythonPackage("waitress==3.0.2", "pytest-cov", "--no-cov tests"),
	pythonPackage("sh==2.1.0", "", "tests/sh_test.py"),

	crate("semver@1.0.23"), crate("tempfile@3.14.0"), crate("async-io@2.4.0"), crate("memmap2@0.9.5"),
	crate("walkdir@2.5.0"),

	mavenArtifact("commons-cli:commons-cli:1.9.0"), mavenArtifact("org.apache.commons:commons-csv:1.12.0"),
	mavenArtifact("commons-dbutils:commons-dbutils:1.8.1"),
	mavenArtifact("org.apache.commons:commons-rng-client-api:1.6"),
	mavenArtifact("org.apache.commons:commons-numbers-fraction:1.2"),

	debianSource("zlib", "./configure && make -j2 test", `grep -oE 'zlib.* test (OK|FAILED)' | sort`),
	debianSource("jansson", cmake("-DJANSSON_BUILD_DOCS=OFF")+"ctest", ctestTally),
	debianSource("cjson", cmake("-DENABLE_CUSTOM_COMPILER_FLAGS=OFF")+"ctest", ctestTally),
	debianSource("libyaml", cmake("")+"ctest", ctestTally),
	debianSource("expat", "cd expat 2>/dev/null; "+cmake("-DEXPAT_BUILD_DOCS=OFF")+"ctest -V",
		`grep -oE 'Checks: [0-9]+, Failed: [0-9]+'`),
}

// packages runs each suite twice inside and twice outside, as the user who starts it, and times the second runs.
func packages(r *report) {
	for i, s := range suites {
		if !chosen(s.name) {
			continue
		}
		dir := filepath.Join(scratch, fmt.Sprint("package", i))
		check(os.Mkdir(dir, 0o755))
		if out, err := command(dir, "sh", "-ec", s.fetch+`
			git init -q; git add -f . ':!node_modules' ':!.venv'; git -c user.name=bench -c user.email=bench@localhost commit -qm package`).CombinedOutput(); err != nil {
			log.Printf("%s cannot be fetched: %v\n%s", s.name, err, out[max(len(out)-2000, 0):])
			r.row(s.name, "not fetched", "", "", "the same results", false)
			continue
		}
		script := `out=$(mktemp); (` + s.test + `) >$out 2>&1 </dev/null; echo exit $?; cat $out | ` + s.tally +
			"; echo ---; tail -c 3000 $out; rm $out"
		inside, insideMS := runInside(dir, script)
		var outside string
		var outsideMS float64
		for range 2 {
			outsideMS = timed(func() { outside = runIn(dir, "sh", "-c", script) })
		}
		tally := func(out string) string {
			// Past Chock's own lines.
			head, _, _ := strings.Cut(out[max(strings.Index("\n"+out, "\nexit "), 0):], "---\n")
			return strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(head), "\n", "; ")), " ")
		}
		agree := tally(inside) == tally(outside) && strings.Contains(tally(inside), ";")
		log.Printf("%s: %s", s.name, tally(inside))
		if !agree {
			log.Printf("inside:\n%s\noutside:\n%s", inside, outside)
		}
		r.row(s.name, fmt.Sprintf("%.1f s: %s", insideMS/1000, tally(inside)),
			fmt.Sprintf("outside, %.1f s: %s", outsideMS/1000, tally(outside)),
			fmt.Sprintf("%.2f ×", insideMS/outsideMS), "the same results", agree)
	}
}

// runInside gives Chock the user's own home, with its caches, and folders of its own for the rest.
func runInside(dir, script string) (string, float64) {
	a := chock()
	plain := a.command
	a.command = func(home, url string) *exec.Cmd {
		cmd := plain(home, url)
		cmd.Env = append(os.Environ(), "XDG_CONFIG_HOME="+home+"/.config", "XDG_STATE_HOME="+home+"/state")
		return cmd
	}
	// A suite may leave files behind, which ends the session with a fault that does not matter here.
	played, err := a.try(dir, []fakemodel.Step{fakemodel.Shell(script), fakemodel.Shell(script)})
	if len(played.requests) < 3 {
		return cmp.Or(err, os.ErrInvalid).Error(), 0
	}
	clear := command(dir, *chockPath, "cache", "clear")
	check(clear.Run())
	return played.requests[2].Texts(fakemodel.Result)[1], played.between(1, 2)
}
