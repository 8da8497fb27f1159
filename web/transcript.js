import { Composer } from "./composer.js";
import { turnsUpTo, versionsOf } from "./conversation.js";
import { button, byId, element, setChildren } from "./dom.js";
import { Question } from "./question.js";
import { Reply } from "./reply.js";

/** The shown chat's turns, one of which may be being edited. */
export class Transcript {
  #views = new WeakMap();
  #edits = new WeakMap(); // For each session, a `turn` and its `composer`.
  #session;
  #model;
  #actions;

  /** The actions are `ask` and `retry`. */
  constructor(actions) {
    this.#actions = actions;
  }

  /** The composer of the message that is being edited, if there is one. */
  get editor() {
    const edit = this.#edits.get(this.#session);
    return edit?.composer.node.isConnected ? edit.composer : undefined;
  }

  draw(session, model) {
    const scroller = byId("scroller");
    const wasAtEnd = session !== this.#session || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    this.#session = session;
    this.#model = model;
    const turns = turnsUpTo(session.chat);
    const edit = this.#edits.get(session);
    edit?.composer.draw(model, Boolean(session.running));
    setChildren(byId("turns"), turns.map((turn, index) => {
      if (edit?.turn.id === turn.id) return edit.composer.node;
      const { view, versions } = this.#viewOf(turn, turns, index);
      view.draw(session, model);
      this.#drawVersions(versions, turn);
      return view.node;
    }));
    const { system = "" } = session.chat.settings;
    byId("system").hidden = !system;
    if (byId("system-text").textContent !== system) byId("system-text").textContent = system;
    if (wasAtEnd) this.showEnd();
  }

  showEnd() {
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
  }

  cancelEdit() {
    const { turn } = this.#edits.get(this.#session);
    this.#edits.delete(this.#session);
    this.draw(this.#session, this.#model);
    this.#views.get(turn)?.view.focus();
  }

  #viewOf(turn, turns, index) {
    if (!this.#views.has(turn)) {
      const step = (by, text, ariaLabel) => button(text, () => this.#step(turn, by), { className: "quiet", ariaLabel });
      const versions = element("span", { className: "versions" }, step(-1, "‹", "Previous version"), element("span"), step(1, "›", "Next version"));
      const view = turn.role === "user" ? new Question(turn, versions, () => this.#edit(turn))
                                        : new Reply(turn, turns.slice(0, index), versions, () => this.#actions.retry(turn));
      this.#views.set(turn, { view, versions });
    }
    return this.#views.get(turn);
  }

  #drawVersions(node, turn) {
    const versions = versionsOf(this.#session.chat, turn);
    node.hidden = versions.length < 2;
    if (node.hidden) return;
    const [previous, count, next] = node.children;
    const text = `${versions.indexOf(turn) + 1}/${versions.length}`;
    if (count.textContent !== text) count.textContent = text;
    previous.disabled = Boolean(this.#session.running) || turn === versions[0];
    next.disabled = Boolean(this.#session.running) || turn === versions.at(-1);
  }

  #step(turn, by) {
    const versions = versionsOf(this.#session.chat, turn);
    const version = versions[versions.indexOf(turn) + by];
    this.#session.choose(version);
    this.draw(this.#session, this.#model);
    const buttons = [...this.#views.get(version).versions.querySelectorAll("button:enabled")];
    buttons.at(by < 0 ? 0 : -1).focus();
  }

  #edit(turn) {
    const session = this.#session;
    const other = this.#edits.get(session);
    const isChanged = other && other.composer.draft.text !== other.turn.text;
    if (isChanged && !confirm("Drop your changes to the other message?")) return;
    const composer = new Composer("Edited message", {
      // The editor is out of view while its text is answered, and is back if no answer comes.
      send: async ({ text, files }) => {
        const isAnswered = await this.#actions.ask(turn.parent, { text, files: files.map((file) => ({ ...file })) });
        if (isAnswered) this.#edits.delete(session);
      },
      cancel: () => this.cancelEdit(),
      showProblem: (error, files) => session.showProblem(error, files),
    });
    composer.show({ text: turn.text, files: turn.files.map((file) => ({ ...file })) });
    this.#edits.set(session, { turn, composer });
    this.draw(session, this.#model);
    composer.focus();
  }
}
