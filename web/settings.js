// A chat's settings are the filled fields of the dialog, by their names. An empty one is left to the server.

import { byId, element, on } from "./dom.js";

const form = byId("settings-form");
const inputs = [...form.elements].filter(({ name }) => name);
// It is never stored.
let password = "";

/** The voice holds for every model that speaks. Any other just writes. */
export function requestFields({ system, no_audio: noAudio, voice, ...fields }, { voices }) {
  const speech = voice && voices && { modalities: ["text", "audio"], audio: { voice, format: "pcm16" } };
  return { ...fields, ...speech, ...(noAudio && { mm_processor_kwargs: { use_audio_in_video: false } }), ...(password && { password }) };
}

function valueOf({ type, value, checked, valueAsNumber }) {
  if (type === "checkbox") return checked || undefined;
  if (!value.trim()) return undefined;
  return type === "number" ? valueAsNumber : value;
}

export function editSettings(settings, model, onSave) {
  const voices = new Set([...(model?.voices ?? []), settings.voice].filter(Boolean));
  byId("voice").replaceChildren(element("option", { value: "" }, "None"), ...[...voices].map((value) => element("option", { value }, value)));
  byId("voice").labels[0].hidden = !voices.size;
  for (const input of inputs) input[input.type === "checkbox" ? "checked" : "value"] = settings[input.name] ?? "";
  byId("password").value = password;
  // A setting that is in force stays in view, so that it can be undone.
  for (const label of form.querySelectorAll("[data-input]")) {
    label.hidden = !model?.inputs.includes(label.dataset.input) && !valueOf(label.control);
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    password = byId("password").value;
    onSave(Object.fromEntries(inputs.map((input) => [input.name, valueOf(input)]).filter(([, value]) => value !== undefined)));
    byId("settings").close();
  };
  byId("settings").showModal();
}

on(byId("settings-cancel"), "click", () => byId("settings").close());
