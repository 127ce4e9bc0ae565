// The browser's token, and the list of paired devices.

// signIn chooses the token, and takes the link's out of the address bar.
async function signIn() {
  const fromLink = new URLSearchParams(location.search).get("token");
  if (fromLink) keptByTab.set("link", fromLink);
  token = kept.get("device");
  if (keptByTab.get("link") && (!token || await isRefused())) {
    token = keptByTab.get("link");
    // On plain loopback another user's program could take the port later, and so read what the browser keeps.
    // A computer's browser is therefore paired there only if the person asks.
    const pairsItself = location.protocol === "https:" || matchMedia("(pointer: coarse)").matches;
    if (fromLink && pairsItself) await pair();
  }
  if (fromLink && !keptByTab.unsaved.size) history.replaceState(null, "", location.pathname + location.hash);
}

const isRefused = () => api("devices", undefined, 10).then(() => false, (error) => error.status === 401);

async function pair() {
  const grant = await post("devices", { name: deviceName() });
  if (!grant) return;
  token = grant.token;
  kept.set("device", token);
  keptByTab.set("link", "");
}

function deviceName() {
  const first = (names) => names.find((name) => navigator.userAgent.includes(name));
  const system = first(["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"]) ?? "a device";
  const browser = first(["Firefox", "Edg", "Chrome", "Safari"]) ?? "A browser";
  return `${browser.replace("Edg", "Edge")} on ${system}`;
}

// lock takes everything off the page, once the server no longer accepts this browser's token.
function lock() {
  document.body.classList.add("locked");
  setOffline(false);
  rows.clear();
  fill($("sessions"));
  route();
}

const isLocked = () => document.body.classList.contains("locked");
const isThisDevice = (device) => token.startsWith(device.id + ".");

async function unpair(device) {
  if (!confirm(`Unpair ${isThisDevice(device) ? "this device" : safe(device.name)}?`)) return;
  const grant = await post(`devices/${device.id}/unpair`, {});
  if (grant.token) {
    token = grant.token;
    keptByTab.set("link", token);
  }
  if (grant && isThisDevice(device)) {
    kept.set("device", "");
    lock();
  } else {
    drawDevices();
  }
}

async function drawDevices() {
  let devices;
  try {
    devices = await api("devices");
  } catch (error) {
    fill($("devices"), el("div", "failure", "The devices cannot be listed: " + explain(error)));
    return;
  }
  const line = (name, remark, action) => el("div", "", el("p", "", el("b", "", name), el("small", "", remark)), action);
  const pairThis = button("", "Pair", () => pair().then(drawDevices));
  fill($("devices"),
    !devices.some(isThisDevice) && line("This browser", "Not paired, so it needs a new link after a restart", pairThis),
    devices.map((device) => line(device.name,
      `${isThisDevice(device) ? "This device" : "Used " + ago(device.used)} · ${device.id}`,
      button("danger", "Unpair", () => unpair(device)))));
}
