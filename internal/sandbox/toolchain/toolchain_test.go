package toolchain

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const password = "s3cret"

var userFiles = map[string]string{
	".npmrc": "registry=https://npm.example.com/all/ # at work\n" +
		"//npm.example.com/:_authToken=\"s3cret\" ; mine\nmy_password=s3cret\nsave-exact=true\n",
	".config/pip/pip.conf": "[global]\nindex-url = https://me:s3cret@pypi.example.com/simple\nextra-index-url =\n" +
		"  https://me:s3cret@a.example.com/simple\n  https://b.example.com/simple\n",
	".config/uv/uv.toml": "[[index]]\nurl = \"https://me:s3cret@uv.example.com/simple\"\n",
	".config/go/env": "GOPROXY=https://go.example.com|https://me:s3cret@go2.example.com,direct\n" +
		"GOFLAGS=-mod=mod\n",
	".netrc": "machine other login no password no\nmachine go.example.com\n" +
		"  login me\n  password s3cret\n",
	".cargo/config.toml": "[registries.own]\nindex = \"sparse+https://crates.example.com/index/\"\n[env]\n" +
		"KEY = \"s3cret\"\n[build]\njobs = 3\n",
	".cargo/credentials.toml": "[registries.own]\ntoken = \"s3cret\"\n",
	".m2/settings.xml": "<settings>\n" +
		"<servers><server><id>m</id><username>me</username><password>s3cret</password></server></servers>\n" +
		"<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf>" +
		"<url>https://maven.example.com/repo</url></mirror></mirrors></settings>\n",
	".gradle/gradle.properties": "org.gradle.parallel=true\nsigningKey=s3cret\n",
}

// discover returns what the proxy is told, and all the settings that the sandbox gets.
func discover(t *testing.T, save func(string) string) (outside, inside string) {
	home := t.TempDir()
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if name != "TMPDIR" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("JAVA_HOME", filepath.Join(home, "jdk"))
	for name, content := range userFiles {
		path := filepath.Join(home, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(save(content)), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	host := Discover(Options{
		Project:    filepath.Join(home, "project"),
		Scratch:    t.TempDir(),
		BuildCache: t.TempDir(),
		Closed:     func(string) bool { return false },
	})
	outside = strings.Join(host.Problems, "\n")
	inside = strings.Join(host.Env, "\n")
	for _, r := range host.Registries {
		outside += fmt.Sprintln(r.Action, r.URL, r.Authorization)
	}
	for _, m := range host.Mounts {
		if strings.HasPrefix(m.Target, home) {
			inside += string(m.Content)
		}
	}
	return outside, strings.ReplaceAll(inside, home, "~")
}

func TestCredentialsStayOutside(t *testing.T) {
	outside, inside := discover(t, func(s string) string { return s })
	login := basic("me", password)
	for _, line := range []string{
		"npm https://npm.example.com/all/ Bearer s3cret", "pypi https://pypi.example.com/ " + login,
		"pypi https://a.example.com/ " + login, "pypi https://b.example.com/ \n",
		"pypi https://uv.example.com/ " + login, "go https://go.example.com/ " + login,
		"go https://go2.example.com/ " + login,
		"cargo https://crates.example.com/index/ s3cret", "maven https://maven.example.com/repo/ " + login,
	} {
		if !strings.Contains(outside, line) {
			t.Errorf("%q is missing from:\n%s", line, outside)
		}
	}
	for _, kept := range []string{
		"save-exact=true", "GOFLAGS=-mod=mod", "jobs = 3", "<mirrorOf>*</mirrorOf>", "org.gradle.parallel=true",
		"GOPROXY=https://go.example.com|https://go2.example.com,direct",
	} {
		if !strings.Contains(inside, kept) {
			t.Errorf("%q is missing from:\n%s", kept, inside)
		}
	}
	if strings.Contains(inside, password) || strings.Contains(outside, "npm https://npm.example.com/ ") {
		t.Errorf("the sandbox gets:\n%s\nand the proxy:\n%s", inside, outside)
	}
	windows := func(s string) string { return "\ufeff" + strings.ReplaceAll(strings.TrimSpace(s), "\n", "\r\n") }
	if o, i := discover(t, windows); o != outside || i != inside {
		t.Errorf("as Windows saves them, the files give:\n%s\n%s", o, i)
	}
}

func FuzzSettings(f *testing.F) {
	for _, content := range userFiles {
		f.Add(content, "https://me:p@ss%zz@host/@scope")
	}
	f.Fuzz(func(t *testing.T, content, address string) {
		all := settings(parseINI(content, "=:"))
		_ = npmAuthorization(all, address)
		if strings.Contains(npmrc(all), "\n//") && !strings.Contains(content, "registry") {
			t.Fatalf("a credential passes: %q", npmrc(all))
		}
		if u, err := url.Parse(withoutUser(address)); err == nil && u.User != nil && strings.Contains(address,
			"://") && u.Scheme != "" {
			t.Fatalf("%q keeps its user", address)
		}
	})
}
