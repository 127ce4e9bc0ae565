package e2e

import (
	"fmt"
	"strings"
	"testing"

	"chock/internal/testutil/fakemodel"
)

func TestRulesOnReportToolsAreKnown(t *testing.T) {
	w := newWorld(t)
	flags := []string{allow("call.report_lop")}
	for _, name := range []string{"loop", "check", "review", "lesson", "plan", "decision"} {
		flags = append(flags, allow("call.report_"+name))
	}
	output := w.runWith(flags).want(0, "in the rule call.report_lop").output()
	same(w, "warnings", strings.Count(output, "no action has the name"), 1)
}

func TestAKeyFileIsRefusedAsAKeyFile(t *testing.T) {
	w := newWorld(t)
	w.commit("key.md", apiKey)
	w.sh("chmod 600 key.md")
	w.operator(fmt.Sprintf(`.defaults = .{ .model = "scripted" },
		.providers = .{ .{ .name = "standin", .kind = %q, .base_url = %q, .token_file = %q } },`,
		w.wire, w.model.URL+"/v1", w.path("key.md")))
	w.run(fakemodel.Use("read_file", `{"path":"key.md"}`)).want(0)
	w.has(w.results()[0], "config.zon")
	w.lacks(w.results()[0], "deny_read", apiKey)
}
