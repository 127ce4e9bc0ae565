package demo

import (
	"encoding/json"
	"slices"
)

// The ticket that `chalk demo` plays.
const (
	Ticket = "DEMO-1"
	Title  = "Total an invoice"
	Spec   = `# Total an invoice

## Context
invoice.sh holds the shop's arithmetic, in cents. Each file in tests/ is one test.

## Checkpoints
- [ ] net adds up its arguments
- [ ] discount takes a tenth off an amount
- [ ] gross adds sales tax, at the rate in tax-rate
`
	// Note is what the person says at office hours, once Fix is committed.
	Note = "tax-rate was never committed. It holds the rate in percent, and finance sets it, so it must not be guessed."
)

// Shop is the ticket's project, and Fix what the person adds to it.
var (
	Shop = Files{
		"invoice.sh":     "# The shop's arithmetic, in cents.\n",
		"tests/loads.sh": "true\n",
		".chalk/config":  "CHALK_TEST_CMD=\"sh test.sh\"\n",
		"test.sh": `n=0 status=0
for test in tests/*.sh; do
	n=$((n + 1))
	if (. ./invoice.sh && . "./$test"); then echo "ok $n - $test"; else echo "not ok $n - $test"; status=1; fi
done
exit $status
`,
	}
	Fix = Files{"tax-rate": "20\n"}
)

func call[A any](tool string, args A) step {
	data, _ := json.Marshal(args) // plain values cannot fail
	return step{tool: tool, args: string(data)}
}

func edit(path, old, replacement string) []step {
	return []step{
		call("read_file", struct {
			Path string `json:"path"`
		}{path}),
		call("edit_file", struct {
			Path string `json:"path"`
			Old  string `json:"old_text"`
			New  string `json:"new_text"`
		}{path, old, replacement}),
	}
}

// writes is a loop that adds a function and its test, and ticks its checkpoint.
func writes(name, body, test string) []step {
	const top = "# The shop's arithmetic, in cents.\n"
	file := call("write_file", struct {
		Path    string `json:"path"`
		Content string `json:"content"`
	}{"tests/" + name + ".sh", test + "\n"})
	return slices.Concat(edit("invoice.sh", top, top+name+"() { "+body+"; }\n"), []step{file},
		edit("specs/"+Ticket+".md", "[ ] "+name, "[x] "+name), done("Added "+name+", with a test."))
}

func done(summary string) []step {
	return []step{{tool: "report_loop", args: `{"status":"done","summary":"` + summary + `"}`}}
}

// TicketModel plays each session of the ticket in turn.
func TicketModel() *Model {
	report := func(tool, args string) []step { return []step{{tool: tool, args: args}} }
	return &Model{sessions: [][]step{
		report("report_check", `{"pass":true}`),
		writes("net", `t=0; for n; do t=$((t + n)); done; echo $t`, `[ "$(net 100 250)" = 350 ]`),
		writes("discount", `echo $(($1 / 10))`, `[ "$(discount 1000)" = 900 ]`),
		append(edit("invoice.sh", "$1 / 10", "$1 - $1 / 10"),
			done("discount gave the tenth, and now gives the rest.")...),
		report("report_loop", `{"status":"blocked","summary":"The spec names tax-rate, `+
			`and the project has no such file. Commit it with the rate."}`),
		report("report_lesson",
			`{"scope":"repo","rule":"Read the sales tax rate, in percent, from tax-rate. Never guess it."}`),
		writes("gross", `echo $(($1 * 120 / 100))`, `[ "$(gross 1000)" = 1200 ]`),
		report("report_review",
			`{"pass":false,"findings":["gross in invoice.sh hard-codes 120; read the rate from tax-rate"]}`),
		append(edit("invoice.sh", "120", "(100 + $(cat tax-rate))"), done("gross reads tax-rate.")...),
		report("report_review", `{"pass":true}`),
	}}
}
