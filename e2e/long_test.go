package e2e

import (
	"flag"
	"strings"
)

var long = flag.Bool("long", false, "also run the long tests, as bench/long does")

// longTests take minutes on two cores. Each repeats a quicker test at a larger size, or with another user, format or tool.
var longTests = []string{
	"TestTwentyTicketsOnThreeWorkersOneOfWhichDies",
	"TestMaven$",
	"TestPnpmWorkspace",
	"TestAPythonTicketAddsADependencyThroughTheSetUp",
	"TestTheReferenceServers",
	"TestPlantedBugInARealModuleIsFixedAndMerged/root",
	"TestATicketFromSpecToRequestByWayOfOfficeHours/root",
	"TestEveryEndHasItsCode/openai",
	"TestClaudeCodeAsTheAgent/(server|overloaded|rate_limit|network|timeout|max_turns|error|tls|usage_limit)$",
	"TestASparsePartialClone/(NEW_GIT_cone|OLD_GIT_no-cone|^_)",
	"TestASignalAtSeededPointsLosesNothing/(SIGTERM|SIGHUP)",
	"TestApplySyncAndApplyAgain/(merge_committed|squash_uncommitted)",
}

// leaveOutLongTests is called after the flags are parsed. A test that is asked for by name runs.
func leaveOutLongTests() {
	if !*long && flag.Lookup("test.run").Value.String() == "" && flag.Lookup("test.skip").Value.String() == "" {
		_ = flag.Set("test.skip", strings.Join(longTests, "|")) // the testing package defines that flag
	}
}
