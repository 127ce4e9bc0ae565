package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"chock/internal/base/text"
)

// Command describes a command that is built into every session.
type Command struct {
	Kind InputKind
	// Args names its argument for the help, and is "" if it takes none.
	Args    string
	Summary string
	// Remote is set if a client that joined the session may send it too.
	Remote bool
	// ForAgent is set if the command is sent as a message, which the session turns into a task for the agent.
	ForAgent bool
}

// Commands lists the built-in commands.
var Commands = []Command{
	{Kind: DiffInput, Summary: "show all that the agent changed since the last apply"},
	{Kind: CheckInput, Args: "[COMMAND]", Summary: "prove the agent's work with your tests", Remote: true},
	{Kind: ApplyInput, Args: "[MESSAGE|files]", Summary: "bring the agent's work to you, and go on", Remote: true},
	{Kind: RequestInput, Args: "[TITLE]", Summary: "push the agent's commits, and open a pull request", Remote: true},
	{Kind: SyncInput, Summary: "give the agent your new commits and edits", Remote: true},
	{Kind: UndoInput, Summary: "take the conversation and its files back one message", Remote: true},
	{Kind: PlanInput, Args: "[TASK]", Summary: "let the agent change nothing, until you accept its plan"},
	{Kind: AllowInput, Args: "ACTION", Summary: "allow an action for the rest of this run"},
	{Kind: AddDirInput, Args: "PATH", Summary: "let the agent read another folder"},
	{Kind: PublishInput, Args: "PORT", Summary: "open a port of the sandbox on 127.0.0.1"},
	{Kind: InitCommand, Args: "[NOTES]", Summary: "have the agent write an AGENTS.md for the project", ForAgent: true},
	{Kind: ReviewCommand, Args: "[WHAT]", Summary: "have the agent review the branch's changes", ForAgent: true},
	{Kind: ServersInput, Summary: "list the MCP servers, and how each is doing"},
	{Kind: ExportInput, Args: "[FILE]", Summary: "write the conversation to a new Markdown file"},
	{Kind: CompactInput, Summary: "summarise the conversation, to make room", Remote: true},
	{Kind: ClearInput, Summary: "start the conversation afresh, on the same files", Remote: true},
}

func findCommand(name string) (Command, bool) {
	for _, command := range Commands {
		if string(command.Kind) == "/"+name {
			return command, true
		}
	}
	return Command{}, false
}

// ParseInput reads what the user typed as a built-in command, a shell command or a message.
// A stored command stays a message, which the session expands.
func ParseInput(typed string) (Input, error) {
	if line, isShell := strings.CutPrefix(typed, "!"); isShell {
		if text.Blank(line) {
			return Input{}, errors.New("put a command after the !, as in !ls")
		}
		return Input{Kind: ShellInput, Text: strings.TrimSpace(line)}, nil
	}
	name, argument, isCommand := SplitCommand(typed)
	command, found := findCommand(name)
	if !isCommand || !found || command.ForAgent {
		return Input{Kind: MessageInput, Text: typed}, nil
	}
	if command.Args == "" && argument != "" {
		return Input{}, UnwantedArgument(name)
	}
	return Input{Kind: command.Kind, Text: argument}, nil
}

// UnwantedArgument is the error for giving an argument to a built-in command that takes none.
func UnwantedArgument(name string) error {
	return fmt.Errorf("/%s takes nothing after it; a stored command of that name is /project:%[1]s or /operator:%[1]s",
		name)
}

// SplitCommand splits text that starts with /NAME. A first word that cannot be a name, such as a path, is no command.
func SplitCommand(typed string) (name, arguments string, ok bool) {
	end := strings.IndexFunc(typed+" ", unicode.IsSpace)
	name, ok = strings.CutPrefix(typed[:end], "/")
	return name, strings.TrimSpace(typed[end:]), ok && IsCommandName(name)
}

// IsCommandName reports whether a stored command or a skill can have the name.
// A colon follows a layer or a subfolder, as in project:git:commit.
func IsCommandName(name string) bool {
	const longest = 200
	if name == "" || len(name) > longest || name[0] == '-' || strings.Trim(name, ".:") != name {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:", r)
	})
}

// StoredCommands are the commands that the project and the user keep in files.
type StoredCommands struct {
	Items []StoredCommand
	// Hidden holds the qualified names, such as "operator:review", of commands whose plain name another has taken.
	Hidden []string
	// Problems says why each unusable file was left out.
	Problems []string
}

// StoredCommand describes one stored command.
type StoredCommand struct {
	Name, Layer, Description, ArgumentHint string
}

// Has reports whether a plain or qualified name belongs to a stored command.
func (s StoredCommands) Has(name string) bool {
	return slices.Contains(s.Hidden, name) || slices.ContainsFunc(s.Items, func(item StoredCommand) bool {
		return name == item.Name || name == item.Layer+":"+item.Name
	})
}

// IsServerPrompt reports whether a command's name has the form of an MCP server's prompt.
// Only a running session knows whether there is such a prompt.
func IsServerPrompt(name string) bool { return strings.HasPrefix(name, "mcp__") }
