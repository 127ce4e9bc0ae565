package e2e

import (
	"testing"

	"chock/internal/sessionlog/seal"
)

// A key in a PIV card's signature slot has CKA_ALWAYS_AUTHENTICATE, which SoftHSM enforces too.
func TestAKeyThatWantsThePINForEachUseSeals(t *testing.T) {
	t.Parallel()
	for _, keyType := range []string{"rsa:2048", "EC:prime256v1", "EC:secp384r1"} {
		t.Run(keyType, func(t *testing.T) {
			w := newWorld(t)
			w.need("softhsm2-util", "pkcs11-tool", "ssh-agent", "ssh-keygen")
			const module = "/usr/lib/softhsm/libsofthsm2.so"
			w.run().want(0)
			w.write("../softhsm.conf", "directories.tokendir = "+w.inHome("tokens")+"\n")
			w.write("../tokens/.keep", "")
			w.setenv("SOFTHSM2_CONF=" + w.inHome("softhsm.conf"))
			w.addToOperator(`.seal = .{ .pkcs11 = "` + module + `" },`)
			w.sh("softhsm2-util --init-token --free --label card --pin 24680 --so-pin 13579")
			for _, id := range []string{"02", "03"} {
				w.sh("pkcs11-tool --module " + module + " --login --pin 24680 --keypairgen --always-auth" +
					" --key-type " + keyType + " --id " + id)
			}
			sealWith := func(pin string) *process {
				return w.onTerminal(binary(), "sessions", "seal", "--require-card").answer("PIN", pin+"\n").end()
			}
			before := len(seal.Files(w.newest().Path))

			sealWith("11111").want(2)
			same(w, "seals after a wrong PIN", len(seal.Files(w.newest().Path)), before)
			w.lacks(sealWith("24680").want(0).output(), "24680")
			w.sh("rm ~/.local/share/chock/seal_key")
			w.chock("sessions", "verify").want(0, "your-card")
		})
	}
}
