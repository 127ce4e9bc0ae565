package logs

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/cli"
	"chock/internal/sessionlog/audit"
)

// page collects the lines of a report. Each is escaped, since all of them quote logs.
type page []string

func (p *page) add(format string, args ...any) {
	*p = append(*p, text.Line(fmt.Sprintf(format, args...)))
}

// list adds a label with one value on each line, or nothing if there are none.
func (p *page) list(label string, values ...string) {
	for _, value := range values {
		p.add("    %-13s %s", label, value)
		label = ""
	}
}

func (p *page) print() error { return cli.PrintLine(strings.Join(*p, "\n")) }

// streamJSON is cli.PrintJSON for a report whose text is too large to hold in memory.
func streamJSON(r audit.Report) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	err := json.MarshalWrite(escaper{out}, r, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return cli.OutputFault(err)
	}
	return cli.PrintLine("")
}

// escaper makes JSON safe for a terminal. The encoder writes whole tokens, so no character is split.
type escaper struct{ out *bufio.Writer }

func (e escaper) Write(tokens []byte) (int, error) {
	if !slices.ContainsFunc(tokens, func(b byte) bool { return b > '~' }) {
		return e.out.Write(tokens)
	}
	_, err := e.out.WriteString(text.EscapeJSON(string(tokens)))
	return len(tokens), err
}

func printAudit(r audit.Report) error {
	var p page
	p.add("By person")
	for _, g := range r.People {
		p.group(g, true)
	}
	p.add("")
	p.add("By repository")
	for _, g := range r.Repositories {
		p.group(g, false)
	}
	p.findings(r.Findings)
	p.add("")
	p.add("%s, spend %s", text.Count(len(r.Sessions), "session"), r.Spend.CostText())
	if r.Verified {
		p.add("verified: %s, each intact and sealed by an enrolled key", text.Count(r.Logs, "log"))
	} else {
		p.add("not verified: %s in %s", text.Count(len(r.Findings), "finding"), text.Count(r.Logs, "log"))
	}
	return p.print()
}

func (p *page) group(g *audit.Group, isPerson bool) {
	p.add("")
	p.add("  %s", personLabel(g.Name, g.Unverified))
	sessions := fmt.Sprint(g.Sessions)
	if g.Subagents > 0 {
		sessions += ", counting " + text.Count(g.Subagents, "subagent")
	}
	if g.Tickets > 0 {
		sessions += "; " + text.Count(g.Tickets, "ticket log")
	}
	p.list("sessions", sessions)
	p.list("spend", g.Spend.CostText())
	p.list("sealed by", g.Signers...)
	if g.Findings > 0 {
		p.list("findings", fmt.Sprint(g.Findings))
	}
	p.list("gaps", g.Gaps...)
	p.list("unknown keys", g.UnknownKeys...)
	p.list("providers", describeEach(g.Providers, describeProvider)...)
	p.list("hosts", g.Hosts...)
	p.list("widened", describeEach(g.Widened, func(w audit.Widening) string { return w.Rule + " (" + w.By + ")" })...)
	p.list("delivered", describeEach(g.Delivered, func(d audit.Destination) string {
		line := describeAct(d.Act, d.To)
		if isPerson && d.Act != audit.Requested {
			line += " in " + d.Repository
		}
		if d.Times > 1 {
			line += fmt.Sprintf(", %d times", d.Times)
		}
		if d.Commit != "" {
			line += ", up to " + git.Short(d.Commit)
		}
		return line
	})...)
}

func describeEach[T any](values []T, describe func(T) string) (lines []string) {
	for _, value := range values {
		lines = append(lines, describe(value))
	}
	return lines
}

// personLabel puts its mark first, where the name that a log claims cannot push it out of sight.
func personLabel(name string, unverified bool) string {
	if unverified {
		return "unverified, claiming to be " + name
	}
	return name
}

func describeProvider(p audit.Provider) string {
	if p.Model == "" {
		return p.Address
	}
	return fmt.Sprintf("%s (%s on %s)", p.Address, p.Model, p.Name)
}

func describeAct(act audit.Act, to string) string {
	switch act {
	case audit.Applied, audit.Pushed:
		return fmt.Sprintf("%s to %s", act, to)
	case audit.Stored:
		return "stored at " + to
	case audit.PushTried:
		return "tried to push to " + to
	case audit.Requested:
		return "requested " + to
	case audit.Made:
		return "named by the commit's trailer"
	case audit.Held:
		return "had it in its workspace"
	case audit.Helped:
		return "a subagent of one of these sessions"
	default:
		return "forked into one of these sessions"
	}
}

func (p *page) findings(findings []audit.Finding) {
	if len(findings) > 0 {
		p.add("")
		p.add("Findings")
		p.add("")
	}
	for _, f := range findings {
		p.add("  %s: %s: %s", strings.ReplaceAll(string(f.Kind), "_", " "), f.Path, f.Detail)
	}
}

func printTrace(t audit.Trace, prefix string) error {
	var p page
	if t.Commit == "" {
		p.add("no log names the commit %s; if it was rewritten later, its Chock-Session trailer names the session",
			prefix)
	} else {
		p.add("commit %s", t.Commit)
	}
	for _, part := range t.Sessions {
		p.part("session", part)
	}
	for _, part := range t.Tickets {
		p.part("ticket log", part)
	}
	p.findings(t.Findings)
	if !t.Verified {
		p.add("")
		p.add("not verified: %s in the folder", text.Count(len(t.Findings), "finding"))
	}
	return p.print()
}

func (p *page) part(noun string, part *audit.Part) {
	p.add("")
	p.add("  %s %s", noun, part.ID)
	p.list("did", describeEach(part.Steps, func(s audit.Step) string { return describeAct(s.Act, s.To) })...)
	p.list("person", personLabel(part.Person, !part.PersonVerified && part.Person != audit.Unknown))
	p.list("sealed by", cmp.Or(part.Signer, "no enrolled key"))
	p.list("started", part.Start.Local().Format(TimeLayout))
	p.list("repository", part.Repository)
	if part.Ticket != "" {
		p.list("ticket", part.Ticket)
	}
	if part.Title != "" {
		p.list("title", part.Title)
	}
	if part.Spend.Turns > 0 {
		p.list("spend", part.Spend.CostText())
	}
	p.list("providers", describeEach(part.Providers, describeProvider)...)
	p.list("log", part.Path)
}
