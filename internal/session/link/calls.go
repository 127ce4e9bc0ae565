package link

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"chock/internal/config"
	"chock/internal/policy"
	"chock/internal/protocol"
	"chock/internal/provider"
	"chock/internal/session"
	"chock/internal/session/home"
	"chock/internal/sessionlog"
	"chock/internal/workspace/mirror"
)

// These are the calls that a laptop makes.
const (
	// Follow first answers with a Status. If no run is under way, the laptop may then send a Start.
	// From then on the host sends each Update, and the laptop each Order.
	Follow Call[FollowRequest, None] = "follow"
	// Withdraw takes back the waiting input with that key, and reports whether it was still there.
	Withdraw Call[string, bool] = "withdraw"
	// CopyRecords sends what the laptop lacks of the session's logs: a RecordName and bytes for each file,
	// and then an empty RecordName.
	CopyRecords Call[RecordsRequest, None] = "records"
	// ReachPort joins the stream to a port that the sandbox has published.
	ReachPort Call[int, None] = "port"
	// FetchPack and FetchLFS send the objects of the work that the session is offering.
	FetchPack Call[Objects, None] = "pack"
	FetchLFS  Call[Objects, None] = "lfs"
	// CallHost has the session do something for the decision on that work.
	CallHost Call[home.Call, string] = "call"
)

// These are the calls that a host makes.
const (
	// SendProject answers with a mirror.State, then a pack of the objects that the host lacks.
	SendProject Call[ProjectRequest, None] = "project"
	// Apply has the laptop decide on the session's work.
	Apply Call[home.Request, home.Result] = "apply"
	// ReachProvider joins the stream to a provider that listens on the laptop's loopback, by the provider's name.
	ReachProvider Call[string, None] = "provider"
)

// FollowRequest begins a laptop's side of a session.
type FollowRequest struct {
	// Attends is set if a person is there to answer questions.
	Attends bool
}

// Status says what a FollowRequest found.
type Status struct {
	// Running is set if a run is under way, and Converses if that run is a conversation.
	Running, Converses bool
	HasLog             bool
}

// Start describes a run. It holds the key, so neither end ever stores it.
type Start struct {
	Mirror   mirror.Name
	Host     config.Host
	Flags    Flags
	Resume   bool
	Operator config.Operator
	Model    Model
	Identity sessionlog.Identity
	// Variables holds the values that --env and --secret name.
	Variables map[string]string
	// Own holds the person's instructions, commands and skills, by paths that start with an Own constant.
	Own     map[string][]byte
	Answers Answers
	// Paths says where the laptop has each folder of Own and each file of Answers, for the messages that name them.
	Paths map[string]string
	// SpentToday is what the laptop has counted against a bundle's daily budget, in USD.
	SpentToday float64
}

// Flags is what the command line says of a run. It holds no secret, so the laptop keeps it.
type Flags struct {
	// Converses is set for the full screen, and OffersOnly for a run that only offers a kept workspace's work.
	Converses, OffersOnly bool

	Subdir, Task, Piped string
	Typed               []string
	Choice              provider.Choice
	Delivery            session.Delivery
	Check               session.CheckOptions
	Rules               []policy.Rule
	Secrets             []config.Secret
	Variables           []config.EnvName
	DevShell            config.NixName
	AllowDirty          bool
	NoNotices           bool
	MaxTurns            int
	Publish             []int

	// These are paths on the laptop.
	Instructions, Bundles   []string
	Schema, Import          string
	ExportDir, ExportSyslog string
}

// Model is a provider, with all that the laptop's files and variables add to it, and the choice of its model.
type Model struct {
	Provider config.Provider
	Choice   provider.Choice
	// AtLaptop is set if the provider's address is the laptop's loopback.
	AtLaptop bool
}

// Answers holds the files in which a host's sessions save the person's answers, by the ends of their names.
type Answers map[string][]byte

// Order is what a laptop tells a session. One of its fields is set, or Input and Model are.
type Order struct {
	Input *protocol.Input `json:",omitempty"`
	// Model comes with an input that switches to it.
	Model     *Model           `json:",omitempty"`
	Reply     *protocol.Reply  `json:",omitempty"`
	Control   protocol.Control `json:",omitempty"`
	Interrupt bool             `json:",omitempty"`
	// Signal stops the run, as that signal would at its own terminal.
	Signal int `json:",omitempty"`
}

// ProjectRequest asks for the project as it is now.
type ProjectRequest struct {
	Has mirror.Holdings
	// Why says what it is for. The laptop decides from that whether its uncommitted work goes too.
	Why Purpose
}

// Purpose is a reason to bring the host's copy of the project up to date.
type Purpose string

// The purposes.
const (
	ToStart    Purpose = "start"
	ToSync     Purpose = "sync"
	AfterApply Purpose = "applied"
)

// RecordsRequest asks for the session's logs, and those of its subagents.
type RecordsRequest struct {
	// Has holds the size of each file that the laptop has, by its name.
	Has map[string]int64
	// All asks for the seals and the recorded files too.
	All bool
}

// RecordName is the name of a file in a project's folder of logs.
type RecordName string

// IsAttachment reports whether a file beside a log goes home with it. Kind is its name after the session's id.
func IsAttachment(kind string) bool {
	return strings.HasSuffix(kind, ".sig") || slices.Contains([]string{"packs", "refs", "lfs", "import"}, kind)
}

// Objects names objects of the project, or of the submodule at Sub.
type Objects struct {
	Sub string
	IDs []string
}

// The folders and files of [Start.Own].
const (
	OwnConfig       = "config"
	OwnClaude       = "claude"
	OwnCodex        = "codex"
	OwnAgents       = "agents"
	OwnInstructions = "instructions"
	OwnSchema       = "schema"
	OwnImport       = "import"
)

// InstructionsName returns the path in [Start.Own] of the file that the nth --instructions names.
func InstructionsName(n int, path string) string {
	return filepath.Join(OwnInstructions, strconv.Itoa(n), filepath.Base(path))
}
