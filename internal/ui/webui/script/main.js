// The page's start, and which of its views the address names.

function route() {
  const [name, part] = location.hash.slice(1).split("/");
  let view = "session";
  if (["", "new", "settings"].includes(name)) view = name || "welcome";
  if (isLocked()) view = "locked";
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  document.body.classList.toggle("open", view !== "welcome");
  trouble("");
  if (view !== "session" || current?.id !== name) {
    current?.close();
    current = view === "session" ? new Session(name) : undefined;
    if (current) refreshRow(name);
  }
  if (current && (part === "diff") === $("patch").hidden) current.showDiff(part === "diff");
  if (view === "new") drawNew();
  if (view === "settings") {
    drawNotifying();
    drawDevices();
  }
  drawStanding();
  refreshList();
}

function wake() {
  if (!document.hidden) current?.stream.renew();
  refreshList();
}

async function start() {
  setUpSession();
  setUpComposer();
  $("trouble").onclick = () => trouble("");
  await signIn();
  document.onvisibilitychange = wake;
  window.ononline = wake;
  window.onhashchange = route;
  setInterval(refreshList, 3000);
  route();
}
