import { copyButton } from "./clipboard.js";
import { filesOf } from "./conversation.js";
import { button, element, setChildren } from "./dom.js";
import { renderMarkdown } from "./markdown.js";
import { speechOf } from "./speech.js";
import { inPlainWords, newNotices } from "./wording.js";

function located({ file, width, height, boxes }, files) {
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
  const { url, name } = files.find(({ id }) => id === file);
  return element("figure", { className: "located" }, element("img", { src: url, alt: name }), ...outlines);
}

function drawMarkdown(parent, text, options) {
  setChildren(parent, renderMarkdown(text, options), (old, node) => old.isEqualNode(node));
}

/** One answer on the page, which may still be streaming in. */
export class Reply {
  #turn;
  #earlier;
  #drawn;
  #thoughts = element("div", { className: "prose" });
  #reasoning = element("details", { hidden: true }, element("summary", {}, "Reasoning"), this.#thoughts);
  #answer = element("div", { className: "answer prose" });
  #extras = element("div");
  #bar = element("progress", { ariaLabel: "Progress" });
  #facts = element("p", { className: "facts" });
  #play = button("Play", () => speechOf(this.#turn)[speechOf(this.#turn).isPlaying ? "stop" : "play"](), { className: "quiet" });
  #retry;
  #actions;

  /** `earlier` are the turns before it. */
  constructor(turn, earlier, versions, onRetry) {
    this.#turn = turn;
    this.#earlier = earlier;
    this.#retry = button("Retry", onRetry, { className: "quiet" });
    this.#actions = element("div", { className: "actions" }, versions, copyButton(() => turn.markdown ?? turn.text), this.#play, this.#retry);
    this.#reasoning.ontoggle = () => this.#drawReasoning();
    this.node = element("div", { className: "reply" }, this.#reasoning, this.#answer, this.#extras, this.#facts, this.#actions);
  }

  draw({ running }, model) {
    const { text, reasoning, markdown, facts } = this.#turn;
    const isRunning = running?.answer === this.#turn;
    this.#retry.disabled = Boolean(running);
    const speech = speechOf(this.#turn);
    const state = [text.length, reasoning.length, facts, model?.id, isRunning, isRunning && running.progress, speech?.seconds, speech?.isPlaying].join();
    if (this.#drawn === (this.#drawn = state)) return;

    this.node.ariaBusy = String(isRunning);
    this.#actions.hidden = isRunning;
    this.#play.hidden = !speech?.seconds;
    this.#play.textContent = speech?.isPlaying ? "Silence" : "Play";
    this.#drawReasoning();
    // In a converted page, a backslash before a bracket is only an escape.
    drawMarkdown(this.#answer, markdown ?? text, { dollarsOnly: Boolean(markdown) });
    if (isRunning) return this.#drawProgress(running);
    this.#drawExtras();
    const author = model && model.id !== this.#turn.model ? [this.#turn.model] : [];
    this.#facts.textContent = [...author, facts ?? "Not finished"].join(" · ");
  }

  #drawReasoning() {
    this.#reasoning.hidden = !this.#turn.reasoning;
    if (this.#reasoning.open) drawMarkdown(this.#thoughts, this.#turn.reasoning);
  }

  #drawProgress({ progress, isLoading }) {
    const { text, reasoning } = this.#turn;
    if (progress) this.#bar.value = progress;
    const seconds = speechOf(this.#turn)?.seconds;
    if (seconds) this.#facts.textContent = `${seconds.toFixed(0)} s of speech so far`;
    else if (text || reasoning) this.#facts.textContent = text ? "" : "Thinking";
    else this.#facts.replaceChildren(isLoading ? "Loading the model" : "Reading", this.#bar);
  }

  #drawExtras() {
    const files = filesOf(this.#earlier);
    const names = files.map(({ name }) => name);
    const notices = newNotices(this.#turn.notices ?? [], this.#earlier.findLast(({ notices }) => notices)?.notices);
    this.#extras.replaceChildren(...(this.#turn.located ? [located(this.#turn.located, files)] : []),
                                 ...notices.map((notice) => element("p", { className: "notice" }, inPlainWords(notice, names))));
  }
}
