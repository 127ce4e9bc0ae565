package secret

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func values(found []Secret) (all []string) {
	for _, one := range found {
		all = append(all, one.Value)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestPlainValuesAreLeftAlone(t *testing.T) {
	for entry := range strings.Lines(`NODE_ENV=test
RAILS_ENV=development
AWS_REGION=eu-west-1
PORT=300000
LANG=en_US.UTF-8
TZ=America/New_York
API_URL=https://api.example.com/v1/users
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_test
DB_HOST=db.internal.example.com
DB_PASSWORD=postgres
TOKEN_URL=https://example.com/oauth/token
SSH_KEY=/home/dev/.ssh/id_rsa
APP_NAME=My Little Shop
JAVA_OPTS=-Xmx512m -server
MAIL_FROM=shop@example.com
VERSION=v10.22.333
`) {
		name, value, _ := strings.Cut(entry, "=")
		if found := FromVariable(name, value); len(found) > 0 {
			t.Errorf("%s holds %v", strings.TrimSpace(entry), found)
		}
	}
}

func TestSecretsAreFoundInVariables(t *testing.T) {
	for _, c := range [][3]string{
		{"API_TOKEN", "hunter2", "hunter2"},
		{"DB_PASS", "correct horse", "correct horse"},
		{"STRIPE", "sk_live_4eC39HqLyjWDarjtT1zdp7dc", "sk_live_4eC39HqLyjWDarjtT1zdp7dc"},
		{"THING", "my-secret-value", "my-secret-value"},
		{"DATABASE_URL", "postgres://app:p/ss-w0rd@db/app", "p/ss-w0rd"},
		{"HOOK", "https://hooks.example.com/services/T0/x9Kq2mVb71LpZ0aa", "x9Kq2mVb71LpZ0aa"},
		{"FEED", "https://example.com/feed?token=letmein&page=2", "letmein"},
		{"ACCOUNT", `{"type": "service", "client_secret": "open sesame"}`, "open sesame"},
	} {
		if got := values(FromVariable(c[0], c[1])); !slices.Equal(got, c[2:]) {
			t.Errorf("%s=%s holds %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestSecretsAreFoundInFilesAsPeopleSaveThem(t *testing.T) {
	const line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
	for _, c := range [][3]string{
		{".env", "\ufeffNODE_ENV=test\r\nexport KEY='open sesame'\r\n", "open sesame"},
		{"api/.env.local", "STRIPE=sk_live_4eC39HqLyjWD # mine", "sk_live_4eC39HqLyjWD"},
		{".npmrc", "//npm.example.com/:_authToken=abcdef12\n", "abcdef12"},
		{"secrets.yml", "db:\n  host: localhost\n  password: \"tiger lily\"\n", "tiger lily"},
		{"settings.xml", "<server><password>tigerlily</password></server>", "tigerlily"},
		{".netrc", "machine example.com login dev password tigerlily\n", "tigerlily"},
		{"config/master.key", "0123456789abcdef0123456789abcdef\n", "0123456789abcdef0123456789abcdef"},
		{"tls.pem", "-----BEGIN PRIVATE KEY-----\n" + line + "\n-----END PRIVATE KEY-----\n", line},
	} {
		if got := values(FromFile(c[0], []byte(c[1]))); !slices.Equal(got, c[2:]) {
			t.Errorf("%s holds %q, want %q", c[0], got, c[2])
		}
	}
}

func TestASecretIsMaskedWholeCutOrEncoded(t *testing.T) {
	const token = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"
	set := NewSet([]Secret{{"STRIPE", token}, {"PASS", "p&ss word"}})
	for text, want := range map[string]string{
		"a " + token + " b":  "a [secret:STRIPE] b",
		token[:20] + "…":     "[secret:STRIPE]…",
		"?p=p%26ss+word&q=1": "?p=[secret:PASS]&q=1",
		"NODE_ENV=test":      "NODE_ENV=test",
	} {
		if got := set.Mask(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	for _, before := range []string{"", "a", "ab"} {
		if got := set.Mask(base64.StdEncoding.EncodeToString([]byte(before + token))); set.MarkerIn(got) == "" {
			t.Errorf("base64 after %q is not masked: %s", before, got)
		}
	}
}

func TestPrintsFindASecretAtAnyOffset(t *testing.T) {
	const token = "sk_live_4eC39HqLyjWD"
	prints := Prints(nil).With(NewSet([]Secret{{"STRIPE", token}}))
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		before := strings.Repeat("x", 32<<10-40+random.IntN(100))
		found, err := prints.Search(strings.NewReader(before + token + strings.Repeat("y", random.IntN(3))))
		if err != nil || !slices.Equal(found, []Secret{{"STRIPE", token}}) {
			t.Fatalf("at %d: %v, %v", len(before), found, err)
		}
		if found, _ := prints.Search(strings.NewReader(before + token[1:])); len(found) > 0 {
			t.Fatalf("at %d: %v is not there", len(before), found)
		}
	}
}

func FuzzWhatIsFoundIsMasked(f *testing.F) {
	f.Add("KEY=abcdefgh\nURL=https://a:bcdefghi@x/y?token=zzzzzzzz")
	f.Add("password: 'é…éééééééééé'")
	f.Fuzz(func(t *testing.T, content string) {
		var found []Secret
		for _, one := range FromFile(".env", []byte(content)) {
			found = append(found, Secret{Value: one.Value})
		}
		for unmasked := range strings.SplitSeq(NewSet(found).Mask(content), marker("")) {
			for _, one := range found {
				if strings.Contains(unmasked, one.Value) && !strings.Contains(one.Value, "\ufffd") {
					t.Errorf("%q is left in %q", one.Value, unmasked)
				}
			}
		}
	})
}
