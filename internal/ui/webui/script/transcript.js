// The fold of one session's log into its transcript.

const verbs = new Map(Object.entries({
  read_file: "Read", list_directory: "List", glob: "Find", grep: "Search", write_file: "Write", edit_file: "Edit",
  run_command: "Run", fetch_url: "Fetch", web_search: "Search the web for", spawn_agent: "Subagent",
  update_plan: "Update the task list", set_title: "Title",
}));
const answerWords = new Map([["session", "Yes, for this session"], ["save", "Yes, and save a rule"]]);
const answerPlaces = new Map([["browser", "on the page"], ["terminal", "in a terminal"], ["editor", "in an editor"]]);

// pastQuestion shows a question as the log has it: its details, and then the prompt on a line of its own.
function pastQuestion(whole) {
  const details = whole.split("\n").filter(isForThePage);
  const prompt = details.pop();
  if (!details.length) return el("p", "asked", prompt);
  const subject = el("small", "", capitalised(details[0]).replace(/:$/, ""));
  return el("details", "asked", el("summary", "", prompt, subject), el("pre", "", details.join("\n")));
}

class Transcript {
  steps = new Map();
  // queued holds the messages that were accepted and not yet delivered, by their keys.
  queued = new Map();
  // marks are the person's messages, each with the task list before it.
  marks = [];
  // callArguments has those of the last reply's calls, and calls has a function that ends each running one.
  callArguments = new Map();
  calls = new Map();
  // prompts holds the last question about each action.
  prompts = new Map();
  // parsed is the Markdown of the reply that comes next.
  parsed = [];

  constructor(node) {
    this.node = fill(node);
  }

  take(id, line) {
    try {
      for (const [name, body] of Object.entries(JSON.parse(line))) this.fold(name, body);
    } catch {
      this.add("failure", `Event ${id} cannot be read. Check the log with: chock sessions verify`);
    }
  }

  add(classes, ...words) {
    return this.node.appendChild(el("p", classes, words));
  }

  fold(name, e) {
    switch (name) {
      case "model.setup": this.model = e.model; break;
      case "message.queued": this.queued.set(e.key, e.text); break;
      case "message.withdrawn": this.queued.delete(e.key); break;
      case "message.user": this.said(e); break;
      case "message.assistant": this.replied(e.parts ?? []); break;
      case "tool.call": this.called(e); break;
      case "tool.result": this.endCall(e.call_id, e); break;
      case "person.command": this.beginCall("", "You ran", e.command); break;
      case "person.result": this.endCall("", e); break;
      case "plan.update": for (const step of e.steps) this.steps.set(step.id, step); break;
      case "model.retry":
        this.add("note", e.wait_ms > 0 && `Waiting ${Math.round(e.wait_ms / 1000)} s: `, e.cause);
        break;
      case "subagent.end": this.add("note", `A subagent ended: ${e.outcome}`); break;
      case "approval.ask": this.prompts.set(e.action, e.question); break;
      case "approval.answer": this.answered(e); break;
      case "proof.result": this.proved(e); break;
      case "workspace.apply": this.applied(e); break;
      case "workspace.sync": this.add("note", "The agent was given your new commits and edits."); break;
      case "remote.push": this.add("success", `Pushed ${e.branch} to ${e.remote}`); break;
      case "remote.request": this.add("success", "The pull request is at ", link(e.url, e.url)); break;
      case "session.undo": this.undone(); break;
      case "context.clear":
        this.steps = new Map();
        this.add("note", "The conversation was cleared.");
        break;
      case "context.compact": this.add("note", "The context was compacted."); break;
      case "session.end": this.ended(e); break;
    }
  }

  said(e) {
    this.queued.delete(e.queued);
    const typed = e.text.replace(/^(\/.*)\nThe person ran the command [^]*/, "$1");
    this.marks.push([this.add("said", typed), new Map(this.steps)]);
  }

  replied(parts) {
    for (const part of parts) if (part.note) this.add("note", part.note);
    if (this.parsed.length) this.node.append(markdown(this.parsed, true));
    this.parsed = [];
    this.callArguments = new Map(parts.filter((part) => part.call).map(({ call }) => [call.id, call.args]));
  }

