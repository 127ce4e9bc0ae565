package prompt

import (
	"fmt"
	"strings"

	"chock/internal/base/text"
)

// Place says where the agent is, which saves it the turns that finding out would take.
type Place struct {
	Branch string
	// Top are the names at the project's root, folders first, each with a final slash.
	Top []string
	// Stacks are the project's languages, and Toolchains what their programs say of their versions.
	Stacks, Toolchains []string
	// Installed are the folders that hold the project's packages already.
	Installed []string
	Tests     string
	// Open are the registries and hosts that commands may reach, and Asks says that the person is asked about others.
	Open []string
	Asks bool
}

// listed is how many bytes of names one line of a place holds.
const listed = 400

func (p Place) write(b *strings.Builder) {
	network := "closed"
	if p.Asks {
		network = "each host needs the person's yes"
	}
	if len(p.Open) > 0 {
		network = "open to " + some(p.Open) + "; otherwise " + network
	}
	var lines []string
	for _, fact := range [][2]string{
		{"Branch", some([]string{p.Branch})}, {"At the root", some(p.Top)}, {"Stack", some(p.Stacks)},
		{"Toolchains", some(p.Toolchains)},
		{"Installed", some(p.Installed)}, {"Tests, likely", p.Tests}, {"Network", network},
	} {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+fact[1])
		}
	}
	list(b, "This is where you start.", "place", lines)
}

func some(names []string) string {
	size := 0
	for i, name := range names {
		size += len(name) + len(", ")
		if size > listed && i > 0 {
			return fmt.Sprintf("%s and %d more", some(names[:i]), len(names)-i)
		}
	}
	return line(text.Truncate(strings.Join(names, ", "), listed))
}
