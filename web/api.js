// The server's own API, at addresses relative to the page so that a proxy may put it under any path.

import { tabMemory } from "./memory.js";

export class Refusal extends Error {
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

export function setKey(key) {
  tabMemory.set("key", key);
}

function failWith(message) {
  return () => Promise.reject(new Error(message));
}

async function call(path, options = {}) {
  const key = tabMemory.get("key");
  if (/[^ -~]/.test(key ?? "")) throw new Refusal({ code: "invalid_api_key" }); // No header can hold it.
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { headers, ...options }).catch(failWith("the server does not answer; check that it is running"));
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(body.error ?? { message: `the server answered with status ${response.status}` });
}

export async function listModels() {
  return (await (await call("v1/models")).json()).data;
}

/** Yields each chunk of the answer, and `{progress}` while the prompt is read. */
export async function* streamAnswer(request, signal) {
  const body = JSON.stringify({ ...request, stream: true, stream_options: { include_usage: true } });
  const response = await call("v1/chat/completions", { method: "POST", body, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unread = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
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
