package ticket

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"chock/internal/base/git"
	"chock/internal/base/text"
	"chock/internal/chalk/requesttext"
	"chock/internal/forge"
	"chock/internal/proof"
	"chock/internal/workspace"
)

func (rq requester) steersTests(file string) bool {
	s := rq.t.settings
	commands := s.TestCmd + " " + s.SetupCmd + " " + s.FormatCmd
	return workspace.RunsOnHost(file) || workspace.Installs(file) || proof.IsRunnerSetting(file) ||
		rq.t.preparer().isSetting(file) || mentions(commands, file) ||
		mentions(s.TestCmd, strings.TrimPrefix(file, s.Folder+"/")) ||
		slices.Contains([]string{".gitignore", "AGENTS.md", "CLAUDE.md"}, path.Base(file))
}

// parts returns what Chalk has to say in the request.
func (rq requester) parts() ([]requesttext.Part, error) {
	s := rq.t.State
	from, err := rq.t.Repo.Remotes().forkPoint(s.Base, s.Tip)
	if err != nil {
		return nil, err
	}
	changed, err := rq.t.Repo.Here.Changed(from, s.Tip)
	if err != nil {
		return nil, err
	}
	d := description{State: s, rubric: rq.t.settings.TestCmd, steering: only(changed, rq.steersTests)}
	if folder := rq.t.settings.Folder; folder != "" {
		d.outside = only(changed, func(file string) bool {
			return !text.Within(file, folder) && path.Dir(file) != "specs"
		})
	}
	d.spec, err = rq.t.Repo.files().specIn(s.Tip, s.Ticket)
	return d.parts(), err
}

// title has the shape of a commit's subject, since a squash makes it one.
func (rq requester) title() string {
	name := rq.t.State.Ticket
	own := strings.TrimSpace(strings.TrimPrefix(rq.t.State.Title, string(name)+":"))
	if own == "" || own == string(name) {
		return string(name)
	}
	own = strings.ReplaceAll(" "+requesttext.WithoutClosing(own), " @", " @\u2060") // GitLab reads mentions there
	return skipsCI.ReplaceAllString(rq.t.settings.CommitFormat.Subject(string(name), own, 250), "($1$2)")
}

// template returns the repository's template, or "". It is the base's, so the ticket's work has no say in it.
func (rq requester) template(kind forge.Kind) (string, error) {
	repo := rq.t.Repo
	tips, err := repo.Remotes().tips(rq.t.State.Base)
	if err != nil {
		return "", err
	}
	if stackedOn, _ := OfBranch(rq.t.State.Base); stackedOn != "" {
		tips = only([]string{rq.t.State.Start}, func(id string) bool { return id != "" })
	}
	if len(tips) == 0 {
		return "", nil
	}
	base := tips[len(tips)-1]
	for _, folder := range requesttext.TemplateFolders(kind) {
		listing, err := repo.Here.Run("ls-tree", "--name-only", "-z", base, "--", "./"+folder)
		if err != nil {
			return "", err
		}
		for _, file := range only(git.SplitZ(listing), func(f string) bool { return requesttext.IsTemplate(kind, f) }) {
			data, err := repo.files().file(base, file, requesttext.MaxTemplate)
			if err != nil {
				repo.Out.Warn(fmt.Sprintf("the request goes without the template %s: %v", text.Line(file), err))
			}
			if data != nil {
				return text.Clean(data), nil
			}
		}
	}
	return "", nil
}

// write opens the ticket's request, or updates the one that is open.
func (rq requester) write(ctx context.Context, client *forge.Client) (isNew bool, _ error) {
	s := rq.t.State
	parts, err := rq.parts()
	if err != nil {
		return false, err
	}
	var number int64
	if s.Request != nil {
		number = s.Request.Number
	}
	open, err := client.Find(ctx, s.Ticket.Branch(), number)
	if err != nil {
		return false, err
	}
	if open != nil {
		s.Request = open
		return false, rq.update(ctx, client, parts)
	}
	template, err := rq.template(client.Kind)
	if err != nil {
		return false, err
	}
	words := requesttext.New(rq.title(), parts, template)
	opened, isNew, err := client.Submit(ctx, forge.Request{
		Head:  s.Ticket.Branch(),
		Base:  s.Base,
		Title: words.Title,
		Body:  words.Body,
		Draft: rq.t.settings.Draft,
	})
	if err == nil {
		s.Request = &opened
	}
	return isNew, err
}

// update leaves what a person has edited. Reviewers must still learn of a new proof, so that goes in a comment.
func (rq requester) update(ctx context.Context, client *forge.Client, parts []requesttext.Part) error {
	s := rq.t.State
	details, err := client.Details(ctx, s.Request.Number)
	if err != nil {
		return err
	}
	now, withheld := requesttext.Update(requesttext.Text{Title: details.Title, Body: details.Body}, rq.title(), parts)
	var change forge.Change
	if now.Title != details.Title {
		change.Title = &now.Title
	}
	if now.Body != details.Body {
		change.Body = &now.Body
	}
	if change != (forge.Change{}) {
		if err := client.Edit(ctx, s.Request.Number, change); err != nil {
			return err
		}
	}
	withheld = slices.DeleteFunc(withheld, func(p requesttext.Part) bool {
		return p.Name == requesttext.What || p.Name == requesttext.Why || p.Name == requesttext.Closes
	})
	if len(withheld) == 0 {
		return nil
	}
	rq.t.infof("the description was edited, so it stays as it is there, and a comment has the news")
	return client.Post(ctx, forge.OnRequest(s.Request.Number), "proof-"+s.Tip,
		"Chalk leaves edited text in the description as it is. This is how "+git.Short(s.Tip)+" stands.\n\n"+
			requesttext.Plain(withheld))
}

// route adds the labels and the reviewers once, so that none comes back after a person has taken it off.
func (rq requester) route(ctx context.Context, client *forge.Client) {
	s := rq.t.State
	settings := rq.t.settings
	add := func(key string, names []string, do func(context.Context, int64, []string) error) {
		if len(names) == 0 || slices.Contains(s.Routed, key) {
			return
		}
		if err := do(ctx, s.Request.Number, names); err != nil {
			rq.t.Repo.Out.Warn(fmt.Sprintf("the request is open, but lacks CHALK_REQUEST_%s: %v; "+
				"`chalk submit` tries again", strings.ToUpper(key), err))
			return
		}
		s.Routed = append(s.Routed, key)
	}
	add("labels", settings.Labels, client.AddLabels)
	add("reviewers", settings.Reviewers, client.AddReviewers)
}
