package e2e

import (
	"testing"

	"chock/internal/testutil/fakemodel"
)

// olderServer knows only the initialize handshake. After any other first message, it runs its argument.
const olderServer = `reply() {
	id=${line#*'"id":'}
	echo '{"level":"info","msg":"replying"}'
	echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":'"$1"'}'
}
read -r line
case $line in
*'"initialize"'*2025-11-25*) ;;
*) $1 ;;
esac
reply '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"old","version":"1"}}'
while read -r line; do
	case $line in
	*tools/list*) reply '{"tools":[{"name":"hello","inputSchema":{"type":"object"}}]}' ;;
	*tools/call*) reply '{"content":[{"type":"text","text":"hello from an older server"}]}' ;;
	esac
done
`

func TestAnOlderServerIsStartedAgain(t *testing.T) {
	w := newWorld(t)
	w.write("server.sh", olderServer)
	w.commit("chock.zon", `.{ .mcp = .{
		.{ .name = "exits", .command = .{ "sh", "server.sh", "exit 1" } },
		.{ .name = "silent", .command = .{ "sh", "server.sh", "sleep 600" }, .timeout_s = 3 },
	} }`)
	w.runWith([]string{allow("mcp.*")},
		fakemodel.Use("mcp__exits__hello", "{}"), fakemodel.Use("mcp__silent__hello", "{}")).want(0)
	for _, result := range w.results() {
		same(w, "the result", result, "hello from an older server")
	}
}
