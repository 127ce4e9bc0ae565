package e2e

import (
	"strings"
	"testing"

	"chock/internal/sessionlog/seal"
)

func TestEveryPathThroughThePINPrompt(t *testing.T) {
	w := newWorld(t)
	w.need("softhsm2-util", "openssl", "ssh-agent", "ssh-keygen")
	w.run().want(0)
	seals := func() int { return len(seal.Files(w.newest().Path)) }
	w.write("../softhsm.conf", "directories.tokendir = "+w.inHome("tokens")+"\n")
	w.write("../tokens/.keep", "")
	w.setenv("SOFTHSM2_CONF=" + w.inHome("softhsm.conf"))
	w.addToOperator(`.seal = .{ .pkcs11 = "/usr/lib/softhsm/libsofthsm2.so" },`)
	w.chock("sessions", "seal").want(0, "software seal, because there is no card", "your software key")
	w.chock("sessions", "seal", "--require-card").want(2, "no seal was made", "there is no card")

	w.sh(`cd ~; softhsm2-util --init-token --free --label card --pin 24680 --so-pin 13579
		openssl genpkey -algorithm RSA -out key.pem 2>/dev/null; softhsm2-util --import key.pem --token card --label key --id 01 --pin 24680`)
	types := func(keys string, flags ...string) *process {
		return w.onTerminal(append([]string{binary(), "sessions", "seal"}, flags...)...).answer("PIN", keys).end()
	}
	w.chock("sessions", "seal").want(0, "nobody is at a terminal", "your software key")
	w.chock("sessions", "seal", "--require-card").want(2, "nobody is at a terminal")
	types("\n").want(0, "no PIN was given", "your software key")
	types("\n", "--require-card").want(2, "no seal was made")
	w.lacks(types("11111\n").want(2, "no seal was made", "not tried again").output(), "software", "11111")
	same(w, "seals", seals(), 1)

	w.lacks(types("24680\n", "--require-card").want(0, "your card's key SHA256:").output(), "24680")
	types("\n").want(0)
	same(w, "seals", seals(), 2)
	w.sh("rm ~/.local/share/chock/seal_key")
	w.chock("sessions", "verify").want(0, "your-card")
	w.has(w.sh("for sig in "+strings.Join(seal.Files(w.newest().Path), " ")+"; do tail -n 1 "+w.newest().Path+
		" | ssh-keygen -Y verify -f ~/.local/share/chock/card_keys -I your-card -n chock-seal -s $sig || true; done"),
		`Good "chock-seal" signature for your-card with RSA key`)
}
