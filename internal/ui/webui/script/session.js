// The session that is open: its header, its task list, and what it is doing now.

let current;

// These events change what the list and the header say.
const listedEvents = /"(model\.usage|session\.(title|end|config)|message\.user|subagent\.end)":/;

class Session {
  state = {};
  // notices holds what the session said after a command. They are kept here, since its process may end just after.
  notices = [];

  constructor(id) {
    this.id = id;
    this.path = "sessions/" + encodeURIComponent(id);
    this.transcript = new Transcript($("transcript"));
    this.stream = new Stream(this.path, this);
    drawQuestion(this);
    bindComposer(this);
    this.showTasks(false);
    this.showDiff(false);
    this.draw();
  }

  close() {
    this.stream.close();
    for (const part of ["transcript", "now", "about", "patch", "question"]) fill($(part));
    whenNear.observer?.disconnect();
  }

  receive(frames) {
    const view = $("scroll");
    const isAtEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 80;
    for (const { kind, data, id } of frames) {
      if (kind === "state") this.takeState(JSON.parse(data));
      if (kind === "markdown") this.transcript.parsed = JSON.parse(data) ?? [];
      if (kind !== "line") continue;
      this.transcript.take(id, data);
      if (listedEvents.test(data)) refreshRow(this.id);
    }
    this.draw();
    if (isAtEnd && !this.question && $("patch").hidden) view.scrollTop = view.scrollHeight;
  }

  takeState(state) {
    const standing = ({ running, idle, question, below }) => [running, idle, question?.id, below].join();
    if (standing(state) !== standing(this.state)) refreshRow(this.id);
    if (state.notices && state.notice_count !== this.state.notice_count) this.notices = state.notices;
    this.state = state;
  }

  draw() {
    const { running, question } = this.state;
    $("stop").hidden = !running;
    this.drawTasks();
    this.drawNow();
    if (question?.id === this.question?.id) return;
    this.question = question;
    // What the diff covers depends on the question, so one that was made before it came or went is put away.
    if (!$("patch").hidden) {
      history.replaceState(null, "", "#" + this.id);
      this.showDiff(false);
    }
    this.showTasks(false);
    drawQuestion(this, question);
  }

  drawHeader() {
    const row = rows.get(this.id);
    fill($("title"), row && titleOf(row));
    const { model } = this.transcript;
    fill($("standing"), row && [standingOf(row), model && el("span", "model", model)]);
    $("send").hidden = Boolean(row?.ticket_branch || row?.parent);
    $("message").placeholder = row?.state === "running" && !row.waits ? "Message for its next turn" : "Message";
  }

  drawTasks() {
    const steps = [...this.transcript.steps.values()];
    const done = steps.filter((step) => step.status === "done").length;
    $("plan").hidden = !steps.length;
    $("tasks").hidden = !steps.length;
    fill($("tasks").lastElementChild, `${done}/${steps.length}`);
    fill($("plan").firstChild, `Task list, ${done} of ${steps.length} done`);
    fill($("plan").lastChild, steps.map((step) => el("li", step.status, step.text)));
  }

  drawNow() {
    const s = this.state;
    const waiting = (words, why) => el("p", "said waiting", words, el("small", "", why));
    const undelivered = s.running === false ? [...this.transcript.queued.values()] : [];
    const noticeClasses = { warning: "warning", failure: "failure" };
    fill($("now"),
      s.markdown && markdown(s.markdown, false),
      s.output && el("pre", "", s.output.split("\n").slice(-12).join("\n")),
      s.doing && !s.question && !s.markdown && el("p", "note doing", s.doing),
      this.notices.map((notice) => el("p", noticeClasses[notice.level] ?? "note", notice.text)),
      (s.queued ?? []).map((words) => waiting(words, "Queued")),
      undelivered.map((words) => waiting(words, "Kept for the next run")));
  }

  remark(text) {
    this.notices = [{ text }];
    this.drawNow();
    this.go("");
    this.showEnd();
  }

  async send(text) {
    const before = this.notices;
    if (!await post(this.path + "/message", { text })) return false;
    if (this.notices === before) this.notices = [];
    if (current === this && $("patch").hidden) this.showEnd();
    return true;
  }

  // go moves between the transcript and the diff by the address, so that the browser's own Back works.
  go(view) {
    location.hash = this.id + view;
  }

  showEnd() {
    if (this.question) $("about").scrollIntoView();
    else $("scroll").scrollTop = $("scroll").scrollHeight;
  }

  showTasks(shown) {
    $("tasks").ariaPressed = shown;
    $("session").classList.toggle("with-tasks", shown);
  }

  async showDiff(shown) {
    $("changes").ariaPressed = shown;
    $("back").href = shown ? "#" + this.id : "#";
    $("session").classList.toggle("with-diff", shown);
    fill($("patch")).hidden = !shown;
    if (!shown) return this.showEnd();
    this.showTasks(false);
    $("scroll").scrollTop = 0;
    // An answer that comes after its placeholder has gone replaces nothing.
    const placeholder = $("patch").appendChild(el("p", "note doing", "Making the diff"));
    placeholder.replaceWith(await loadDiff(this));
  }
}

function setUpSession() {
  $("changes").onclick = () => current.go($("patch").hidden ? "/diff" : "");
  $("tasks").onclick = () => current.showTasks($("tasks").ariaPressed !== "true");
  $("scroll").addEventListener("pointerdown", () => current.showTasks(false));
  $("stop").onclick = () => confirm("Stop this session? Its workspace is kept.") && post(current.path + "/stop", {});
}
