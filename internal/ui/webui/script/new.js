// The form that starts a session.

function failToStart(words) {
  fill($("start-failure"), words).hidden = !words;
}

async function drawNew() {
  failToStart("");
  bindDraft($("start"), "new", startSession);
  // A task has many lines, so Enter alone does not start it.
  $("task").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("start").requestSubmit();
  };
  $("project").onchange = () => kept.set("project", $("project").value);
  try {
    const projects = await api("projects");
    const option = (path) => Object.assign(el("option", "", oneLine(`${lastPart(path)} (${path})`)), { value: path });
    fill($("project"), projects.map(option));
    if (projects.includes(kept.get("project"))) $("project").value = kept.get("project");
    $("begin").disabled = !projects.length;
    if (!projects.length) failToStart("No project is known yet. Run chock in one, and it appears here.");
  } catch (error) {
    failToStart("The projects cannot be listed: " + explain(error));
  }
}

async function startSession(text) {
  failToStart("");
  try {
    const { id } = await api("sessions", { project: $("project").value, text }, 300);
    if (location.hash === "#new") location.replace("#" + id);
    return true;
  } catch (error) {
    const unsure = "The server did not answer. See whether the list has the session before you start it again.";
    failToStart(error instanceof Refusal ? "The session did not start: " + error.message : unsure);
    return false;
  }
}
