// Notifications, when a session needs the person or has ended.

const isNotifying = () => window.Notification?.permission === "granted" && Boolean(kept.get("notify"));

function notifyOfChange(before, row) {
  const standing = (r) => r && [r.state_text, r.asks, r.turns].join();
  const isWorking = row.state === "running" && !row.waits;
  const isNews = !isWorking && standing(row) !== standing(before) && (before || row.asks);
  const isWatched = row.id === current?.id && !document.hidden && document.hasFocus();
  if (!isNews || isWatched || !isNotifying()) return;
  const title = safe(oneLine(`${lastPart(row.project)}: ${row.state_text}`));
  const body = safe([row.asks, titleOf(row)].filter(Boolean).join("\n")).slice(0, 300);
  showNotification(title, { body, tag: row.id, renotify: true });
}

async function showNotification(title, options) {
  try {
    const notification = new Notification(title, options);
    notification.onclick = () => {
      window.focus();
      location.hash = options.tag;
      notification.close();
    };
  } catch {
    // Browsers on phones refuse the constructor.
    try {
      await (await notificationWorker()).showNotification(title, options);
    } catch {
      kept.set("notify", "");
      drawNotifying();
      trouble("This browser shows notifications only for a page whose certificate it trusts.");
    }
  }
}

async function notificationWorker() {
  const onlyTheWorker = { createScriptURL: () => "worker.js" };
  notificationWorker.policy ??= window.trustedTypes?.createPolicy("worker", onlyTheWorker) ?? onlyTheWorker;
  navigator.serviceWorker.onmessage = (event) => { location.hash = event.data; };
  await navigator.serviceWorker.register(notificationWorker.policy.createScriptURL(""));
  return navigator.serviceWorker.ready;
}

function drawNotifying() {
  const elsewhere = "The .notify setting can reach a phone whose page is closed.";
  let words = ["Off", "Be told when a session needs you or ends, while this page is open."];
  if (isNotifying()) words = ["On, while this page is open", elsewhere];
  if (window.Notification?.permission === "denied") words = ["Blocked in this browser's settings", elsewhere];
  if (!window.Notification) words = ["This browser has none", elsewhere];
  fill($("notifying"), el("b", "", words[0]), el("small", "", words[1]));
  fill($("notify"), isNotifying() ? "Turn off" : "Turn on");
  $("notify").hidden = !window.Notification || Notification.permission === "denied";
  $("notify").onclick = toggleNotifying;
}

async function toggleNotifying() {
  const isWanted = !isNotifying() && await Notification.requestPermission() === "granted";
  kept.set("notify", isWanted ? "yes" : "");
  drawNotifying();
  // If this browser cannot show one, the person learns that now and not after walking away.
  if (isWanted) showNotification("Chock", { body: "Notifications are on.", tag: "settings" });
}
