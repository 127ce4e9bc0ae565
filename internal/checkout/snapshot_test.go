package checkout

import "testing"

func TestASnapshotLeavesOutATrackedFileInAnIgnoredFolder(t *testing.T) {
	p := newProject(t, "", "echo two >a")
	p.sh(`mkdir conf; echo old >conf/key; git add conf; git commit -qm key; echo /conf >>.git/info/exclude
		echo private >conf/key; echo edited >a`)
	snapshot, err := p.Snapshot(p.sh("git rev-parse HEAD"), func(path string) string {
		if path == "conf/key" {
			return path
		}
		return ""
	})
	if err != nil {
		t.Fatal(err)
	}
	p.want("git show "+snapshot+":a "+snapshot+":conf/key", "edited\nold")
}
