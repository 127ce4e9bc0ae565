package protocol

import (
	"cmp"
	"os"
	"slices"
	"strconv"
)

// Question is something that a session asks the user.
type Question struct {
	// ID is never reused, so that a late answer cannot decide another question.
	ID string `json:"id"`
	// Action is the policy's name for what is being asked about.
	Action string `json:"action"`
	Prompt string `json:"prompt"`
	// Detail is what the user needs in order to decide. Each item is one line.
	Detail []string `json:"detail"`
	// Choices starts with the safe answer, which is the default. With no choices, the answer is free text.
	Choices []Choice `json:"choices"`
	// Diff is the change that a yes would make, if there is one. It can be large,
	// so a client that joined the session sees only HasDiff and fetches it with [Remote.Diff].
	Diff    string `json:"-"`
	HasDiff bool   `json:"has_diff"`
	// Shown is set if the session has already sent the details to its own client.
	Shown bool `json:"-"`
}

// Choice is one possible answer.
type Choice struct {
	// Key is the key that picks it at a terminal.
	Key     string `json:"key"`
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
}

// The answers to "may this happen?".
var (
	No            = Choice{"n", "no", "no"}
	Yes           = Choice{"y", "yes", "yes"}
	YesForSession = Choice{"a", "session", "yes for the rest of this session"}
	YesAndSave    = Choice{"s", "save", "yes, and save a rule for this project"}
)

// Lasts reports whether the choice also allows the same action later.
func (c Choice) Lasts() bool { return c == YesForSession || c == YesAndSave }

// Offers reports whether one of the question's choices has the name.
func (q Question) Offers(name string) bool {
	return slices.ContainsFunc(q.Choices, func(c Choice) bool { return c.Name == name })
}

// Answer is what the user said, and where.
type Answer struct {
	// Name is the name of a choice, or the user's own text.
	Name string `json:"answer"`
	// By is the kind of client, or Nobody if every client left before answering.
	By  string `json:"by"`
	Who string `json:"who"`
}

// Nobody is the value of Answer.By for a question that went unanswered.
const Nobody = "nobody"

// Reply answers the question whose ID it names.
type Reply struct {
	Question string `json:"question"`
	Answer
}

// UserName returns the local user's login name, for Answer.Who.
func UserName() string {
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), "uid "+strconv.Itoa(os.Getuid()))
}
