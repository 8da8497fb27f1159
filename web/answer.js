// Asks the server, and fills an assistant's turn from the stream.

import { streamAnswer } from "./api.js";
import { filesOf } from "./conversation.js";
import { requestFields } from "./settings.js";
import { startSpeech } from "./speech.js";

/** The server tells a file's kind by its content. */
function messageOf({ role, text, files }) {
  if (!files.length) return { role, content: text };
  const parts = files.map(({ name, url, pages }) => ({ type: "file", file: { filename: name, file_data: url, ...(pages && { pages }) } }));
  return { role, content: [...parts, { type: "text", text }] };
}

function factsOf({ choices: [{ finish_reason: reason }], timings }, usage) {
  const { prompt_tokens: prompt, completion_tokens: generated, prompt_tokens_details: { cached_tokens: cached } } = usage;
  return [
    `${prompt} prompt tokens${cached ? ` (${cached} cached)` : ""}`,
    `first token in ${(timings.first_token_ms / 1000).toFixed(1)} s`,
    `${generated} generated at ${timings.decode_tokens_per_s.toFixed(1)} tokens/s`,
    ...(reason === "length" ? ["stopped at the token limit"] : []),
  ].join(" · ");
}

/** Boxes lie in the last picture. A document has an entry for each page, and no picture here to draw on. */
function locationsOf({ choices: [{ boxes }], media }, files) {
  const last = media.findLastIndex(({ kind }) => kind === "image");
  if (!boxes?.length || last < 0 || media[last].page) return undefined;
  // Only video and sound come after it, and each of those has one entry.
  const file = files.at(last - media.length);
  return { file: file.id, width: media[last].source_width, height: media[last].source_height, boxes };
}

/** `turns` end with the question. `onChange` gets the progress, until the answer begins. */
export async function fillAnswer(answer, turns, model, settings, signal, onChange) {
  const system = settings.system ? [{ role: "system", content: settings.system }] : [];
  const request = { model: model.id, messages: [...system, ...turns.map(messageOf)], ...requestFields(settings, model) };
  const speech = request.audio && startSpeech(answer, onChange);
  signal.addEventListener("abort", () => speech?.stop());
  let ending;
  let usage;
  try {
    for await (const chunk of streamAnswer(request, signal)) {
      if (chunk.timings) ending = chunk;
      usage = chunk.usage ?? usage;
      const { content, reasoning_content: reasoning, audio } = chunk.choices?.[0]?.delta ?? {};
      answer.reasoning += reasoning ?? "";
      answer.text += content ?? "";
      if (audio?.data) speech.add(audio.data);
      onChange(chunk.progress);
    }
  } finally {
    speech?.end();
  }
  answer.markdown = ending.choices[0].markdown;
  answer.notices = ending.notices;
  answer.located = locationsOf(ending, filesOf(turns));
  answer.facts = factsOf(ending, usage);
}
