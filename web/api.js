// The server's own API, at addresses relative to the page so that a proxy may put it under any path.

export class Refusal extends Error {
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

export function setKey(key) {
  sessionStorage.setItem("key", key);
}

async function call(path, options = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { headers, ...options });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? { message: `the server answered with status ${response.status}` });
}

export async function modelName() {
  return (await (await call("v1/models")).json()).data[0].id;
}

/** Yields each chunk of the answer, and `{progress}` while the prompt is read. */
export async function* streamAnswer(messages, signal) {
  const body = JSON.stringify({ messages, stream: true, stream_options: { include_usage: true } });
  const response = await call("v1/chat/completions", { method: "POST", body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("the connection ended before the answer did");
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      if (event === "data: [DONE]") return;
      const data = event.startsWith(":") ? { progress: Number(event.split(" ")[2]) } : JSON.parse(event.slice(6));
      if (data.error) throw new Refusal(data.error);
      yield data;
    }
  }
}
