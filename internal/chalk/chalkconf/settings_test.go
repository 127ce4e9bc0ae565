package chalkconf

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"chock/internal/base/text"
	_ "chock/internal/testutil/rapidseed"
)

func parse(content string, environ ...string) (s Settings, warnings string, err error) {
	s, err = Parse("config", []byte(content), environ, func(w string) { warnings += w + "\n" })
	return s, warnings, err
}

func TestSettingsReadTheSameHoweverTheyAreSaved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "") }
		command := "x" + rapid.StringMatching("[a #'\"$\\\\`=;]{0,12}").Draw(t, "command") + "x"
		double := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(command) + `"`
		line := func(key, value string) string {
			return pick("", "  ", "export ", "export\u00a0", "# it's a comment\n\n") + key + pick("=", " = ") + value +
				pick("", " ", " # it's why") + "\n"
		}
		content := line("CHALK_TEST_CMD", pick(double, text.ShellWord(command))) + line("CHALK_MAX_LOOPS",
			pick("7", "'7'", `"7"`)) + line("CHALK_REVIEW", pick("false", "No", "0"))
		content = pick("", text.BOM) + strings.ReplaceAll(strings.TrimSuffix(content, pick("", "\n")),
			"\n", pick("\n", "\r\n"))
		if s, warnings, err := parse(content); err != nil || warnings != "" || s.TestCmd != command ||
			s.MaxLoops != 7 || s.Review {
			t.Fatalf("%q gave %+v, %s, %v", content, s, warnings, err)
		}
	})
}

func TestACommandKeepsItsOwnQuotes(t *testing.T) {
	for _, command := range []string{
		`pytest -k 'not slow # yet'`, `"./my tests" -v`, `"a" && "b"`, `echo $(id) a#b`, `echo don't`,
	} {
		if s, _, err := parse("CHALK_TEST_CMD=" + command); err != nil || s.TestCmd != command {
			t.Errorf("%s gave %q, %v", command, s.TestCmd, err)
		}
	}
}

func TestAQuotedCommandIsNotExpanded(t *testing.T) {
	const want = `make -j$(nproc) DIR=$HOME/${X:-a} ~`
	if s, _, err := parse(`CHALK_TEST_CMD="` + want + `" # why`); err != nil || s.TestCmd != want {
		t.Errorf("got %q, %v", s.TestCmd, err)
	}
}

func TestTheEnvironmentWinsAndAloneNamesAddresses(t *testing.T) {
	const content = "CHALK_MAX_LOOPS=bad\nCHALK_SETUP_CMD=make\nCHALK_FORGE_URL=https://a.example\n" +
		"CHALK_NOTIFY_URL=https://a.example\nTEST_CMD=x\nCHALK_AGENT_TIMEOUT=15m"
	s, warnings, err := parse(content, "CHALK_MAX_LOOPS=3", "CHALK_SETUP_CMD=", "CHALK_NOTIFY_URL=https://b.example")
	if err != nil || s.MaxLoops != 3 || s.SetupCmd != "" || s.ForgeURL != "" || s.NotifyURL != "https://b.example" ||
		s.AgentTimeout != s.RubricTimeout || s.Budget != 1 {
		t.Fatalf("%+v, %v", s, err)
	}
	if !strings.Contains(warnings, "config:3: CHALK_FORGE_URL is ignored") || !strings.Contains(warnings,
		"the nearest is CHALK_TEST_CMD") {
		t.Fatal(warnings)
	}
}

func TestABadValueStops(t *testing.T) {
	for _, line := range []string{
		"MAX_LOOPS=0", "MAX_RETRIES=-1", "MAX_LOOPS=1.5", "BUDGET_USD=NaN", "BUDGET_USD=0", "BUDGET_USD=1,50",
		"WAIT_HOURS=1e99", "RUBRIC_TIMEOUT=0", "RUBRIC_TIMEOUT=99999999999999",
		"REVIEW=maybe", "FP_RULES=true", "FORGE=gitea", "TEXTBOOK=../x", "TEXTBOOK=/etc/passwd", "BASE_BRANCH=--force",
		`TEST_CMD="make`, "TEST_CMD=“make”", "TEST_CMD", "TEST_CMD=a\x00b",
	} {
		if _, _, err := parse("\nCHALK_" + line); err == nil || !strings.HasPrefix(err.Error(), "config:2: ") {
			t.Errorf("%s gave %v", line, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("export CHALK_TEST_CMD=\"a \\\" b\" # c\nCHALK_MAX_LOOPS = 3\nCHALK_BUDGET_USD=$2")
	f.Fuzz(func(t *testing.T, content string) {
		if s, _, err := parse(content); err == nil &&
			(s.MaxLoops < 1 || !(s.Budget > 0) || s.RubricTimeout <= 0 || s.ForgeURL != "") {
			t.Fatalf("%+v", s)
		}
	})
}
