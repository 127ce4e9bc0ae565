package toolchain

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"chock/internal/sandbox"
)

// mavenSettings is the part of settings.xml that Chock reads. Properties are left out, as they often hold secrets.
type mavenSettings struct {
	XMLName         xml.Name          `xml:"settings"`
	LocalRepository string            `xml:"localRepository,omitempty"`
	Offline         string            `xml:"offline,omitempty"`
	PluginGroups    []string          `xml:"pluginGroups>pluginGroup"`
	Servers         []mavenServer     `xml:"servers>server"`
	Mirrors         []mavenRepository `xml:"mirrors>mirror"`
	Proxies         []mavenProxy      `xml:"proxies>proxy"`
	Profiles        []struct {
		ID                 string            `xml:"id"`
		Activation         *verbatim         `xml:"activation"`
		Repositories       []mavenRepository `xml:"repositories>repository"`
		PluginRepositories []mavenRepository `xml:"pluginRepositories>pluginRepository"`
	} `xml:"profiles>profile"`
	ActiveProfiles []string `xml:"activeProfiles>activeProfile"`
}

type verbatim struct {
	XML string `xml:",innerxml"`
}

type mavenServer struct {
	ID       string `xml:"id"`
	Username string `xml:"username"`
	Password string `xml:"password"`
}

type mavenRepository struct {
	ID        string    `xml:"id"`
	URL       string    `xml:"url"`
	MirrorOf  string    `xml:"mirrorOf,omitempty"`
	Releases  *verbatim `xml:"releases"`
	Snapshots *verbatim `xml:"snapshots"`
}

type mavenProxy struct {
	ID       string `xml:"id"`
	Protocol string `xml:"protocol"`
	Host     string `xml:"host"`
	Port     int    `xml:"port"`
	Direct   string `xml:"nonProxyHosts"`
}

const trustStore = Inside + "/ca-bundle.jks"

// jvmFinder finds Java, Maven and Gradle, and their caches.
type jvmFinder struct{ *finder }

func (f *finder) forJVM() jvmFinder { return jvmFinder{f} }

