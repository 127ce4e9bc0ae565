package audit

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"chock/internal/sessionlog"
)

// FuzzFold chains any events. The report must have a form in JSON, and skimming must miss nothing of a full scan's.
func FuzzFold(f *testing.F) {
	f.Add(int64(1798000000000), `"session.identity":{"login":"a","remote":"git@h:r.git","providers":["x"]}
"model.setup":{"address":"https://h"}
"model.usage":{"billing":"priced","cost":0.5}
"approval.answer":{"action":"net.connect.","allowed":true,"by":"rule"}
"workspace.tree":{"call_id":"1","head":"ab"}
"workspace.move":{"to":"abc"}
"subagent.start":{"session":"S"}
"session.end":{}`)
	f.Add(int64(1)<<62, `"model.usage":{"cost":1e308}
"model.usage":{"cost":1e308,"input_tokens":-1}
"model\u002eusage":{"cost":1}
"ticket.push":{"ref":"r","commits":[{"commit":"ab","sessions":["S","T"]}]}
"ticket.session":{"session":"S","head":"00"}
"session.forked":{"from":"S"}`)
	f.Add(int64(-1), `"remote.push":{"commits":["ab"]},"tool.call":{}`)
	f.Fuzz(func(t *testing.T, timeMS int64, events string) {
		head := nextLine(sessionlog.Event{}, 0, `"session.start":{"format":1,"session":"S","parent":"S"}`)
		data := string(head.Line) + "\n"
		for member := range strings.SplitSeq(events, "\n") {
			head = nextLine(head, timeMS, member)
			data += string(head.Line) + "\n"
		}
		o := Options{Folder: t.TempDir(), Commit: "ab"}
		path := filepath.Join(o.Folder, "log.jsonl")
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		a, err := Read(t.Context(), o)
		if err != nil {
			t.Fatal(err)
		}
		report := a.Report()
		trace, _ := a.Trace()
		for _, v := range []any{report, trace} {
			if _, err := json.Marshal(v); err != nil {
				t.Fatal(err)
			}
		}
		if report.Verified || report.Spend.Cost < 0 {
			t.Fatalf("an unsealed log gave %+v", report)
		}
		scanned := newFold(path, o)
		if _, err := sessionlog.ScanFile(path, scanned.add); err != nil {
			return
		}
		scanned.finish()
		folded := func(l *Log) []any { return []any{l.Activity, l.Claims, l.Deliveries, l.links, l.traces} }
		if got, want := folded(a.files[0]), folded(scanned.log); !reflect.DeepEqual(got, want) {
			t.Fatalf("skimmed %+v\nscanned %+v", got, want)
		}
	})
}
