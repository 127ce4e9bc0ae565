package sessionlog

import (
	"encoding/json"

	"chock/internal/chat"
)

// Format is the version of the log format that this program writes.
const Format = 1

// Body is an event's content. Its name is its key in the line.
type Body interface{ Event() string }

// SessionStart is always event 0.
type SessionStart struct {
	Format  int    `json:"format"`
	Session string `json:"session"`
	Project string `json:"project"`
	// Parent is set in a subagent's log, with the Kind that its parent gave it.
	Parent string `json:"parent,omitempty"`
	Kind   string `json:"kind,omitempty"`
}

// SessionConfig begins each run.
type SessionConfig struct {
	ConfigHash       *string           `json:"config_hash"`
	SandboxHash      string            `json:"sandbox_hash"`
	InstructionFiles []InstructionFile `json:"instruction_files,omitempty"`
	// Instructions are the paths given by flag.
	Instructions []string          `json:"instructions,omitempty"`
	OrgBundles   []InstructionFile `json:"org_bundles,omitempty"`
	// ServerFiles are other agents' lists of MCP servers that were read.
	ServerFiles []InstructionFile `json:"server_files,omitempty"`
	PolicyRules []string          `json:"policy_rules,omitempty"`
	DevShell    string            `json:"dev_shell,omitempty"`
	AllowDirty  bool              `json:"allow_dirty,omitempty"`
	// Variables and Secrets hold the names that were granted by --env and --secret.
	Variables []string `json:"variables,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`
	// Repository tells the project from another that comes to have its path.
	Repository string `json:"repository,omitempty"`
}

// InstructionFile is a file that reached the system prompt.
type InstructionFile struct {
	Layer  string `json:"layer"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// SandboxOpen is set if the run's sandbox was built and tried.
type SandboxOpen struct {
	Run              int      `json:"run"`
	WriteExecuteRule bool     `json:"write_execute_rule"`
	MissingLayers    []string `json:"missing_layers,omitempty"`
	// Debug is set if the processes of a call could trace each other.
	Debug bool `json:"debug,omitempty"`
	// Added are the folders that the person had shown beside the project.
	Added []string `json:"added,omitempty"`
	// LimitsBy is "cgroup" or "watchdog".
	LimitsBy string `json:"limits_by,omitempty"`
	// Published lists the ports that the person can reach from the host.
	Published []int `json:"published,omitempty"`
	// Reach is the value whose SHA-256 is the run's sandbox_hash.
	Reach json.RawMessage `json:"reach"`
}

// SessionEnd ends a run. It repeats title and totals, so a listing reads only the tail.
type SessionEnd struct {
	Reason   Reason `json:"reason"`
	Detail   string `json:"detail,omitempty"`
	ExitCode int    `json:"exit_code"`
	Title    string `json:"title"`
	Parent   string `json:"parent,omitempty"`
	// LeftAt is the ref that holds the newest approved work, if that joined no branch.
	LeftAt string `json:"left_at,omitempty"`
	Totals
}

// Reason says why a run ended.
type Reason string

// The reasons a run ends.
const (
	Finished     Reason = "finished"
	Fault        Reason = "fault"
	Uncommitted  Reason = "uncommitted"
	Refused      Reason = "refused"
	NotApplied   Reason = "not_applied"
	CheckFailed  Reason = "check_failed"
	NoProgress   Reason = "no_progress"
	OverBudget   Reason = "budget"
	TurnLimit    Reason = "turn_limit"
	EmptyReply   Reason = "empty_reply"
	ModelRefused Reason = "model_refused"
	RateLimited  Reason = "rate_limited"
	AuditGap     Reason = "audit_gap"
	Signalled    Reason = "signal"
	Forked       Reason = "forked"
	HandedOver   Reason = "handed_over"
)

// LogRepair stands where a crash left half a line, and keeps those bytes.
type LogRepair struct {
	Torn []byte `json:"torn"`
}

// ModelSetup is the fixed part of every request until the next one.
type ModelSetup struct{ chat.Setup }

// ModelRetry is a wait before another attempt at a request. Attempt is 0 if it was another agent's that failed,
// or if the request is sent again with another setting.
type ModelRetry struct {
	Attempt int    `json:"attempt"`
	Of      int    `json:"of"`
	WaitMS  int64  `json:"wait_ms"`
	Cause   string `json:"cause"`
}

// UserMessage is a message from the person.
type UserMessage struct {
	Text string `json:"text"`
	// Images are those that they attached, in the order that the text names them.
	Images []chat.Image `json:"images,omitempty"`
	// Queued is the key of the MessageQueued that this delivers, if any.
	Queued string `json:"queued,omitempty"`
}

// Notice is something Chock told the agent. Text is exactly what was sent.
type Notice struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// AssistantMessage is a model's whole reply.
type AssistantMessage struct {
	chat.Origin
	chat.Reply
}

// ToolCall is logged before the call runs. Its arguments are in the reply.
type ToolCall struct {
	CallID  string `json:"call_id"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// ToolResult is what the model was given for a call.
type ToolResult struct {
	CallID  string `json:"call_id"`
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitempty"`
	// File is the version of a file that the agent now knows.
	File  *FileVersion `json:"file,omitempty"`
	Image *chat.Image  `json:"image,omitempty"`
	// Limit names the limit that a command ran into.
	Limit string `json:"limit,omitempty"`
	// Devices lists the nodes that a command was given.
	Devices []string `json:"devices,omitempty"`
	// Background is the number of a command that was left running.
	Background int `json:"background,omitempty"`
	// Throwaway marks a command whose changes to the project were dropped.
	Throwaway bool `json:"throwaway,omitempty"`
	// RefusedJIT marks a command that failed after the write-and-execute rule had refused it something, and JIT one
	// for which the rule was lifted. A command with both ran twice.
	RefusedJIT bool `json:"refused_jit,omitempty"`
	JIT        bool `json:"jit,omitempty"`
	// Taken is "stopped" or "background" for a command that the person took in progress.
	Taken string `json:"taken,omitempty"`
	// Subagent is the session whose end this result reports.
	Subagent string `json:"subagent,omitempty"`
}

// FileVersion identifies the content of a file at one moment.
type FileVersion struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	Written bool   `json:"written,omitempty"`
}

