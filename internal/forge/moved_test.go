package forge

import (
	"net/http"
	"testing"

	"chock/internal/testutil/fakeforge"
)

func preload(server *fakeforge.Server, requests ...fakeforge.Request) {
	server.Edit(func([]fakeforge.Request) []fakeforge.Request { return requests })
}

func TestARepositoryThatMovedKeepsItsOneRequest(t *testing.T) {
	fork := fakeforge.Request{Head: wanted.Head, FromFork: true}
	own := fakeforge.Request{Head: wanted.Head}
	for name, c := range map[string]struct {
		there  []fakeforge.Request
		number int64
	}{
		"by its number":         {[]fakeforge.Request{fork, own}, 2},
		"with no number stored": {[]fakeforge.Request{fork, own}, 0},
		"opened after the move": {[]fakeforge.Request{fork}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			eachForge(t, func(t *testing.T, server *fakeforge.Server, client *Client) {
				preload(server, c.there...)
				server.MoveTo("buyer")
				request := wanted
				request.Number = c.number
				opened, isNew, err := client.Submit(t.Context(), request)
				all := server.Requests()
				if err != nil || opened.Number != 2 || isNew != (len(c.there) == 1) || len(all) != 2 {
					t.Fatal(opened, isNew, err, all)
				}
				if all[1].Body != wanted.Body {
					t.Fatalf("it was not written: %+v", all[1])
				}
			})
		})
	}
}

// The remote may have been changed to another repository, where the number is somebody else's.
func TestANumberFindsOnlyAnOpenRequestFromTheBranch(t *testing.T) {
	eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
		others := []fakeforge.Request{
			{Head: "other"},
			{Head: wanted.Head, FromFork: true},
			{Head: wanted.Head, Closed: true},
		}
		for _, number := range []int64{1, 2, 3, 99} {
			preload(server, others...)
			if found, err := c.Find(t.Context(), wanted.Head, number); found != nil || err != nil {
				t.Fatal(number, found, err)
			}
			preload(server, append(others, fakeforge.Request{Head: wanted.Head})...)
			if found, err := c.Find(t.Context(), wanted.Head, number); found == nil || found.Number != 4 {
				t.Fatal(number, found, err)
			}
		}
	})
}

func TestAnUpdateThatIsRedirectedToAReadFails(t *testing.T) {
	eachForge(t, func(t *testing.T, server *fakeforge.Server, c *Client) {
		preload(server, fakeforge.Request{Head: wanted.Head})
		method := http.MethodPatch
		path := "/repositories/1/pulls/1"
		if c.Kind == GitLab {
			method = http.MethodPut
			path = "/api/v4/projects/1/merge_requests/1"
		}
		f := fakeforge.Fault{
			Method: method,
			Status: http.StatusMovedPermanently,
			Header: http.Header{"Location": {path}},
		}
		server.Fail(f, f, f)
		if _, _, err := c.Submit(t.Context(), wanted); err == nil {
			t.Fatalf("it seemed to succeed: %+v", server.Requests())
		}
	})
}
