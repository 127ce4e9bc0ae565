// What the browser keeps: its token, its settings, and text that the person has typed and not sent.

// Store still works, until a reload, in a browser whose storage is blocked or full.
class Store {
  unsaved = new Map();

  constructor(storageName) {
    this.storageName = storageName;
  }

  get(key) {
    try {
      return this.unsaved.get(key) ?? window[this.storageName].getItem(key) ?? "";
    } catch {
      return "";
    }
  }

  set(key, value) {
    try {
      if (value) window[this.storageName].setItem(key, value);
      else window[this.storageName].removeItem(key);
      this.unsaved.delete(key);
    } catch {
      this.unsaved.set(key, value);
    }
  }
}

const kept = new Store("localStorage");
const keptByTab = new Store("sessionStorage");

// bindDraft makes a form's text box hold the draft with that key, and gives the text to send when it is submitted.
// The key names what the text is for, so it can reach nothing else. The draft stays until send returns true.
function bindDraft(form, key, send) {
  const box = form.querySelector("textarea");
  key = "draft " + key;
  box.dataset.draft = key;
  box.value = kept.get(key);
  box.oninput = () => kept.set(key, box.value);
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !matchMedia("(pointer: fine)").matches) return;
    event.preventDefault();
    form.requestSubmit();
  };
  let sending = false;
  form.classList.remove("sending");
  form.onsubmit = async (event) => {
    event.preventDefault();
    const typed = box.value;
    if (!typed.trim() || sending) return;
    sending = true;
    form.classList.add("sending");
    const sent = await send(typed.trim());
    sending = false;
    form.classList.remove("sending");
    if (!sent) return;
    // The person may have typed on meanwhile, or gone to another session, whose draft the box then holds.
    const now = kept.get(key);
    kept.set(key, now.startsWith(typed) ? now.slice(typed.length).trimStart() : now);
    if (box.dataset.draft === key) box.value = kept.get(key);
  };
}
