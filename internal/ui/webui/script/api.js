// Requests to the server, and whether it can be reached.

let token = "";
let offline = false;

// Refusal is an error that the server gave. Any other means that it was not reached.
class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

async function request(path, { body, headers, signal }) {
  const response = await fetch("api/" + path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { Authorization: "Bearer " + token, ...headers },
    signal,
  });
  // These come from a tunnel or a proxy that cannot reach the server.
  if (response.status >= 502) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal(response.status, (await response.text()).trim());
  return response;
}

// api returns the JSON of the answer, or true if there is none. A request with a body is a POST.
async function api(path, body, seconds = 30) {
  const response = await request(path, { body, signal: AbortSignal.timeout(seconds * 1000) });
  return response.headers.get("Content-Type") === "application/json" ? response.json() : true;
}

const explain = (error) => error instanceof Refusal ? error.message : "the server did not answer";

// post tells the person of a failure, and then returns false.
async function post(path, body) {
  trouble("");
  if (offline) {
    trouble("Nothing was sent, because the connection is lost.");
    return false;
  }
  try {
    return await api(path, body, 60);
  } catch (error) {
    const unsure = "The server did not answer. See whether that arrived before you send it again.";
    trouble(error instanceof Refusal ? capitalised(error.message) : unsure);
    return false;
  }
}

// setOffline stops the page from passing off what it last heard as the present.
function setOffline(isOffline) {
  if (offline === isOffline) return;
  offline = isOffline;
  $("offline").hidden = !offline;
  document.body.classList.toggle("offline", offline);
  drawStanding();
}
