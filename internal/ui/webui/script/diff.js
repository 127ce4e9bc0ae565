// A diff: the list of its files, and then each file's lines as they come into sight.

const lockFiles = /(\.lock|\.lockb|[.-]lock\.(json|yaml)|(^|\/)go\.sum|\.min\.(js|css))$/;

// loadDiff returns the node of a session's diff, or of its question's. It never fails, but says what went wrong.
async function loadDiff(session, question) {
  let patch;
  try {
    patch = await api(`${session.path}/changes${question ? "?question=" + question.id : ""}`, undefined, 120);
  } catch (error) {
    return el("p", "failure", "The diff cannot be shown: " + explain(error));
  }
  if (!patch.files.length && !patch.notes.length) return el("p", "note empty", "Nothing has changed.");
  const files = patch.files.map((file, i) => new FileView(session, file, `changes/${patch.id}/${i}`));
  const notes = patch.notes.length > 0 && el("pre", "", patch.notes.join("\n"));
  return el("div", "diff",
    files.length > 1 && fileList(files),
    el("div", "files", notes, files.map((file) => file.node)));
}

function fileList(views) {
  const sum = (key) => views.reduce((total, view) => total + view.file[key], 0);
  const totals = { added: sum("added"), removed: sum("removed"), cut: views.some((view) => view.file.cut) };
  const list = el("details", "file-list",
    el("summary", "", el("b", "", count(views.length, "file")), lineCounts(totals)),
    views.map((view) => button("", fileLabel(view.file), () => view.reveal())));
  list.open = views.length <= 6 || matchMedia("(min-width: 1100px)").matches;
  return list;
}

function lineCounts({ added, removed, cut }) {
  return el("span", "counts",
    added > 0 && el("span", "plus", "+" + added.toLocaleString("en")),
    removed > 0 && el("span", "minus", "−" + removed.toLocaleString("en")),
    cut && el("span", "", "in part"));
}

function fileLabel(file) {
  const path = oneLine(file.path);
  const name = lastPart(path);
  const status = Object.assign(el("span", "status " + file.status), { title: file.status });
  return [status, el("bdi", "path", el("span", "folder", path.slice(0, -name.length)), name), lineCounts(file)];
}

class FileView {
  loaded = 0;

  constructor(session, file, path) {
    this.session = session;
    this.file = file;
    this.path = path;
    this.lines = el("div", "lines", file.from && el("div", "remark", el("code", "", "was " + oneLine(file.from))));
    this.node = el("details", "file", el("summary", "", fileLabel(file)), this.lines);
    this.node.open = true;
    if (!file.size) {
      if (!file.from) fill(this.lines, el("div", "remark", el("code", "", "The file is empty.")));
    } else if (lockFiles.test(file.path) || file.size > 1000 || file.bytes > 100_000) {
      this.offer(lockFiles.test(file.path) ? "Show this generated file" : "Show this large diff");
    } else {
      // The room is held, so that the files below stay where they are.
      this.lines.style.minHeight = Math.min(file.size, 500) * 1.2 + "rem";
      whenNear(this.lines, () => this.load());
    }
  }

  reveal() {
    this.node.open = true;
    this.node.scrollIntoView();
  }

  offer(label) {
    this.lines.append(button("more", label, (event) => {
      event.currentTarget.remove();
      this.load();
    }));
  }

  async load() {
    try {
      const rows = await api(`${this.path}/${this.loaded}`);
      this.loaded += rows.length;
      for (const row of rows) this.add(row);
      if (this.loaded < this.file.size) this.offer(`Show more (${count(this.file.size - this.loaded, "line")} left)`);
    } catch (error) {
      this.offer(`Not loaded: ${explain(error)}. Try again`);
    }
    this.lines.style.minHeight = "";
  }

  add(row) {
    if (!row.old && !row.new) {
      this.lines.append(el("div", signClasses.get(row.sign), el("code", "", painted(row.spans))));
      return;
    }
    const gutter = button("gutter");
    gutter.dataset.old = row.old ?? "";
    gutter.dataset.new = row.new ?? "";
    gutter.ariaLabel = "Comment on line " + (row.new ?? row.old);
    const code = el("code", "", el("span", "sign", row.sign), painted(row.spans));
    const line = this.lines.appendChild(el("div", signClasses.get(row.sign), gutter, code));
    offerComment(this.session, this.file.path, row, line);
  }
}
