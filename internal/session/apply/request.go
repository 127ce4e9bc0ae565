package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"chock/internal/base/secret"
	"chock/internal/base/text"
	"chock/internal/checkout"
	"chock/internal/forge"
	"chock/internal/policy"
	"chock/internal/policy/approval"
	"chock/internal/sessionlog"
	"chock/internal/workspace"
)

// Proposal is a pull request that the person wants.
type Proposal struct {
	// Base and Branch, if set, are those that the person named.
	Base, Branch string
	// Title may be "".
	Title string
	// Proof shows the check's result to the request's readers.
	Proof []string
}

// Proposed is where a pull request's commits went.
type Proposed struct {
	Branch string
	// OwnBranch is set if the branch has a name of Chock's making, because the agent worked on the base branch itself.
	OwnBranch bool
}

// ErrNothingToPropose means that a pull request would be empty.
var ErrNothingToPropose = errors.New("there is no commit that the base branch lacks, so no pull request was opened")

// ConnectForge finds a remote's forge, and the person's login there. It sends nothing.
func ConnectForge(ctx context.Context, project *workspace.Project, remote checkout.Remote) (*forge.Client, error) {
	address := forge.ParseRemote(remote.URL).Resolve(ctx, project.Until(ctx))
	kind := forge.Kind(strings.ToLower(os.Getenv("CHALK_FORGE")))
	place, err := forge.Locate(address, kind, os.Getenv("CHALK_FORGE_URL"))
	if errors.Is(err, forge.ErrUnknown) {
		return nil, fmt.Errorf("%s (%s) is not known to be at GitHub or GitLab; "+
			"if it is, set CHALK_FORGE to github or gitlab", remote.Name, remote.URL)
	} else if err != nil {
		return nil, err
	}
	return forge.Connect(ctx, place)
}

// branches returns the branch that a request goes into, and the one that it comes from.
func (a *Applier) branches(remote string, work workspace.Work, p Proposal) (base string, from Proposed) {
	remotes := a.Workspace.Git().Remotes
	base = remotes.DefaultBranch(remote)
	if named := strings.TrimPrefix(p.Base, remote+"/"); remotes.Known(remote).Branch(named) != "" {
		base = named
	}
	from.Branch = cmp.Or(p.Branch, work.Branch)
	if from.Branch == "" || from.Branch == base {
		from = Proposed{Branch: "chock/" + strings.ToLower(a.Workspace.ID()), OwnBranch: true}
	}
	return base, from
}

// Propose asks once, then pushes the agent's commits, and opens or updates their pull request.
// Its text is written without the secrets, which may be nil.
func (a *Applier) Propose(
	ctx context.Context, work workspace.Work, p Proposal, terms Terms, secrets *secret.Set,
) (from Proposed, _ error) {
	remote, err := workspace.FindRemote(a.Workspace.Project, "")
	if err != nil {
		return from, err
	}
	base, from := a.branches(remote.Name, work, p)
	client, err := ConnectForge(ctx, a.Workspace.Project, remote)
	if err != nil {
		return from, err
	}
	if work.Head == "" {
		return from, ErrNothingToPropose
	}
	out, err := a.Workspace.Git().Remotes.Prepare(ctx, remote, from.Branch, work.Head)
	if err != nil {
		return from, err
	}
	defer out.Close()
	subjects, err := a.Workspace.Git().Remotes.Subjects(out, base)
	if err != nil {
		return from, err
	}
	if len(subjects) == 0 {
		return from, ErrNothingToPropose
	}
	if len(subjects) == 1 {
		p.Title = cmp.Or(p.Title, subjects[0])
	}
	request := forge.Request{
		Head:  from.Branch,
		Base:  base,
		Title: text.Flatten(secrets.Mask(cmp.Or(p.Title, terms.Title, subjects[0])), 200),
		Body:  a.requestBody(subjects, p.Proof, secrets),
	}
	asks := a.Gate.WouldAskUser(approval.Question{Action: policy.GitPush}) || terms.Failed && a.Gate.Attended()
	if terms.Proof != nil && !asks { // otherwise the question shows it
		a.Screen.Show(terms.Proof)
	}
	also := "a pull request into " + base + " is then opened, or updated, with your login; " +
		"its title is: " + request.Title
	if err := a.push(ctx, a.Gate.Permit, out, terms.withProof(pushQuestion(out, terms, also))); err != nil {
		return from, err
	}
	return from, a.submit(ctx, client, request)
}

// submit opens a request. One that is open keeps its text, which a person may have written.
func (a *Applier) submit(ctx context.Context, client *forge.Client, request forge.Request) error {
	notOpened := func(err error) error {
		return fmt.Errorf("%s was pushed, but its pull request was not opened: %w", request.Head, err)
	}
	if err := a.Hold(ctx); err != nil {
		return notOpened(err)
	}
	a.Screen.Activity("opening the pull request")
	opened, err := client.Find(ctx, request.Head, 0)
	verb := "updated"
	if err == nil && opened == nil {
		verb = "opened"
		opened = &forge.Opened{}
		*opened, _, err = client.Submit(ctx, request)
	}
	if err != nil {
		return notOpened(err)
	}
	a.Screen.Info(text.Line(fmt.Sprintf("pushed %s, and %s its pull request: %s", request.Head, verb, opened.URL)))
	return a.Log(sessionlog.RemoteRequest{Branch: text.Valid(request.Head), URL: text.Valid(opened.URL)})
}

// requestBody has the check's result, if there is one, and the commits. They are indented as code, so that no mention
// or command in them takes effect.
func (a *Applier) requestBody(subjects, proof []string, secrets *secret.Set) string {
	var body strings.Builder
	list := func(heading string, lines []string) {
		body.WriteString(heading + "\n\n")
		for _, line := range lines {
			body.WriteString("    " + text.Line(secrets.Mask(line)) + "\n")
		}
		body.WriteString("\n")
	}
	if proof != nil {
		list("Chock ran the project's check when it opened this request:", proof)
	}
	list("This request has these commits:", firstLines(subjects))
	return body.String() + "It was opened from Chock session `" + a.Workspace.ID() + "`.\n"
}
