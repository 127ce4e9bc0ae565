package tool

import (
	"strings"

	"chock/internal/chat"
	"chock/internal/text"
)

// Set is the tools of one session.
type Set []tool

// Readers are the tools that change nothing.
func Readers() Set { return Set{readFile, listDirectory, glob, grep} }

// All is every tool that works on the project.
func All() Set { return append(Readers(), writeFile, editFile, runCommand) }

// Defs describes the tools to a model.
func (s Set) Defs() []chat.ToolDef {
	defs := make([]chat.ToolDef, len(s))
	for i, t := range s {
		defs[i] = t.ToolDef
	}
	return defs
}

// Names lists the tools.
func (s Set) Names() []string {
	names := make([]string, len(s))
	for i, t := range s {
		names[i] = t.Name
	}
	return names
}

func (s Set) parse(call chat.Call) (invocation, error) {
	if call.Cut {
		return nil, mistake("This call was cut off at the output limit, so it did not run. Do the work in smaller steps.")
	}
	for _, t := range s {
		if t.Name == call.Name {
			return t.parse(call.Args)
		}
	}
	return nil, mistakef("There is no tool named %q. The tools are: %s.", text.Brief(call.Name, 80), strings.Join(s.Names(), ", "))
}
