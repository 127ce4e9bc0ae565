package lesson

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

var (
	shop  = Repository{Root: "abc", Remote: "forge.example/acme/shop", Name: "shop"}
	other = Repository{Root: "def", Name: "shop"}
)

func taught(id string, r Repository, scope Scope, firstError string) Lesson {
	return Lesson{ID: id, State: Resolved, Repository: r, Scope: scope, Created: time.UnixMilli(1), Fingerprint: "of " + id, FirstError: firstError, Note: "'; -- " + id}
}

func stored(t *testing.T, lessons ...Lesson) *Store {
	s := &Store{Path: filepath.Join(t.TempDir(), "odd ?#% name", "chalk.db")}
	if err := s.Save(lessons...); err != nil {
		t.Fatal(err)
	}
	return s
}

func recalled(t *testing.T, s *Store, q Query) (ids string) {
	lessons, err := s.Recall(q)
	if err != nil {
		t.Fatal(err)
	}
	for _, l := range lessons {
		ids += l.ID + " "
	}
	return strings.TrimSpace(ids)
}

func TestRecallOrderAndScope(t *testing.T) {
	const refused = "dial tcp: connection to postgres refused"
	open := taught("open", shop, "", refused)
	open.State = Open
	s := stored(t, open, taught("same", shop, Note, "something else entirely"), taught("similar", other, General, refused+" twice"),
		taught("worded", shop, Repo, "KeyError: STRIPE_KEY"), taught("private", other, Repo, refused), taught("unrelated", shop, General, "yaml: bad indentation"))
	q := Query{Fingerprint: "of same", FirstError: refused, Spec: "Charge the card, with STRIPE_KEY."}
	for want, r := range map[string][]Repository{
		"same similar worded": {shop, {Root: shop.Root}, {Remote: shop.Remote}}, "private similar": {other}, "similar": {{Root: "new"}},
	} {
		for _, q.Repository = range r {
			if got := recalled(t, s, q); got != want {
				t.Errorf("in %+v: got %q, want %q", q.Repository, got, want)
			}
		}
	}
	if found, err := s.Forget("similar"); !found || err != nil || recalled(t, s, Query{Repository: Repository{Root: "new"}, FirstError: refused}) != "" {
		t.Error("a forgotten lesson was recalled", err)
	}
}

func TestAnOldLessonIsFoundAmongManyNewOnes(t *testing.T) {
	all := []Lesson{taught("old", shop, General, "import of module zoneinfo timed out")}
	for i := range 300 {
		all = append(all, taught(fmt.Sprint(i), shop, General, fmt.Sprintf("import of module thing%d timed out", i)))
		all[i+1].Created = time.UnixMilli(int64(2 + i))
	}
	if got := strings.Fields(recalled(t, stored(t, all...), Query{Repository: other, FirstError: all[0].FirstError})); len(got) != MostRecalled || got[0] != "old" {
		t.Fatal(got)
	}
}

func TestMigrationsKeepEveryLessonAndAreAllOrNothing(t *testing.T) {
	one := taught("one", shop, General, "an error")
	s := stored(t, one)
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: s.Path}).EscapedPath())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	first, _ := migrations.ReadFile("migrations/001.sql")
	later := fstest.MapFS{"migrations/001.sql": {Data: first}, "migrations/002.sql": {Data: []byte("DELETE FROM lessons; nonsense;")}}
	if err := migrate(db, later); err == nil {
		t.Fatal("a broken step passed")
	}
	if all, err := s.List(); err != nil || len(all) != 1 || all[0] != one {
		t.Fatal(all, err)
	}
	later["migrations/002.sql"].Data = []byte("ALTER TABLE lessons ADD COLUMN more TEXT")
	if err := errors.Join(migrate(db, later), migrate(db, later)); err != nil {
		t.Fatal(err)
	}
	if all, err := scan(db.Query("SELECT " + columns + " FROM lessons")); err != nil || len(all) != 1 || all[0] != one {
		t.Fatal(all, err)
	}
	if err := s.Save(one); err == nil || !strings.Contains(err.Error(), "upgrade Chalk") {
		t.Fatalf("a newer database was written: %v", err)
	}
}

func TestManyProcessesShareANewStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chalk.db")
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if err := (&Store{Path: path}).Save(taught(fmt.Sprint(i), shop, Repo, "an error")); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if lessons, err := (&Store{Path: path}).List(); len(lessons) != 8 {
		t.Fatal(lessons, err)
	}
}
