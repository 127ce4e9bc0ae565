// Package inside makes a binary able to be its own sandbox. Import it for its
// effect. It has few imports, so its init runs before most others.
package inside

import (
	"chock/internal/fileop"
	"chock/internal/guard"
	"chock/internal/sandbox"
)

func init() {
	sandbox.Enter(fileop.Serve)
	guard.Enter()
}
