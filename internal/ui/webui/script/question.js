// The open question: its answers above the message box, and what it is about at the end of the transcript.

// statRange finds git's summary of each file and of them all, which the diff's own list repeats.
function statRange(lines) {
  const last = lines.findLastIndex((line) => /^ ?\d+ files? changed/.test(line));
  if (last < 0) return [0, 0];
  const earliest = Math.max(last - parseInt(lines[last]), 1);
  let first = last;
  while (first > earliest && / \| +(\d+ ?[+-]*|Bin.*)$/.test(lines[first - 1])) first--;
  return [first, last + 1];
}

// The page shows the diff itself, so it leaves out the advice on how to see it in a terminal.
const isForThePage = (line) => !line.startsWith("To look first");

function drawQuestion(session, question) {
  $("question").hidden = !question;
  fill($("question"));
  fill($("about"));
  if (!question) return;
  const answer = (text) => post(session.path + "/answer", { question: question.id, answer: text });
  fill($("question"), question.choices ? choicesFor(question, answer) : answerForm(question, answer));
  drawDetails(session, question);
}

function choicesFor(question, answer) {
  const buttons = question.choices.map((choice, i) => {
    const node = button(i === 1 && "main", capitalised(choice.meaning), () => answer(choice.name));
    node.name = choice.name;
    // A tap that was meant for what stood here before does not answer.
    node.disabled = true;
    setTimeout(() => { node.disabled = false; }, 500);
    return node;
  });
  const others = Object.assign(el("div", "others", buttons.slice(2)), { hidden: true });
  const more = button("more-answers", "•••", () => { others.hidden = !others.hidden; });
  more.ariaLabel = "More answers";
  return [el("h3", "", question.prompt), el("div", "choices", buttons.length > 2 && more, buttons.slice(0, 2)), others];
}

// An answer in words has a box and a draft of its own, so that no message can turn into one.
function answerForm(question, answer) {
  const box = Object.assign(el("textarea"), { id: "answer", rows: 1, placeholder: "Your answer", ariaLabel: "Answer" });
  const form = el("form", "", box, el("button", "main", "Answer"));
  bindDraft(form, "answer " + question.id, answer);
  return form;
}

async function drawDetails(session, question) {
  const lines = (question.detail ?? []).filter(isForThePage);
  const nodes = lines.map((line, i) => {
    if (line.startsWith("! ")) return el("p", "warning", capitalised(oneLine(line.slice(2))));
    return el("p", "", oneLine(i === 0 && question.has_diff ? capitalised(line) : line));
  });
  // The transcript has the agent's own question already, unless a subagent asked it.
  const isInTranscript = $("transcript").lastChild?.textContent.trim() === safe(question.prompt);
  if (!question.choices && !isInTranscript) $("about").append(el("p", "asked", question.prompt));
  if (nodes.length) $("about").append(el("div", "details", nodes));
  const reveal = () => $("about").scrollIntoView();
  reveal();
  if (!question.has_diff) return;
  const diff = await loadDiff(session, question);
  if (session !== current || session.question !== question) return;
  if (diff.matches(".diff")) nodes.slice(...statRange(lines)).forEach((node) => node.remove());
  $("about").append(diff);
  reveal();
}
