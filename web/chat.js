import { modelName, setKey, streamAnswer } from "./api.js";
import { element } from "./dom.js";
import { Reply } from "./reply.js";

const byId = (id) => document.getElementById(id);
const question = byId("question");

let turns = []; // Each is a role, a text and files.
let attached = [];
let reading = Promise.resolve(); // Of the attached files, in their order.
let running = null;

function showProblem(error) {
  byId("problem").textContent = error?.message ?? "";
  if (error?.code !== "invalid_api_key") return;
  byId("key-form").hidden = false;
  byId("key").focus();
}

function preview(file) {
  const name = element("span", { className: "file" }, file.name);
  if (!file.url.startsWith("data:image/")) return name;
  const image = element("img", { src: file.url, alt: file.name, onerror: () => image.replaceWith(name) });
  return image;
}

function setAttached(files) {
  attached = files;
  byId("attachments").replaceChildren(...files.map((file) => {
    const onclick = () => {
      setAttached(attached.filter((other) => other !== file));
      question.focus();
    };
    return element("li", {}, preview(file), element("button", { ariaLabel: `Remove ${file.name}`, onclick }, "×"));
  }));
}

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`cannot read ${file.name}`));
    reader.readAsDataURL(file);
  });
}

function attach(files) {
  for (const file of files) {
    reading = reading.then(() => dataUrl(file)).then((url) => setAttached([...attached, { name: file.name, url }]), showProblem);
  }
  question.focus();
}

// The server tells a file's kind by its content.
function messageOf({ role, text, files }) {
  return { role, content: [...files.map(({ url }) => ({ type: "image_url", image_url: { url } })), { type: "text", text }] };
}

/** The server names a file by its place in the request. */
function withFileNames(text, conversation) {
  return text.replace(/messages\[(\d+)\]\.content\[(\d+)\]\.image_url/g,
                      (place, turn, part) => conversation[turn]?.files[part]?.name ?? place);
}

function keepingEndInView(change) {
  const scroller = byId("scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  change();
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

function setRunning(controller) {
  running = controller;
  byId("send").hidden = Boolean(controller);
  byId("stop").hidden = !controller;
  question.focus();
}

async function send() {
  await reading;
  if (running || (!question.value.trim() && !attached.length)) return;
  const turn = { role: "user", text: question.value, files: attached };
  const conversation = [...turns, turn];
  const asked = element("div", { className: "question" }, ...turn.files.map(preview), turn.text);
  const reply = new Reply();
  byId("turns").append(asked, reply.node);
  reply.node.scrollIntoView();
  question.value = "";
  setAttached([]);
  showProblem(null);
  setRunning(new AbortController());

  let isAnswered = true;
  let frame = null;
  try {
    for await (const chunk of streamAnswer(conversation.map(messageOf), running.signal)) {
      chunk.notices &&= chunk.notices.map((notice) => withFileNames(notice, conversation));
      reply.take(chunk);
      // Laying the page out for each token would fall behind a fast model.
      frame ??= requestAnimationFrame(() => {
        frame = null;
        keepingEndInView(() => reply.draw());
      });
    }
    keepingEndInView(() => reply.finish(conversation.flatMap(({ files }) => files)));
  } catch (error) {
    if (!running.signal.aborted) showProblem({ code: error.code, message: withFileNames(error.message, conversation) });
    reply.end("Stopped");
    isAnswered = Boolean(reply.text);
  }
  setRunning(null);
  if (!byId("key-form").hidden) byId("key").focus();
  if (!asked.isConnected) return; // A new chat has begun.
  if (isAnswered) {
    turns = [...conversation, { role: "assistant", text: reply.text, files: [] }];
    return;
  }
  // A message without an answer goes back to where it can be mended.
  asked.remove();
  reply.node.remove();
  question.value = turn.text + question.value;
  setAttached([...turn.files, ...attached]);
}

async function showModel() {
  try {
    byId("model").textContent = await modelName();
    byId("key-form").hidden = true;
    showProblem(null);
    question.focus();
  } catch (error) {
    showProblem(error);
  }
}

function on(target, type, handle) {
  target.addEventListener(type, (event) => {
    event.preventDefault();
    handle(event);
  });
}

on(byId("composer"), "submit", send);
on(byId("stop"), "click", () => running?.abort());
on(byId("attach"), "click", () => byId("files").click());
on(byId("files"), "change", ({ target }) => {
  attach([...target.files]);
  target.value = "";
});
on(byId("clear"), "click", () => {
  running?.abort();
  turns = [];
  byId("turns").replaceChildren();
  showProblem(null);
  question.focus();
});
on(byId("key-form"), "submit", () => {
  setKey(byId("key").value.trim());
  showModel();
});
on(document, "dragover", () => document.body.classList.add("dropping"));
on(document, "dragleave", () => document.body.classList.remove("dropping"));
on(document, "drop", ({ dataTransfer }) => {
  document.body.classList.remove("dropping");
  attach([...dataTransfer.files]);
});
document.addEventListener("paste", (event) => {
  if (!event.clipboardData.files.length) return;
  event.preventDefault();
  attach([...event.clipboardData.files]);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && running?.abort());
question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send();
});
showModel();
