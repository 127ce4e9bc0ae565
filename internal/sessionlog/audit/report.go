// Package audit checks a folder of many people's logs, and reports what they record. Every log is foreign text until
// its seal has verified, and even then it proves only whose key signed it.
package audit

import (
	"slices"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/sessionlog/seal"
)

// Report is the outcome of an audit.
type Report struct {
	// Verified is set if there are no findings.
	Verified bool `json:"verified"`
	// Logs counts the files that were checked, whatever their date.
	Logs int `json:"logs"`
	// Findings cover the whole folder, whatever their date.
	Findings     []Finding         `json:"findings"`
	Spend        sessionlog.Totals `json:"spend"`
	People       []*Group          `json:"people"`
	Repositories []*Group          `json:"repositories"`
	// Sessions and Tickets have one entry for each id, however many copies the folder holds.
	Sessions []*Log `json:"sessions"`
	Tickets  []*Log `json:"tickets"`
}

// Unknown is the person of a log that names nobody, and the repository of one that cannot be read.
const Unknown = "unknown"

// Log is what one file records.
type Log struct {
	ID     string      `json:"id"`
	Path   string      `json:"path"`
	Status seal.Status `json:"status"`
	// Person is the signer's name if PersonVerified is set. Otherwise it is the log's own claim, or Unknown.
	Person         string `json:"person"`
	PersonVerified bool   `json:"person_verified"`
	// Signer holds the principals of the enrolled key that sealed the whole log.
	Signer string `json:"signer,omitempty"`
	// Key is the fingerprint of the key that Status is about.
	Key        string `json:"key,omitempty"`
	Repository string `json:"repository"`
	// Ticket is set in a ticket's own log, and in the sessions that ran for it.
	Ticket     string    `json:"ticket,omitempty"`
	Parent     string    `json:"parent,omitempty"`
	ForkedFrom string    `json:"forked_from,omitempty"`
	Title      string    `json:"title,omitempty"`
	Start      time.Time `json:"start"`
	End        time.Time `json:"end"`
	// Claims are what the log says of who began each run.
	Claims []Claim `json:"claims"`
	Activity
	Deliveries []Delivery `json:"deliveries"`

	isTicket bool
	// ranForTicket is set if the session's workspace was a ticket's checkout.
	ranForTicket bool
	// events counts those that are in the chain. Ends holds the hashes of its last line and of each run's last line.
	events int64
	ends   []string
	// links are the other logs that this one speaks of.
	links []link
	// traces are the events that name the commit which is sought.
	traces   []trace
	findings []Finding
}

// Claim is a log's word on who began a run.
type Claim struct {
	Event int64 `json:"event"`
	sessionlog.Identity
}

// Activity is what some logs did in the period.
type Activity struct {
	// Spend counts each request in the log of the agent that made it.
	Spend     sessionlog.Totals `json:"spend"`
	Providers []Provider        `json:"providers"`
	Hosts     []string          `json:"hosts"`
	Widened   []Widening        `json:"widened"`
}

// Provider is a model that was sent something.
type Provider struct {
	Name    string `json:"name,omitempty"`
	Address string `json:"address"`
	Model   string `json:"model,omitempty"`
}

// Widening is a rule that allowed more than Chock's defaults, and where it came from.
type Widening struct {
	Rule string `json:"rule"`
	By   string `json:"by"`
}

// Act is what became of a commit.
type Act string

// The acts. The first five are those of a Delivery.
const (
	Applied Act = "applied"
	// Stored is work that was approved and put at a ref, while no branch moved.
	Stored Act = "stored"
	Pushed Act = "pushed"
	// PushTried is a push that failed, or whose outcome was not logged.
	PushTried Act = "push_tried"
	Requested Act = "requested"

	// Made is said of a session that a commit's trailer names.
	Made Act = "made"
	// Held is said of a session whose workspace was at the commit after a call.
	Held Act = "held"
	// Helped is said of the subagents of those sessions, and Preceded of the sessions that they were forked from.
	Helped   Act = "helped"
	Preceded Act = "preceded"
)

// Delivery is work that left the sandbox.
type Delivery struct {
	Act  Act       `json:"act"`
	Time time.Time `json:"time"`
	// To is a branch, a ref, or the address of a pull request.
	To     string `json:"to"`
	Commit string `json:"commit,omitempty"`
	Forced bool   `json:"forced,omitzero"`
}

// Group sums up the logs of one person or one repository.
type Group struct {
	Name string `json:"name"`
	// Unverified is set for a person whom the logs only claim to be.
	Unverified bool `json:"unverified,omitzero"`
	// Sessions includes Subagents.
	Sessions  int      `json:"sessions"`
	Subagents int      `json:"subagents"`
	Tickets   int      `json:"tickets"`
	Signers   []string `json:"signers"`
	// Findings counts those about the group's logs. Gaps has the ids of the logs that are missing or shortened.
	Findings    int      `json:"findings"`
	Gaps        []string `json:"gaps"`
	UnknownKeys []string `json:"unknown_keys"`
	Activity
	Delivered []Destination `json:"delivered"`
}

// Destination sums up the deliveries of one kind to one place. Commit is the newest.
type Destination struct {
	Act        Act    `json:"act"`
	Repository string `json:"repository"`
	To         string `json:"to"`
	Times      int    `json:"times"`
	Commit     string `json:"commit,omitempty"`
}

// Kind sorts findings.
type Kind string

// The kinds of finding.
const (
	Broken     Kind = "broken"
	Shortened  Kind = "shortened"
	Conflict   Kind = "conflict"
	Missing    Kind = "missing"
	Unreadable Kind = "unreadable"
	FalseClaim Kind = "false_claim"
	Unsealed   Kind = "unsealed"
	UnknownKey Kind = "unknown_key"
)

// Finding is one reason why the folder does not verify.
type Finding struct {
	Kind Kind `json:"kind"`
	// ID is the log that is at fault. Path is its file or, if it is missing, the file that speaks of it.
	ID     string `json:"id,omitempty"`
	Path   string `json:"path"`
	Detail string `json:"detail"`
}

// OnlyUnproven reports whether every finding is a log that is intact, and lacks only a trusted seal.
func OnlyUnproven(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind != Unsealed && f.Kind != UnknownKey })
}

func (l *Log) find(kind Kind, id, detail string) {
	l.findings = append(l.findings, Finding{Kind: kind, ID: id, Path: l.Path, Detail: detail})
}
