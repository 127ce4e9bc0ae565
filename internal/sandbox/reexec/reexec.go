// Package reexec makes a binary able to be its own sandbox. Import it for its
// effect. It has few imports, so its init runs before most others.
package reexec

import (
	"chock/internal/base/termrestore"
	"chock/internal/sandbox"
	"chock/internal/sandbox/fileop"
)

func init() {
	sandbox.Enter(fileop.Serve)
	termrestore.Enter()
}
