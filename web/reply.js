import { element } from "./dom.js";
import { renderMarkdown } from "./markdown.js";

function located(image, { source_width: width, source_height: height }, boxes) {
  const percent = (pixels, side) => `${(100 * pixels) / side}%`;
  const outlines = boxes.map(({ label, left, top, right, bottom }) => {
    const outline = element("div", { className: "box" }, element("span", {}, label));
    Object.assign(outline.style, {
      left: percent(left, width),
      top: percent(top, height),
      width: percent(right - left, width),
      height: percent(bottom - top, height),
    });
    return outline;
  });
  return element("figure", { className: "located" }, element("img", { src: image.url, alt: image.name }), ...outlines);
}

/** One answer on the page, as it streams in. */
export class Reply {
  text = "";
  #reasoningText = "";
  #thoughts = element("div");
  #reasoning = element("details", { hidden: true }, element("summary", {}, "Reasoning"), this.#thoughts);
  #answer = element("div", { className: "answer" });
  #bar = element("progress", { ariaLabel: "Reading" });
  #facts = element("p", { className: "facts" }, "Reading", this.#bar);
  #ending = {};
  #usage;
  node = element("div", { className: "reply", ariaBusy: "true" }, this.#reasoning, this.#answer, this.#facts);

  take(chunk) {
    if (chunk.progress) this.#bar.value = chunk.progress;
    if (chunk.usage) this.#usage = chunk.usage;
    if (chunk.timings) this.#ending = chunk;
    const { content, reasoning_content: reasoning } = chunk.choices?.[0]?.delta ?? {};
    this.#reasoningText += reasoning ?? "";
    this.text += content ?? "";
    if (reasoning || content) this.#facts.textContent = content ? "" : "Thinking";
  }

  draw() {
    this.#reasoning.hidden = !this.#reasoningText;
    this.#thoughts.textContent = this.#reasoningText;
    this.#answer.replaceChildren(...renderMarkdown(this.#ending.choices?.[0].markdown ?? this.text));
  }

  /** `files` are those of the whole conversation. */
  finish(files) {
    const { choices: [{ boxes, finish_reason: reason }], media, notices, timings } = this.#ending;
    const last = media.findLastIndex(({ kind }) => kind === "image");
    // A document has an entry for each page, and no picture here to draw on.
    const file = files[media.slice(0, last).filter(({ page }) => !(page > 1)).length];
    if (boxes && !media[last].page) this.#facts.before(located(file, media[last], boxes));
    for (const notice of notices) this.#facts.before(element("p", { className: "notice" }, notice));
    const { prompt_tokens: prompt, completion_tokens: generated, prompt_tokens_details: { cached_tokens: cached } } = this.#usage;
    this.end([
      `${prompt} prompt tokens${cached ? ` (${cached} cached)` : ""}`,
      `first token in ${(timings.first_token_ms / 1000).toFixed(1)} s`,
      `${generated} generated at ${timings.decode_tokens_per_s.toFixed(1)} tokens/s`,
      ...(reason === "length" ? ["stopped at the token limit"] : []),
    ].join(" · "));
  }

  end(facts) {
    this.draw();
    this.#facts.textContent = facts;
    this.node.ariaBusy = "false";
  }
}
