package tool

import (
	"reflect"
	"strings"
	"testing"

	"chock/internal/chat"
)

func TestAnArgumentWhoseMeaningIsCertainIsTaken(t *testing.T) {
	for _, c := range []struct{ tool, loose, strict string }{
		{"run_command", `{"command":"ls","timeout":"30","description":"List"}`, `{"command":"ls","timeout_s":30}`},
		{"run_command", `{"cmd":"ls","timeout":120000,"workdir":"a"}`, `{"command":"ls","timeout_s":120,"cwd":"a"}`},
		{"run_command", `{"command":"ls","timeout":1800}`, `{"command":"ls","timeout_s":1800}`},
		{"run_command", `{"command":"ls","timeout_ms":1500}`, `{"command":"ls","timeout_s":1.5}`},
		{"run_command", `{"command":"ls","timeout_s":"2m","run_in_background":"True"}`,
			`{"command":"ls","timeout_s":120,"background":true}`},
		{"run_command", `{"argv":"[\"sleep\", 1.50]"}`, `{"argv":["sleep","1.50"]}`},
		{"run_command", `{"command":["ls","-l"],"cwd":null}`, `{"argv":["ls","-l"]}`},
		{"run_command", `{"argv":"ls -l"}`, `{"command":"ls -l"}`},
		{"read_file", `{"file_path":"a","offset":"3","limit":10.0}`, `{"path":"a","offset":3,"limit":10}`},
		{"write_file", `{"filePath":"a","content":42}`, `{"path":"a","content":"42"}`},
		{"edit_file", `{"file_path":"a","old_string":" 1 ","new_string":"[]","replaceAll":"false"}`,
			`{"path":"a","old_text":" 1 ","new_text":"[]"}`},
		{"edit_file", `{"path":"a","edits":"[{\"oldText\":1,\"newText\":\"\"}]"}`,
			`{"path":"a","edits":[{"old_text":"1","new_text":""}]}`},
		{"grep", `{"pattern":404,"include":"*.go","-i":true}`, `{"pattern":"404","glob":"*.go","ignore_case":true}`},
	} {
		got, err := All().parse(chat.Call{Name: c.tool, Args: c.loose})
		want, strictErr := All().parse(chat.Call{Name: c.tool, Args: c.strict})
		if err != nil || strictErr != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v (%v, %v)", c.loose, got, want, err, strictErr)
		}
	}
}

func TestADoubtfulArgumentIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ tool, args, says string }{
		{"read_file", `{"path":"a","file_path":"b"}`, "given twice"},
		{"read_file", `{"path":"a","offset":"three"}`, `"offset" must be a whole number`},
		{"read_file", `{"path":"a","offset":1.5}`, `"offset" must be a whole number`},
		{"write_file", `{"path":"a","content":{"b":1}}`, `"content" must be a string`},
		{"edit_file", `{"path":"a","old_text":[],"new_text":""}`, `"old_text" must be a string`},
		{"edit_file", `{"path":"a","edits":[{"old_text":"x"}]}`, `"new_text" is missing`},
		{"edit_file", `{"path":"a","edits":[null]}`, `is missing`},
		{"edit_file", `{"path":"a","edits":[{"old_text":"x","new_text":"","line":1}]}`, `no argument "line"`},
		{"edit_file", `{"path":"a","edits":["x"]}`, "a list of objects"},
		{"run_command", `{"command":"ls","timeout":"soon"}`, `"timeout_s" must be a number`},
	} {
		if _, err := All().parse(chat.Call{Name: c.tool, Args: c.args}); err == nil ||
			!strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v", c.args, err)
		}
	}
}
