// Package rapidseed makes property tests draw the same cases on every run.
// Import it for its effect. The flags -rapid.seed and -rapid.checks still win.
package rapidseed

import (
	"errors"
	"flag"

	_ "pgregory.net/rapid" // for its flags
)

func init() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500")); err != nil {
		panic(err)
	}
}
