package approval

import "context"

// The answers to "may this happen?".
var (
	No      = Choice{"n", "no", "no"}
	Yes     = Choice{"y", "yes", "yes"}
	session = Choice{"a", "session", "yes for the rest of this session"}
	save    = Choice{"s", "save", "yes, and save a rule for this project"}
)

// Approver is someone who can be asked.
type Approver interface {
	// Present reports whether a question would reach anyone now.
	Present() bool
	// Ask returns the Name of one of choices, of which the first is the safe one and the default.
	// With no choices, it returns their own words, or "".
	Ask(ctx context.Context, q Question, choices []Choice) (Answer, error)
}

// Answer is what a person said, and where.
type Answer struct {
	Name string `json:"answer"`
	// By is the kind of front end, or Nobody if all left before answering.
	By  string `json:"by"`
	Who string `json:"who"`
}

// Choice is one possible answer.
type Choice struct {
	Key     string `json:"key"`
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// Lasts reports whether the choice is a yes to later acts too.
func (c Choice) Lasts() bool { return c == session || c == save }

// Question is an act that wants to happen.
type Question struct {
	Action, Tool string
	// These are as in a policy.Request.
	Host, Serves, Vouch string
	Private             bool
	// Logged has a rule's yes logged too, for an act with no event of its own.
	Logged bool
	// Detail is what a person needs to judge it. Each item is one line.
	Detail []string
	// Diff, if set, returns the change itself, for a front end with room to show it.
	Diff func() string
	// Prompt is by default whether to allow the action.
	Prompt string
	// Shown says that the detail is already before the person.
	Shown bool
	// NeedsUser, if set, is why no rule or earlier answer may say yes.
	NeedsUser string
}

// Nobody stands in the log for the one who did not answer.
const Nobody = "nobody"
