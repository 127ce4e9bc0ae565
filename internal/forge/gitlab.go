package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"

	"chock/internal/base/text"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
	"golang.org/x/oauth2"
)

type gitLab struct {
	requests gitlab.MergeRequestsServiceInterface
	projects gitlab.ProjectsServiceInterface
	// project is the path, or the id of a project that has moved.
	project string
}

var errEmptyAnswer = errors.New("the answer was empty")

func newGitLab(web *http.Client, p Place, t token) (api, error) {
	var source gitlab.AuthSource = gitlab.AccessTokenAuthSource{Token: t.secret}
	if t.login { // it may be an OAuth one, and either kind is taken as a bearer token
		source = gitlab.OAuthTokenSource{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: t.secret})}
	}
	client, err := gitlab.NewAuthSourceClient(source, gitlab.WithHTTPClient(web), gitlab.WithBaseURL(p.API.String()),
		gitlab.WithUserAgent("chalk"), gitlab.WithoutRetries())
	if err != nil {
		return nil, err
	}
	return &gitLab{client.MergeRequests, client.Projects, p.Path}, nil
}

func (g *gitLab) get(ctx context.Context, head string, number int64) (*Opened, error) {
	request, resp, err := g.requests.GetMergeRequest(g.project, number, nil, gitlab.WithContext(ctx))
	if err != nil || request == nil {
		return nil, gitLabFault(err)
	}
	if redirected(resp.Response) {
		g.project = strconv.FormatInt(request.TargetProjectID, 10)
	}
	if request.State != "opened" {
		return nil, nil
	}
	return ifFrom(head, &request.BasicMergeRequest), nil
}

// ifFrom returns nil unless the merge request is from the project's own branch. A fork may have one of that name.
func ifFrom(head string, r *gitlab.BasicMergeRequest) *Opened {
	if r == nil || r.SourceBranch != head || r.SourceProjectID != r.TargetProjectID {
		return nil
	}
	return &Opened{Number: r.IID, URL: r.WebURL, draft: r.Draft}
}

func (g *gitLab) list(ctx context.Context, head string, page int) (*Opened, int, error) {
	requests, resp, err := g.requests.ListProjectMergeRequests(g.project, &gitlab.ListProjectMergeRequestsOptions{
		State: new("opened"), SourceBranch: &head, ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100},
	}, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, gitLabFault(err)
	}
	if redirected(resp.Response) {
		project, _, err := g.projects.GetProject(g.project, nil, gitlab.WithContext(ctx))
		if err != nil || project == nil {
			return nil, 0, cmp.Or(gitLabFault(err), errEmptyAnswer)
		}
		g.project = strconv.FormatInt(project.ID, 10)
	}
	for _, r := range requests {
		if found := ifFrom(head, r); found != nil {
			return found, 0, nil
		}
	}
	return nil, int(resp.NextPage), nil
}

func (g *gitLab) create(ctx context.Context, r Request) (Opened, error) {
	made, _, err := g.requests.CreateMergeRequest(g.project, &gitlab.CreateMergeRequestOptions{
		Title: &r.Title, Description: &r.Body, SourceBranch: &r.Head, TargetBranch: &r.Base,
	}, gitlab.WithContext(ctx))
	if err != nil || made == nil {
		return Opened{}, cmp.Or(gitLabFault(err), errEmptyAnswer)
	}
	return Opened{Number: made.IID, URL: made.WebURL}, nil
}

func (g *gitLab) update(ctx context.Context, old Opened, r Request) error {
	if old.draft { // GitLab keeps that mark in the title
		r.Title = text.Head("Draft: "+r.Title, 255)
	}
	_, _, err := g.requests.UpdateMergeRequest(g.project, old.Number,
		&gitlab.UpdateMergeRequestOptions{Title: &r.Title, Description: &r.Body}, gitlab.WithContext(ctx))
	return gitLabFault(err)
}

func gitLabFault(err error) error {
	if errors.Is(err, gitlab.ErrNotFound) {
		return &refusal{status: http.StatusNotFound, words: "Not Found"}
	}
	if answer, ok := errors.AsType[*gitlab.ErrorResponse](err); ok && answer.Response != nil {
		r := refused(answer.Response, answer.Message)
		if r.status == http.StatusBadRequest && lacksOnlySourceBranch(answer.Body) {
			r.headUnknown = true
			r.lagging = true
		}
		return r
	}
	return err
}

// lacksOnlySourceBranch reads a failed validation. No wait would fix a target branch that is missing too.
func lacksOnlySourceBranch(body []byte) bool {
	var answer struct {
		Message struct {
			Source []string `json:"source_branch"`
			Target []string `json:"target_branch"`
		}
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return false
	}
	return slices.Contains(answer.Message.Source, "does not exist") && len(answer.Message.Target) == 0
}
