#!/usr/bin/env bash
# Records what real test runners print, into the .txt files beside this script.
# Needs go, cargo, python3, node, and the network for pytest and jest.
#
# Each runner has a sample with two tests, in these cases:
#   green  both pass              same1, same2  alpha fails; lines, times, addresses and temporary paths differ
#   skip   alpha is skipped       other         alpha fails in another way
#   beta   beta fails as alpha did    broken1, broken2  the sample does not load, for two reasons
set -eu
out=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/sample
trap 'rm -rf /tmp/sample' EXIT
cd /tmp/sample

# record RUNNER FILE MODE=COMMAND...: the function RUNNER prints the sample for one case.
record() {
	local runner=$1 file=$2 mode
	shift 2
	for case in green same1 same2 other beta skip broken1 broken2; do
		alpha='' beta='' gap=''
		case $case in
		same1) alpha=missing ;;
		same2) alpha=missing gap=$'\n\n\n' ;;
		other) alpha=empty ;;
		beta) beta=missing ;;
		esac
		"sample_$runner" >"$file"
		for mode; do
			rm -rf report __pycache__
			echo "-- ${mode%%=*} $case --"
			bash -c "${mode#*=}" 2>&1 || true
			echo
		done
	done | sed -E 's|[./[:alnum:]]*/lib/python3|/usr/lib/python3|' >"$out/$runner.txt" # wherever Python is installed
}
when() { if [ "$case" = "$1" ]; then echo "$2"; fi; }

sample_go() {
	cat <<-EOF
		package sample
		import ("testing"; "time")$gap
		func check(t *testing.T, fault string) {
			t.Log("starting")
			if start := time.Now(); fault != "" { t.Fatalf("config %s is %s at %v after %v (%p)", t.TempDir(), fault, start, time.Since(start), t) }
		}
		func TestAlpha(t *testing.T) { $(when skip 't.Skip();') check(t, "$alpha") }
		func TestBeta(t *testing.T) { t.Run("a case", func(t *testing.T) { check(t, "$beta") }) }
		$(when broken1 'var _ = nowhere')$(when broken2 'var _ int = ""')
	EOF
}
go mod init example.com/sample 2>/dev/null
record go sample_test.go 'plain=go test -count=1 .' 'verbose=go test -count=1 -v .' 'json=go test -count=1 -json .'

sample_pytest() {
	cat <<-EOF
		import datetime, tempfile, pytest$gap
		def check(fault):
		    print("starting")
		    assert not fault, f"config {tempfile.mktemp()} is {fault} at {datetime.datetime.now()} ({object()})"
		$(when skip '@pytest.mark.skip')
		def test_alpha(): check("$alpha")
		class TestGroup:
		    @pytest.mark.parametrize("n", ["a case"])
		    def test_beta(self, n): check("$beta")
		$(when broken1 'import nowhere')$(when broken2 '1 / 0')
	EOF
}
python3 -m venv .venv && .venv/bin/pip install -q pytest
pytest='.venv/bin/pytest --no-header --tb=short'
record pytest test_sample.py 'plain=.venv/bin/pytest --no-header' "verbose=$pytest -v -rA" "uncaptured=$pytest -v -s --color=yes" \
	"file=$pytest --junitxml=report >/dev/null; sed 's/ hostname=\"[^\"]*\"//' report"

sample_cargo() {
	cat <<-EOF
		#![cfg(test)]$gap
		fn check(fault: &str) {
		    let start = std::time::Instant::now();
		    assert!(fault.is_empty(), "config /tmp/.tmp{} is {} after {:?} ({:p})", std::process::id(), fault, start.elapsed(), &start);
		}
		#[test] $(when skip '#[ignore]') fn alpha() { check("$alpha") }
		mod group { #[test] fn beta() { super::check("$beta") } }
		$(when broken1 'use nowhere;')$(when broken2 'const N: i32 = "";')
	EOF
}
cargo init -q --lib --vcs none --name sample
record cargo src/lib.rs 'plain=cargo test --lib -q' 'verbose=cargo test --lib'

script() {
	cat <<-EOF
		$gap
		function check(fault) {
		  if (fault) throw new Error(\`config /tmp/x\${process.pid} is \${fault} at \${new Date().toISOString()}\`)
		}
		test$(when skip .skip)('alpha works', () => check('$alpha'))
		describe('group', () => { test('beta works', () => check('$beta')) })
		$(when broken1 'require("nowhere")')$(when broken2 'null.x')
	EOF
}
sample_jest() { script; }
echo '{}' >package.json && npm install --silent jest
record jest sample.test.js 'plain=npx jest --verbose=false' 'verbose=npx jest --verbose --colors' 'json=npx jest --json' \
	'file=npx jest --json --outputFile=report &>/dev/null; cat report'

sample_node() { echo "const { test, describe } = require('node:test')" && script; }
record node sample.test.js 'verbose=node --test --test-reporter=spec sample.test.js' 'tap=node --test --test-reporter=tap sample.test.js'
