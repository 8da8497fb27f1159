// Joins the parts of the page.

import { setKey } from "./api.js";
import { drawList, showList } from "./chat_list.js";
import { Composer } from "./composer.js";
import { titleOf } from "./conversation.js";
import { byId, on } from "./dom.js";
import { invitation } from "./files.js";
import { browserMemory, tabMemory } from "./memory.js";
import { drawModels, modelFor, refreshModels, servedAs } from "./models.js";
import { Sessions } from "./sessions.js";
import { editSettings } from "./settings.js";
import { stopSpeech } from "./speech.js";
import { Transcript } from "./transcript.js";
import { inPlainWords } from "./wording.js";

let frame = null;
let serverProblem = null; // Why there are no models.

const sessions = new Sessions(redraw);
const transcript = new Transcript({
  ask: (parent, message) => answer((session, model) => session.ask(parent, message, model)),
  retry: (turn) => answer((session, model) => session.retry(turn, model)),
});
const composer = new Composer("Message", {
  send,
  stop: () => sessions.shown.stop(),
  showProblem: (error, files) => sessions.shown.showProblem(error, files),
});
const listActions = {
  open,
  remove: (id) => sessions.delete(id).then(() => composer.focus(), () => sessions.shown.showProblem(new Error("the browser refuses to delete that chat"))),
};

/** Laying the page out for each token would fall behind a fast model. */
function redraw() {
  frame ??= requestAnimationFrame(draw);
}

function setText(id, text) {
  // A screen reader would read it out again.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function drawProblems({ chat, problem: own, savingProblem }, model) {
  const problem = own ?? serverProblem;
  const needsKey = problem?.code === "invalid_api_key";
  const names = problem?.files?.map(({ name }) => name);
  setText("problem", needsKey ? "The API key is missing or wrong." : problem ? inPlainWords(problem.message, names) : "");
  const isReplaced = model && chat.turns.length > 0 && !servedAs(chat.model);
  setText("warning", [isReplaced && `This server no longer has ${chat.model}, so ${model.id} answers from here on.`, savingProblem].filter(Boolean).join(" "));
  if (byId("key-form").hidden !== needsKey) return;
  byId("key-form").hidden = !needsKey;
  (needsKey ? byId("key") : composer).focus();
}

function draw() {
  cancelAnimationFrame(frame);
  frame = null;
  const session = sessions.shown;
  const model = modelFor(session.chat);
  const count = Object.keys(session.chat.settings).length;
  document.title = session.chat.turns.length ? `${titleOf(session.chat)} – foveal` : "foveal";
  setText("open-settings", count ? `Settings (${count})` : "Settings");
  setText("welcome", model ? invitation(model.inputs) : "");
  drawModels(model);
  drawList(sessions, listActions);
  if (composer.draft !== session.draft) composer.show(session.draft);
  composer.draw(model, Boolean(session.running));
  drawProblems(session, model);
  transcript.draw(session, model);
}

async function findModels() {
  serverProblem = await refreshModels().then(() => null, (error) => error);
  redraw();
}

/** Gives whether an answer came. */
async function answer(start) {
  const session = sessions.shown;
  if (!modelFor(session.chat)) await findModels();
  const model = modelFor(session.chat);
  if (!model || session.running) return false;
  const answering = start(session, model);
  draw();
  transcript.showEnd();
  composer.focus();
  const isAnswered = await answering;
  draw();
  findModels(); // Models load and unload with the requests.
  return isAnswered;
}

async function send(draft) {
  await answer(async (session, model) => {
    const message = { ...draft };
    composer.show(Object.assign(draft, { text: "", files: [] }));
    if (await session.ask(session.chat.last, message, model)) return;
    // A message without an answer goes back to where it can be mended.
    Object.assign(draft, { text: [message.text, draft.text].filter(Boolean).join("\n"), files: [...message.files, ...draft.files] });
    if (composer.draft === draft) composer.show(draft);
  });
}

async function open(id) {
  await sessions.go(id);
  showList(false);
  draw();
  composer.focus();
}

function attach(files) {
  (transcript.editor ?? composer).attach([...files]);
}

function escape() {
  if (byId("settings").open) return;
  stopSpeech();
  if (document.body.classList.contains("listing")) {
    showList(false);
    byId("menu").focus();
  } else if (sessions.shown.running) {
    sessions.shown.stop();
  } else if (transcript.editor?.node.contains(document.activeElement)) {
    transcript.cancelEdit();
  }
}

on(byId("new-chat"), "click", () => open());
on(byId("menu"), "click", () => {
  showList(true);
  byId("new-chat").focus();
});
on(byId("shade"), "click", () => showList(false));
on(byId("model"), "change", ({ target: { value: model } }) => {
  browserMemory.set("model", model);
  sessions.shown.problem = null;
  sessions.shown.change({ model });
  draw();
});
on(byId("open-settings"), "click", () => {
  const session = sessions.shown;
  editSettings(session.chat.settings, modelFor(session.chat), (settings) => {
    browserMemory.set("settings", settings);
    session.change({ settings });
  });
});
on(byId("key-form"), "submit", async () => {
  setKey(byId("key").value.trim());
  sessions.shown.problem = null;
  await findModels();
  byId("key").select();
});

// A dragged text is left to the browser, which can drop it into a field.
const hasFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") attach(event.dataTransfer.files);
  });
}
document.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Office programs add a picture of the text that was copied.
  if (!files.length || byId("settings").open || (types.includes("text/html") && types.includes("text/plain"))) return;
  event.preventDefault();
  attach(files);
});
document.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && escape());
addEventListener("beforeunload", (event) => sessions.isAhead && event.preventDefault());
addEventListener("pagehide", () => tabMemory.set("draft", { address: location.hash, text: composer.draft.text }));

byId("keys").before(composer.node);
await sessions.openAddress();
const draft = tabMemory.get("draft");
if (draft?.address === location.hash) sessions.shown.draft.text = draft.text;
draw();
composer.show(sessions.shown.draft);
composer.focus();
await findModels();
