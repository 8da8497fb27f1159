import { listModels } from "./api.js";
import { byId, element } from "./dom.js";

let entries = [];
let drawn;

const offered = () => entries.filter(({ task, alias_of: alias }) => task === "chat" && !alias);

export async function refreshModels() {
  entries = await listModels();
  if (!offered().length) throw new Error("this server has no model that can chat");
}

/** Undefined if the server has no such model to chat with. */
export function servedAs(name) {
  const id = entries.find((entry) => entry.id === name)?.alias_of ?? name;
  return offered().find((model) => model.id === id);
}

/** In place of a missing model, it takes one that can answer at once. */
export function modelFor({ model }) {
  return servedAs(model) ?? offered().find(({ loaded }) => loaded) ?? offered()[0];
}

export function drawModels(chosen) {
  const names = offered().map(({ id, loaded }) => [id, loaded ? id : `${id} (not loaded)`]);
  // To draw it at each token would close its menu.
  if (drawn === (drawn = JSON.stringify([names, chosen?.id]))) return;
  byId("model").replaceChildren(...names.map(([value, name]) => element("option", { value, selected: value === chosen.id }, name)));
  byId("model").disabled = names.length < 2;
}
