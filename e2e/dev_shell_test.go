package e2e

import (
	"testing"

	"chock/internal/testutil/fakemodel"
)

func (w *world) commitShellHook(hook string) {
	w.commit("flake.nix", flake(`devShells.${system}.default = with' { shellHook = ''`+hook+`''; } "shell" "";`))
}

// The bash of nixpkgs is built without programmable completion, and so has neither of these builtins.
func TestADevShellLoadsUnderABashWithoutCompgen(t *testing.T) {
	w := newWorld(t)
	w.useNix("1")
	w.commitShellHook(`enable -n compgen complete; exec 9>/dev/null; set -a
		export UPPER="a b" lower=$'c\nd' _under=e; set +a; PRIVATE=f`)
	w.run(fakemodel.Shell(`echo "$UPPER,$lower,$_under,$PRIVATE"`)).want(0)
	same(w, "the variables", w.results()[0], "Exit status 0.\na b,c\nd,e,\n")
}

func TestTheShellHookIsBlamedOnlyForItsOwnFaults(t *testing.T) {
	w := newWorld(t)
	w.useNix("1")
	w.commitShellHook("exit 3")
	w.runWith([]string{"--dev-shell=default"}).want(1, "shellHook ended the shell")
	w.commit("flake.nix", "{")
	w.lacks(w.runWith([]string{"--dev-shell=default"}).want(1).output(), "shellHook")
}