// SummaryRequest is a request for a summary, sent with no tools or history.
type SummaryRequest struct {
	System    string `json:"system"`
	Text      string `json:"text"`
	MaxOutput int    `json:"max_output,omitempty"`
}

// Compaction shortens the context. The log itself loses nothing.
type Compaction struct {
	// Summary, if set, replaces what precedes event KeepFrom, except the person's messages.
	Summary  string `json:"summary,omitempty"`
	KeepFrom int64  `json:"keep_from,omitempty"`
	// CutTo, if set, is the size in bytes that long results and arguments are cut to.
	CutTo int `json:"cut_to,omitempty"`
	// CutOlderTo, the last resort, does the same to the person's messages but the newest.
	CutOlderTo int `json:"cut_older_to,omitempty"`
}

// ReasoningDropped takes all that is private to a model out of the context.
type ReasoningDropped struct {
	Cause string `json:"cause"`
}

// ImagesDropped takes the images so far out of the context.
type ImagesDropped struct {
	Cause string `json:"cause"`
}

// ApprovalAsk is a question about an action.
type ApprovalAsk struct {
	Action   string `json:"action"`
	Question string `json:"question"`
}

// ApprovalAnswer decides an action, whether or not a question was asked.
type ApprovalAnswer struct {
	Action  string `json:"action"`
	Allowed bool   `json:"allowed"`
	// Answer is "yes", "no", "session", "save", or an option that was offered.
	Answer string `json:"answer"`
	// By is "terminal", "browser", "editor", "nobody", "rule", "session" or "reviewer".
	By string `json:"by"`
	// Who is the user's name, or the rule and its layer.
	Who string `json:"who,omitempty"`
}

// Unknown is an event from another version. Readers skip it.
type Unknown struct{ Name string }

func (SessionStart) Event() string     { return "session.start" }
func (SessionConfig) Event() string    { return "session.config" }
func (SandboxOpen) Event() string      { return "sandbox.open" }
func (SessionEnd) Event() string       { return "session.end" }
func (LogRepair) Event() string        { return "log.repair" }
func (ImagesDropped) Event() string    { return "context.images_dropped" }
func (ModelSetup) Event() string       { return "model.setup" }
func (ModelRetry) Event() string       { return "model.retry" }
func (UserMessage) Event() string      { return "message.user" }
func (Notice) Event() string           { return "message.notice" }
func (AssistantMessage) Event() string { return "message.assistant" }
func (ToolCall) Event() string         { return "tool.call" }
func (ToolResult) Event() string       { return "tool.result" }
func (SummaryRequest) Event() string   { return "context.summarize" }
func (Compaction) Event() string       { return "context.compact" }
func (ReasoningDropped) Event() string { return "context.drop_reasoning" }
func (ApprovalAsk) Event() string      { return "approval.ask" }
func (ApprovalAnswer) Event() string   { return "approval.answer" }
func (u Unknown) Event() string        { return u.Name }

var decoders = map[string]func([]byte) (Body, error){}

func register[B Body]() {
	var zero B
	decoders[zero.Event()] = func(data []byte) (Body, error) {
		var b B
		err := json.Unmarshal(data, &b)
		return b, err
	}
}

func init() {
	for _, add := range []func(){
		register[SessionStart], register[SessionConfig], register[SandboxOpen], register[SessionEnd],
		register[LogRepair], register[ImagesDropped], register[ModelSetup], register[ModelUsage], register[ModelRetry],
		register[UserMessage], register[Notice], register[AssistantMessage], register[ToolCall],
		register[ToolResult], register[SummaryRequest], register[Compaction], register[ReasoningDropped],
		register[ApprovalAsk], register[ApprovalAnswer], register[ReviewerEvent], register[Promise],
		register[PlanUpdate], register[SessionTitle],
		register[SessionImported], register[SessionForked], register[WorkspaceTree],
		register[SubagentStart], register[SubagentEnd], register[SubagentReturn],
		register[ToolProvided], register[MCPOpen], register[HookRun],
		register[SessionUndo], register[ContextClear], register[PlanMode], register[PersonCommand],
		register[PersonResult],
		register[RemotePush], register[RemoteRequest],
		register[WorkspaceSync], register[SandboxPublish], register[PolicyAllow],
		register[MessageQueued], register[MessageWithdrawn],
		register[WorkspaceOpen], register[WorkspaceApply], register[WorkspaceClose],
	} {
		add()
	}
}
