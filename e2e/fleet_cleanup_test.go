package e2e

import (
	"net/http"
	"testing"

	"chock/internal/testutil/fakeforge"
)

func TestACleanedUpTicketWithNoRequestIsNotDone(t *testing.T) {
	s := newSchool(t)
	s.setenv("CHALK_SPEC_CHECK=false", "CHALK_REVIEW=false")
	s.forge.Fail(fakeforge.Fault{Method: http.MethodPost, Status: http.StatusForbidden, Body: `{"message":"No"}`})
	s.chalk("fleet", "EPIC", s.plan(stream("A")), "--yes").want(1)
	s.chalk("cleanup").want(0)
	asked := len(s.model.Requests())
	s.chalk("fleet", "EPIC").want(0)
	same(s.world, "requests", len(s.forge.Requests()), 1)
	same(s.world, "requests to the model", len(s.model.Requests()), asked)
}