// jvm sets Maven and Gradle up, since Java reads neither the proxy's variables nor $HOME.
// JAVA_TOOL_OPTIONS would reach every JVM, and make each print a line that tests trip over.
func (f jvmFinder) jvm() {
	if _, err := exec.LookPath("java"); err != nil && os.Getenv("JAVA_HOME") == "" && !f.inImage {
		return
	}
	store := keystore.New(keystore.WithOrderedAliases())
	const entrySize = 40 // about what the store adds to a certificate
	size := 0
	for i, der := range f.certificates {
		size += len(der) + entrySize
		// This fails only for an empty certificate, which is no loss.
		_ = store.SetTrustedCertificateEntry(fmt.Sprint(i),
			keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X.509", Content: der}})
	}
	written := bytes.NewBuffer(make([]byte, 0, size))
	f.malformed("a certificate", store.Store(written, []byte("changeit")))
	f.add(sandbox.Mount{Kind: sandbox.Text, Target: trustStore, Content: written.Bytes()})
	f.maven()
	f.gradle()
}

// jvmOptions keeps the options of a variable that tune the JVM, and adds Chock's.
func (f jvmFinder) jvmOptions(variable string) {
	options := slices.DeleteFunc(strings.Fields(os.Getenv(variable)), func(option string) bool {
		opensModule := strings.HasPrefix(option, "--add-") && strings.Contains(option, "=")
		return !strings.HasPrefix(option, "-X") && !opensModule
	})
	if !strings.ContainsAny(f.inner, " \t\n") { // the launch scripts split on spaces
		options = append(options, "-Duser.home="+f.inner)
	}
	f.setenv(variable, strings.Join(append(options, "-Djavax.net.ssl.trustStore="+trustStore), " "))
}

func (f jvmFinder) maven() {
	var s mavenSettings
	path := filepath.Join(f.home, ".m2", "settings.xml")
	if content := f.read(path); content != "" {
		f.malformed(path, decodeXML(content, &s))
	}
	local := strings.ReplaceAll(expand(strings.TrimSpace(s.LocalRepository), "env."), "${user.home}", f.home)
	for option := range strings.FieldsSeq(os.Getenv("MAVEN_OPTS")) {
		if dir, ok := strings.CutPrefix(option, "-Dmaven.repo.local="); ok {
			local = dir
		}
	}
	if f.files.has(jvmMarks...) {
		f.mavenCache(cmp.Or(local, filepath.Join(f.home, ".m2", "repository")), s)
		f.homeCache(filepath.Join(f.home, ".m2", "wrapper"), ".m2/wrapper")
	}
	f.mavenRepositories(s.Mirrors, s.Servers)
	for _, profile := range s.Profiles {
		f.mavenRepositories(profile.Repositories, s.Servers)
		f.mavenRepositories(profile.PluginRepositories, s.Servers)
	}
	if !slices.ContainsFunc(s.Mirrors, func(m mavenRepository) bool { return strings.TrimSpace(m.MirrorOf) == "*" }) {
		for _, address := range []string{
			"https://repo.maven.apache.org/maven2", "https://repo1.maven.org/maven2", "https://plugins.gradle.org/m2",
		} {
			f.registry(MavenRegistry, address, "")
		}
	}
	s.XMLName = xml.Name{}
	s.LocalRepository = ""
	s.Servers = nil
	s.Proxies = nil
	for _, protocol := range []string{"http", "https"} {
		s.Proxies = append(s.Proxies,
			mavenProxy{"chock-" + protocol, protocol, ProxyHost, ProxyPort, "localhost|127.0.0.1"})
	}
	clean, err := xml.MarshalIndent(s, "", "  ")
	f.malformed(path, err)
	f.seed(".m2/settings.xml", string(clean)+"\n")
	f.jvmOptions("MAVEN_OPTS")
}

// mavenRepositories records each, and takes the credential out of its address.
func (f jvmFinder) mavenRepositories(repositories []mavenRepository, servers []mavenServer) {
	value := func(s string) string { return expand(strings.TrimSpace(s), "env.") }
	for i, r := range repositories {
		authorization := ""
		for _, server := range servers {
			switch password := value(server.Password); {
			case value(server.ID) != value(r.ID) || password == "":
			case strings.HasPrefix(password, "{") && strings.HasSuffix(password, "}"):
				f.found.Problems = append(f.found.Problems,
					"Maven's password for "+value(r.ID)+" is encrypted; give it as ${env.NAME}")
			default:
				authorization = basic(value(server.Username), password)
			}
		}
		f.registry(MavenRegistry, value(r.URL), authorization)
		if dir, local := strings.CutPrefix(value(r.URL), "file://"); local {
			f.show(dir)
		}
		repositories[i].URL = withoutUser(value(r.URL))
	}
}

func (f jvmFinder) gradle() {
	home := f.place("GRADLE_USER_HOME", ".gradle")
	own := parseINI(f.read(filepath.Join(home, "gradle.properties")), "=:")
	if f.files.has(".gradle", ".kts") {
		f.gradleCaches(home, own)
	}
	properties := "systemProp.javax.net.ssl.trustStore=" + trustStore + "\n"
	for _, protocol := range []string{"http", "https"} {
		properties += fmt.Sprintf("systemProp.%s.proxyHost=%s\nsystemProp.%[1]s.proxyPort=%[3]d\n",
			protocol, ProxyHost, ProxyPort)
	}
	for _, s := range own {
		if strings.HasPrefix(s.key, "org.gradle.") && !strings.HasPrefix(s.key, "org.gradle.project.") &&
			!strings.Contains(s.value, "-D") {
			properties += s.key + "=" + s.value + "\n"
		}
	}
	f.seed(".gradle/gradle.properties", properties+"org.gradle.daemon=false\n") // no process outlives a call
	f.jvmOptions("GRADLE_OPTS")
}
