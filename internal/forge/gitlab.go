package forge

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"chock/internal/text"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
	"golang.org/x/oauth2"
)

type gitLab struct {
	requests gitlab.MergeRequestsServiceInterface
	project  string
}

func newGitLab(web *http.Client, p Place, t token) (api, error) {
	var source gitlab.AuthSource = gitlab.AccessTokenAuthSource{Token: t.secret}
	if t.login { // it may be an OAuth one, and either kind is taken as a bearer token
		source = gitlab.OAuthTokenSource{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: t.secret})}
	}
	client, err := gitlab.NewAuthSourceClient(source, gitlab.WithHTTPClient(web), gitlab.WithBaseURL(p.API.String()), gitlab.WithUserAgent("chalk"), gitlab.WithoutRetries())
	if err != nil {
		return nil, err
	}
	return gitLab{client.MergeRequests, p.Path}, nil
}

func (g gitLab) list(ctx context.Context, head string, page int) (*Opened, int, error) {
	requests, resp, err := g.requests.ListProjectMergeRequests(g.project, &gitlab.ListProjectMergeRequestsOptions{
		State: new("opened"), SourceBranch: &head, ListOptions: gitlab.ListOptions{Page: int64(page), PerPage: 100},
	}, gitlab.WithContext(ctx))
	if err != nil {
		return nil, 0, gitLabFault(err)
	}
	for _, r := range requests {
		if r != nil && r.SourceBranch == head && r.SourceProjectID == r.TargetProjectID { // and not a fork's
			return &Opened{Number: r.IID, URL: r.WebURL, draft: r.Draft}, 0, nil
		}
	}
	return nil, int(resp.NextPage), nil
}

func (g gitLab) create(ctx context.Context, r Request) (Opened, error) {
	made, _, err := g.requests.CreateMergeRequest(g.project, &gitlab.CreateMergeRequestOptions{
		Title: &r.Title, Description: &r.Body, SourceBranch: &r.Head, TargetBranch: &r.Base,
	}, gitlab.WithContext(ctx))
	if err != nil || made == nil {
		return Opened{}, cmp.Or(gitLabFault(err), errors.New("the answer was empty"))
	}
	return Opened{Number: made.IID, URL: made.WebURL}, nil
}

func (g gitLab) update(ctx context.Context, old Opened, r Request) error {
	if old.draft { // GitLab keeps that mark in the title
		r.Title = text.Head("Draft: "+r.Title, 255)
	}
	_, _, err := g.requests.UpdateMergeRequest(g.project, old.Number, &gitlab.UpdateMergeRequestOptions{Title: &r.Title, Description: &r.Body}, gitlab.WithContext(ctx))
	return gitLabFault(err)
}

func gitLabFault(err error) error {
	if errors.Is(err, gitlab.ErrNotFound) {
		return &refusal{status: http.StatusNotFound, words: "Not Found"}
	}
	if answer, ok := errors.AsType[*gitlab.ErrorResponse](err); ok && answer.Response != nil {
		return refused(answer.Response, answer.Message)
	}
	return err
}
