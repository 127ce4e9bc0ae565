package seal

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"chock/internal/base/text"
)

// pkcs11Tool is OpenSC's program. Unlike ssh-agent, it logs in again for a key that has CKA_ALWAYS_AUTHENTICATE.
const pkcs11Tool = "pkcs11-tool"

// These match the listings of pkcs11-tool.
var (
	slotLine    = regexp.MustCompile(`(?m)^Slot \d+ \((0x[0-9a-f]+)\)`)
	objectStart = regexp.MustCompile(`(?m)^\S`)
	idLine      = regexp.MustCompile(`(?m)^\s+ID:\s+(?:\d+ \(0x)?([0-9a-f:]+)`)
)

// toolKey is a card's private key, as a crypto.Signer.
type toolKey struct {
	public crypto.PublicKey
	// sign has the card sign data with a PKCS#11 mechanism.
	sign func(mechanism string, data []byte) ([]byte, error)
}

// toolSigner returns a signer that gives the card the PIN with each signature.
func (c *Card) toolSigner(ctx context.Context, pin string) (ssh.Signer, error) {
	if _, err := exec.LookPath(pkcs11Tool); err != nil {
		return nil, errors.New("a key that wants the PIN for each use needs pkcs11-tool, so install OpenSC")
	}
	public, ok := c.Key.(ssh.CryptoPublicKey)
	if !ok {
		return nil, fmt.Errorf("%s cannot sign with a key of type %s", pkcs11Tool, c.Key.Type())
	}
	slot, id, err := c.locateKey(ctx)
	if err != nil {
		return nil, err
	}
	sign := func(mechanism string, data []byte) ([]byte, error) {
		// Every user can read a process's arguments, but only its owner can read its environment.
		cmd := c.tool(ctx, "--slot", slot, "--id", id, "--login", "--pin", "env:CHOCK_CARD_PIN",
			"--sign", "--mechanism", mechanism, "--signature-format", "openssl")
		cmd.Env = append(cmd.Env, "CHOCK_CARD_PIN="+pin)
		cmd.Stdin = bytes.NewReader(data)
		return toolOutput(cmd)
	}
	return ssh.NewSignerFromSigner(toolKey{public.CryptoPublicKey(), sign})
}

func (c *Card) tool(ctx context.Context, args ...string) *exec.Cmd {
	return openSSH(ctx, slices.Concat([]string{pkcs11Tool, "--module", c.module}, args)...)
}

func toolOutput(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s failed (%w): %s", pkcs11Tool, err, text.Flatten(string(failed.Stderr), 400))
	}
	return out, err
}

// locateKey finds the slot and the ID of the card's key without the PIN, so that no other token is offered it.
func (c *Card) locateKey(ctx context.Context) (slot, id string, err error) {
	slots, err := toolOutput(c.tool(ctx, "--list-token-slots"))
	if err != nil {
		return "", "", err
	}
	for _, slotMatch := range slotLine.FindAllStringSubmatch(string(slots), -1) {
		slot := slotMatch[1]
		// Some cards show a key only through its certificate.
		for _, kind := range []string{"pubkey", "cert"} {
			// A slot that cannot be listed, such as one with a blank token, is not the key's.
			objects, _ := c.tool(ctx, "--slot", slot, "--list-objects", "--type", kind).Output()
			for _, object := range objectStart.Split(string(objects), -1) {
				idMatch := idLine.FindStringSubmatch(object)
				if idMatch == nil {
					continue
				}
				id := strings.ReplaceAll(idMatch[1], ":", "")
				if c.showsPoint(object) {
					return slot, id, nil
				}
				der, err := c.tool(ctx, "--slot", slot, "--read-object", "--type", kind, "--id", id).Output()
				if err == nil && c.isKey(der) {
					return slot, id, nil
				}
			}
		}
	}
	return "", "", errors.New(pkcs11Tool + " does not find its key")
}

// showsPoint reports whether an object's listing has the curve point of the card's key.
// OpenSC 0.23 lists a P-384 key, but cannot export it.
func (c *Card) showsPoint(listing string) bool {
	var key struct {
		Type, Curve string
		Point       []byte
	}
	if !strings.HasPrefix(c.Key.Type(), "ecdsa-") || ssh.Unmarshal(c.Key.Marshal(), &key) != nil {
		return false
	}
	return strings.Contains(listing, hex.EncodeToString(key.Point))
}

// isKey reports whether der, which is a public key or a certificate, holds the card's key.
func (c *Card) isKey(der []byte) bool {
	public, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return false
		}
		public = certificate.PublicKey
	}
	key, err := ssh.NewPublicKey(public)
	return err == nil && bytes.Equal(key.Marshal(), c.Key.Marshal())
}

func (k toolKey) Public() crypto.PublicKey { return k.public }

func (k toolKey) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	switch k.public.(type) {
	case *ecdsa.PublicKey:
		return k.sign("ECDSA", digest)
	case *rsa.PublicKey:
		if opts.HashFunc() != crypto.SHA512 {
			return nil, fmt.Errorf("an RSA seal uses SHA-512, not %v", opts.HashFunc())
		}
		info, err := sha512DigestInfo(digest)
		if err != nil {
			return nil, err
		}
		return k.sign("RSA-PKCS", info)
	}
	return k.sign("EDDSA", digest) // Ed25519 is given the whole message
}

// sha512DigestInfo wraps a digest as PKCS #1 v1.5 requires. The card adds only the padding.
func sha512DigestInfo(digest []byte) ([]byte, error) {
	sha512 := asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 3}
	return asn1.Marshal(struct {
		Algorithm pkix.AlgorithmIdentifier
		Digest    []byte
	}{pkix.AlgorithmIdentifier{Algorithm: sha512, Parameters: asn1.NullRawValue}, digest})
}
