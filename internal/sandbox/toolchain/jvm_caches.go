package toolchain

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chock/internal/base/secret"
)

// mavenCache shows the local repository without the private artifacts that the project does not depend on.
func (f jvmFinder) mavenCache(dir string, s mavenSettings) {
	private := map[string]bool{"": true} // an artifact that was installed from a project here has no repository
	for _, server := range s.Servers {
		private[strings.TrimSpace(server.ID)] = true
	}
	repositories := slices.Clone(s.Mirrors)
	for _, profile := range s.Profiles {
		repositories = slices.Concat(repositories, profile.Repositories, profile.PluginRepositories)
	}
	for _, r := range repositories {
		id := strings.TrimSpace(r.ID)
		if at, ok := newRegistry(MavenRegistry, expand(r.URL, "env."), ""); ok && f.needsLogin(at) {
			private[id] = true
		}
		// Through such a mirror, Maven's own plugins cannot be told from the private artifacts.
		if private[id] && (strings.Contains(r.MirrorOf, "*") || strings.Contains(r.MirrorOf, "central")) {
			return
		}
	}
	f.homeCache(dir, ".m2/repository")
	hidden := privateArtifacts(dir, private)
	needed := splitFields(f.files.text(jvmMarks...))
	for grew := true; grew; {
		grew = false
		for artifact := range hidden {
			if needed[filepath.Base(artifact)] {
				for _, pom := range glob(artifact, "*/*.pom") {
					maps.Copy(needed, splitFields(readText(pom)))
				}
				delete(hidden, artifact)
				grew = true
			}
		}
	}
	for artifact := range hidden {
		f.hide(artifact)
	}
}

// privateArtifacts returns the folders of the artifacts that have a version which no public repository gave.
func privateArtifacts(root string, private map[string]bool) map[string]bool {
	found := map[string]bool{}
	_ = fs.WalkDir(os.DirFS(root), ".", func(rel string, _ fs.DirEntry, _ error) error {
		if extension := filepath.Ext(rel); extension != ".pom" && extension != ".jar" {
			return nil
		}
		version := filepath.Dir(filepath.Join(root, rel))
		// Each line of this file reads "name-1.0.jar>repository=".
		isPublic := slices.ContainsFunc(parseINI(readText(version, "_remote.repositories"), ">"), func(s setting) bool {
			return !private[strings.TrimSuffix(s.value, "=")]
		})
		if !isPublic && strings.Count(rel, "/") >= 3 {
			found[filepath.Dir(version)] = true
		}
		return fs.SkipDir
	})
	return found
}

// gradleCaches shows the downloads alone. The rest of Gradle's caches hold what other projects built.
func (f jvmFinder) gradleCaches(home string, properties []setting) {
	names := []string{"wrapper", "jdks"}
	hasLogin := slices.ContainsFunc(properties, func(s setting) bool {
		return secret.IsSecretName(s.key) && !strings.HasPrefix(s.key, "signing")
	})
	if !hasLogin { // the cache does not say which repository a module came from
		names = append(names, "caches/modules-2")
	}
	for _, name := range names {
		f.homeCache(filepath.Join(home, name), ".gradle/"+name)
	}
}