  called(e) {
    let args = {};
    try {
      args = JSON.parse(this.callArguments.get(e.call_id)) ?? {};
    } catch {
      // Its result says that they cannot be read.
    }
    if (e.name === "ask_user") return this.asked(e.call_id, args.question ?? e.summary);
    const isHandedToShell = args.argv?.length === 3 && args.argv[1] === "-c" && /^(ba)?sh$/.test(args.argv[0]);
    const script = typeof args.command === "string" ? args.command : isHandedToShell && args.argv[2];
    const writes = e.name === "edit_file" || e.name === "write_file";
    this.beginCall(e.call_id, verbs.get(e.name) ?? e.name, script || e.summary, writes && args);
  }

  // A call's body is made when it is first opened, since a long session has thousands that nobody opens.
  beginCall(id, verb, subject, edit) {
    const summary = el("summary", "", el("b", "", verb), el("span", "", oneLine(subject)));
    const call = this.node.appendChild(el("details", "call", summary));
    let result;
    const drawBody = () => {
      if (!call.open) return;
      while (summary.nextSibling) summary.nextSibling.remove();
      if (edit) call.append(editView(edit));
      if (result && (result.is_error || !edit)) call.append(el("pre", "", result.text));
    };
    call.ontoggle = drawBody;
    this.calls.set(id, (e) => {
      result = e;
      call.classList.add(e.is_error ? "failed" : "ended");
      drawBody();
    });
  }

  endCall(id, result) {
    this.calls.get(id)?.(result);
    this.calls.delete(id);
  }

  // The log has the answer to the agent's question only as what the agent was told.
  asked(id, question) {
    this.add("asked", question);
    this.calls.set(id, ({ text }) => {
      const [, who, answer] = text.match(/^The person \((.*)\) answered.*\n([^]*)/) ?? [];
      if (answer) this.add("said answer", answer, el("small", "", who));
      else this.add("note", text);
    });
  }

  answered(e) {
    const prompt = this.prompts.get(e.action);
    this.prompts.delete(e.action);
    const place = answerPlaces.get(e.by);
    if (place) {
      this.node.append(pastQuestion(prompt ?? e.action));
      const answer = answerWords.get(e.answer) ?? capitalised(e.answer);
      this.add("said answer", answer, el("small", "", [e.who, place].filter(Boolean).join(", ")));
    } else if (e.by === "nobody") {
      this.add("note", `${e.action} was refused, since nobody was there to answer.`);
    } else if (e.by !== "session" && (e.by !== "rule" || !e.allowed)) {
      this.add("note", `${e.action}: ${e.answer}, by ${e.by} ${e.who ?? ""}`);
    }
  }

  proved(e) {
    const gravest = e.findings?.[0];
    if (e.passed) {
      this.add("success", "The proof passed", e.judgement && ", with changes to the tests that a judge accepted");
    } else {
      const subjects = gravest?.subjects?.slice(0, 5).join(", ");
      this.add("failure", ["The proof failed.", gravest?.text, subjects].filter(Boolean).join(" "));
    }
  }

  applied(e) {
    const now = e.to?.slice(0, 10);
    if (e.snapshot) this.add("success", "Applied to your files, uncommitted");
    else if (e.replaced) this.add("success", `Rewrote ${e.branch}, now at ${now}; its old commits: ${e.replaced}`);
    else if (e.integrated) this.add("success", `Applied to ${e.branch}, now at ${now}`);
    else this.add("warning", `Not applied: the work is at ${e.ref}, and no branch moved: ${e.reason}`);
  }

  undone() {
    const [message, steps] = this.marks.pop();
    while (message.isConnected) this.node.lastChild.remove();
    this.steps = steps;
    this.add("note", "A message was undone.");
  }

  ended(e) {
    if (e.reason === "signal") this.add("note", "The session was stopped. A message lets it go on.");
    else if (e.reason === "handed_over") this.add("note", capitalised(e.detail ?? ""));
    else if (e.detail) this.add(heldStates.includes(e.reason) ? "warning" : "failure", capitalised(e.detail));
  }
}
