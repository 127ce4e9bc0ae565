// A session's events, through any number of lost connections.

// The server sends a heartbeat every 4 seconds, so a connection that is silent for this long is dead.
const silenceLimit = 12_000;

class Stream {
  last = -1;
  closed = false;

  // The reader's receive method gets each batch of frames.
  constructor(path, reader) {
    this.path = path;
    this.reader = reader;
    this.follow();
  }

  async follow() {
    while (!this.closed) {
      const connection = new AbortController();
      this.connection = connection;
      let failure;
      try {
        await this.read(connection);
      } catch (error) {
        failure = error;
      }
      clearTimeout(this.watchdog);
      if (this.closed || connection.signal.reason === "renewed") continue;
      if (failure?.status === 401) return lock();
      if (failure instanceof Refusal) trouble(capitalised(failure.message));
      setOffline(!(failure instanceof Refusal));
      if (failure?.status === 404) return;
      await pause(1000);
    }
  }

  async read(connection) {
    const heard = () => {
      clearTimeout(this.watchdog);
      this.watchdog = setTimeout(() => connection.abort("silent"), silenceLimit);
    };
    heard();
    const options = { headers: { "Last-Event-ID": this.last }, signal: connection.signal };
    const { body } = await request(this.path + "/events?page", options);
    const chunks = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ;) {
      const { value, done } = await chunks.read();
      if (done || this.closed) return;
      heard();
      setOffline(false);
      const frames = (rest + value).split("\n\n");
      rest = frames.pop();
      const news = frames.filter((frame) => !frame.startsWith("event: beat"));
      if (news.length) this.reader.receive(news.map((frame) => this.parse(frame)));
    }
  }

  parse(frame) {
    const [head, data] = frame.split("\ndata: ");
    const [field, value] = head.split(": ");
    if (field === "event") return { kind: value, data };
    this.last = Number(value);
    return { kind: "line", data, id: this.last };
  }

  // renew connects again at once. A phone that slept may hold a connection that is dead and does not say so.
  renew() {
    this.connection.abort("renewed");
  }

  close() {
    this.closed = true;
    this.connection.abort();
  }
}
