package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"chock/internal/sessionlog"
	"chock/internal/testutil/fakemodel"
)

const registrySecret = "registry-s3cret"

// site is a web server of the test's, which keeps a line for each request.
type site struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func (s *site) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.seen, "\n")
}

// action is the site's name in the policy.
func (s *site) action() string {
	at := s.Listener.Addr().(*net.TCPAddr)
	return fmt.Sprintf("net.connect.%d.0.0.127.%d", at.IP.To4()[3], at.Port)
}

// serve listens on 127.0.0.2, which programs reach by the proxy as they would a real host.
func (w *world) serve(secure bool, handler http.HandlerFunc) *site {
	s := &site{}
	s.Server = &httptest.Server{
		Listener: must(net.Listen("tcp", "127.0.0.2:0")),
		Config: &http.Server{Handler: http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			s.seen = append(s.seen, r.Method+" "+r.URL.Path)
			s.mu.Unlock()
			handler(rw, r)
		})},
	}
	w.Cleanup(s.Close)
	if !secure {
		s.Start()
		return s
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "test"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{{127, 0, 0, 2}},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	s.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}
	s.StartTLS()
	w.write(w.inHome("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	w.setenv("SSL_CERT_FILE=" + w.inHome("ca.pem"))
	return s
}

// files maps names to contents.
type files map[string]string

// registry is a private one, which has versions 1.0.0 and 1.1.0 of a package named greet.
type registry struct {
	*world
	*site
	url   string
	files files
}

var versions = []string{"1.0.0", "1.1.0"}

func (w *world) registry(content files) *registry {
	r := &registry{world: w, files: files{}}
	maps.Copy(r.files, content)
	r.site = w.serve(true, func(rw http.ResponseWriter, req *http.Request) {
		_, password, _ := req.BasicAuth()
		body, found := r.files[strings.TrimPrefix(req.URL.Path, "/packages/")]
		switch {
		case password != registrySecret && !strings.HasSuffix(req.Header.Get("Authorization"), registrySecret):
			rw.WriteHeader(http.StatusUnauthorized)
		case !found:
			rw.WriteHeader(http.StatusNotFound)
		default:
			fmt.Fprint(rw, body)
		}
	})
	r.url = r.URL + "/packages"
	return r
}

// addsAndUpgrades plays a session in which the person says yes to the registry once, and no to all else.
func (r *registry) addsAndUpgrades(name, add, upgrade, show, followUp string) {
	w := r.world
	w.Helper()
	w.need("curl")
	action := "net.registry." + name
	other := w.serve(false, func(http.ResponseWriter, *http.Request) {})
	script := func(s string) fakemodel.Step { return fakemodel.Run("sh", "-ec", s) }
	w.run(script(add), script("git checkout -q .")).want(0)
	w.has(w.results()[0], action)
	same(w, "requests before any approval", r.requests(), "")

	w.model.Play(script(add+"; "+show), script(upgrade+"; "+show),
		fakemodel.Shell(fmt.Sprintf("curl -sX PUT %s/index/greet; curl -s %s/admin; "+
			"curl -s --path-as-is %[1]s/../admin; curl -s %[3]s", r.url, r.URL, other.URL)),
		fakemodel.Shell("env; cat ~/.npmrc ~/.netrc ~/.m2/*.xml ~/.cargo*/*.toml ~/.config/*/*"),
		script("git commit -qam 'Add greet'"))
	out := w.onTerminal(binary(), "run", approve, "task").answer("Allow "+action+"?", "y\n").end().want(0,
		"applied to main", "run: "+followUp)
	results := w.results()
	w.has(results[0], "Exit status 0", "1.0.0")
	w.has(results[1], "Exit status 0", "1.1.0")
	w.has(results[2], "downloads only", r.action()+" was refused", other.action()+" was refused")
	same(w, "questions", len(logged[sessionlog.ApprovalAsk](w)), 1)
	same(w, "requests to another host", other.requests(), "")
	w.lacks(r.requests(), "PUT", "POST", "admin")
	w.lacks(out.output()+string(w.lastRequest().Body)+w.read(w.newest().Path), registrySecret)
}

func zipOf(content files) string {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		fmt.Fprint(must(z.Create(name)), content[name])
	}
	must(0, z.Close())
	return b.String()
}

