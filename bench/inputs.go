package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"chock/internal/testutil/fakemodel"
)

// fill repeats a piece between head and tail, up to size. A piece may number itself with %d.
func fill(size int, head, piece, tail string) string {
	if !strings.Contains(piece, "%d") {
		return head + strings.Repeat(piece, (size-len(head+tail))/len(piece)) + tail
	}
	var b strings.Builder
	b.WriteString(head)
	for i := 0; b.Len()+len(piece+tail)+10 < size; i++ {
		fmt.Fprintf(&b, piece, i)
	}
	return b.String() + tail
}

func file(name, head, piece, tail string, argv ...string) func(*trial, int) []string {
	return func(t *trial, size int) []string {
		write(filepath.Join(t.dir, name), fill(size, head, piece, tail))
		return argv
	}
}

func (t *trial) play(steps ...fakemodel.Step) []string {
	t.model.Play(steps...)
	return []string{"chock", "run", task}
}

func page(piece string) func(*trial, int) []string {
	return func(t *trial, size int) []string {
		t.model.Page("/page", fill(size, "<!DOCTYPE html><p>word 1</p>", piece, ""))
		return append(t.play(fakemodel.Use("fetch_url", `{"url":%s}`, t.model.URL+"/page")),
			"--policy-rule=net.fetch.1.0.0.127=allow")
	}
}

func edit(old string) func(*trial, int) []string {
	return func(t *trial, size int) []string {
		return t.play(fakemodel.Shell(fmt.Sprintf("{ yes a | head -c %d; echo last; } >big", size-8)),
			fakemodel.Use("edit_file", `{"path":"big","old_text":"`+old+`","new_text":"end"}`),
			fakemodel.Run("rm", "big"))
	}
}

// mcpLine is a server on stdio whose one tool answers with a line of about that size.
func mcpLine(t *trial, size int) []string {
	write(t.dir+"/server", fmt.Sprintf(`while read -r line; do
		id=${line#*\"id\":} && head='{"jsonrpc":"2.0","id":'${id%%%%,*}
		case $line in
		*'"initialize"'*) echo "$head"',"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"big","version":"1"}}}' ;;
		*tools/list*) echo "$head"',"result":{"tools":[{"name":"get","inputSchema":{"type":"object"}}]}}' ;;
		*tools/call*) printf %%s "$head"',"result":{"content":[{"type":"text","text":"'; yes word | tr '\n' ' ' | head -c %d; echo '"}]}}' ;;
		*'"id"'*) echo "$head"',"error":{"code":-32601,"message":"unknown"}}' ;;
		esac
	done`, size-4096))
	write(t.dir+"/chock.zon", `.{ .mcp = .{ .{ .name = "big", .command = .{ "sh", "server" } } } }`)
	t.commit()
	return append(t.play(fakemodel.Use("mcp__big__get", "{}")), "--policy-rule=mcp.*=allow")
}

func (t *trial) mcpResult(size int) []string {
	server := mcp.NewServer(&mcp.Implementation{Name: "big"}, nil)
	server.AddTool(&mcp.Tool{Name: "get", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fill(size, "", "word ", "")}}}, nil
		})
	// It ends with the benchmark.
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	write(t.dir+"/chock.zon", fmt.Sprintf(`.{ .mcp = .{ .{ .name = "big", .url = %q } } }`, web.URL))
	return append(t.play(fakemodel.Use("mcp__big__get", "{}")), "--policy-rule=mcp.*=allow",
		"--policy-rule=net.connect.1.0.0.127=allow")
}

func testReport(head, piece, tail string) func(*trial, int) []string {
	return func(t *trial, size int) []string {
		write(t.dir+"/made.xml", fill(size, head, piece, tail))
		write(t.dir+"/.chalk/config", "CHALK_TEST_CMD=cp made.xml report.xml\nCHALK_TEST_REPORT=report.xml\n")
		t.commit()
		return []string{"chalk", "doctor"}
	}
}
