package e2e

import (
	"regexp"
	"testing"
)

func TestChalksAdviceOnARefusalWorks(t *testing.T) {
	s := newSchool(t)
	s.setenv("SHOP_TOKEN=s3cret-value", "CHALK_TEST_CMD=test -n \"$SHOP_TOKEN\"")
	s.write("chock.zon", `.{ .env = .{ "SHOP_TOKEN" } }`)
	refused := s.chalk("doctor").want(0, "env.SHOP_TOKEN was refused", "and run `chock trust`").output()
	s.lacks(refused, "--policy-rule", "passes in the sandbox")

	rule := regexp.MustCompile(`\.\{ \.action = .*? \}`).FindString(refused)
	s.write("chock.zon", `.{ .env = .{ "SHOP_TOKEN" }, .policy = .{ .rules = .{ `+rule+` } } }`)
	s.chock("trust").want(0)
	s.chalk("doctor").want(0, "passes in the sandbox")
}