func tarOf(content files) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	t := tar.NewWriter(z)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		must(0, t.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content[name]))}))
		fmt.Fprint(t, content[name])
	}
	must(0, t.Close())
	must(0, z.Close())
	return b.String()
}

func goModules() files {
	const mod, at = "module example.com/greet\n", "example.com/greet/@v/"
	served := files{}
	for _, v := range versions {
		served[at+"list"] += "v" + v + "\n"
		served[at+"v"+v+".info"] = `{"Version":"v` + v + `"}`
		served[at+"v"+v+".mod"] = mod
		served[at+"v"+v+".zip"] = zipOf(files{
			"example.com/greet@v" + v + "/go.mod":   mod,
			"example.com/greet@v" + v + "/greet.go": "package greet\n",
		})
	}
	return served
}

func (r *registry) serveNpm() {
	var listed []string
	for _, v := range versions {
		manifest := `"name":"@acme/greet","version":"` + v + `"`
		tarball := tarOf(files{
			"package/package.json": "{" + manifest + "}",
			"package/index.js":     "module.exports = '" + v + "'",
		})
		r.files["greet-"+v+".tgz"] = tarball
		listed = append(listed, fmt.Sprintf(`%q:{%s,"dist":{"tarball":"%s/greet-%[1]s.tgz","shasum":"%[4]x"}}`, v,
			manifest, r.url, sha1.Sum([]byte(tarball))))
	}
	r.files["@acme/greet"] = `{"name":"@acme/greet","dist-tags":{"latest":"1.1.0"},"versions":{` +
		strings.Join(listed, ",") + "}}"
	r.setenv("NPM_TOKEN=" + registrySecret)
	r.write("../.npmrc",
		"\ufeff@acme:registry="+r.url+"/\r\n"+strings.TrimPrefix(r.url, "https:")+"/:_authToken=${NPM_TOKEN}")
}

func pythonIndex() files {
	served := files{"simple/greet/": "<!DOCTYPE html>"}
	for _, v := range versions {
		wheel := "greet-" + v + "-py3-none-any.whl"
		info := "greet-" + v + ".dist-info/"
		served["simple/greet/"] += `<a href="../../files/` + wheel + `">` + wheel + "</a>"
		served["files/"+wheel] = zipOf(files{
			"greet.py":        "print('" + v + "')",
			info + "RECORD":   "",
			info + "METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: " + v + "\n",
			info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		})
	}
	return served
}

func (r *registry) serveCrates() {
	r.files["index/config.json"] = `{"dl":"` + r.url + `/crates/{crate}-{version}.crate","auth-required":true}`
	for _, v := range versions {
		crate := tarOf(files{
			"greet-" + v + "/Cargo.toml": "[package]\nname = \"greet\"\nversion = \"" + v + "\"\n",
			"greet-" + v + "/src/lib.rs": "",
		})
		r.files["crates/greet-"+v+".crate"] = crate
		r.files["index/gr/ee/greet"] += fmt.Sprintf(
			`{"name":"greet","vers":%q,"deps":[],"features":{},"cksum":"%x","yanked":false}`+"\n",
			v, sha256.Sum256([]byte(crate)))
	}
	r.write("../.cargo/config.toml", "[registries.acme]\nindex = \"sparse+"+r.url+"/index/\"\n")
	r.write("../.cargo/credentials.toml", "[registries.acme]\ntoken = \""+registrySecret+"\"\n")
}

func mavenRepository() files {
	served := files{}
	for _, v := range versions {
		for extension, content := range (files{
			".jar": zipOf(files{"greet.txt": v}),
			".pom": "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId>" +
				"<artifactId>greet</artifactId><version>" + v + "</version></project>",
		}) {
			name := "acme/greet/" + v + "/greet-" + v + extension
			served[name] = content
			served[name+".sha1"] = fmt.Sprintf("%x", sha1.Sum([]byte(content)))
		}
	}
	return served
}
