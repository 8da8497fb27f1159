import { fillAnswer } from "./answer.js";
import { addTurn, chooseVersion, filesOf, turnsUpTo } from "./conversation.js";
import { newId } from "./dom.js";
import { Conflict, deleteChat, saveChat } from "./store.js";

const SAVE_EVERY_MS = 1000;

/** A chat that this tab has opened. Its answer goes on while another chat is shown. */
export class Session {
  draft = { text: "", files: [] };
  /** While the server answers: the `answer`, its `progress`, and whether the model `isLoading`. */
  running = null;
  problem = null;
  /** Why the stored chat is not this one. */
  savingProblem = "";
  #stopper;
  #saving = Promise.resolve();
  #savesDue = 0;
  #isDeleted = false;
  #onChange;

  constructor(chat, onChange) {
    this.chat = chat;
    this.#onChange = onChange;
  }

  /** Whether it has anything that the stored chat lacks. */
  get isAhead() {
    return Boolean(this.running || this.#savesDue || this.savingProblem);
  }

  showProblem(error, files = []) {
    this.problem = error && { code: error.code, message: error.message, files: [...files, ...filesOf(this.chat.turns)] };
    this.#onChange();
  }

  /** Puts a question after the turn `parent`. Gives false, and leaves the chat as it was, if no answer comes. */
  ask(parent, { text, files }, model) {
    return this.#answer(model, () => addTurn(this.chat, parent, { role: "user", text, files }).id);
  }

  retry({ parent }, model) {
    return this.#answer(model, () => parent);
  }

  stop() {
    this.#stopper?.abort();
  }

  choose(version) {
    chooseVersion(this.chat, version);
    this.save();
  }

  change(fields) {
    Object.assign(this.chat, fields);
    this.save();
  }

  async delete() {
    this.#isDeleted = true;
    this.stop();
    await this.#saving;
    if (this.chat.revision === 0) return;
    await deleteChat(this.chat.id).catch((error) => {
      this.#isDeleted = false;
      throw error;
    });
  }

  save() {
    ++this.#savesDue;
    this.#saving = this.#saving.then(() => this.#store()).then(() => "", (error) => {
      const cause = error?.name === "QuotaExceededError" ? "the browser has no room for it; delete other chats" : "the browser refuses to store it";
      return `This chat is not saved, as ${cause}. It lasts until you leave or reload the page.`;
    }).then((problem) => {
      --this.#savesDue;
      this.savingProblem = problem;
      this.#onChange();
    });
    this.#onChange();
  }

  async #store() {
    const { chat } = this;
    if (this.#isDeleted) return;
    if (!chat.turns.length) {
      if (chat.revision > 0) await deleteChat(chat.id);
      chat.revision = 0;
      return;
    }
    try {
      await saveChat(chat);
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      await saveChat(Object.assign(chat, { id: newId(), revision: 0 }));
      this.showProblem(new Error("another tab changed or deleted this chat, so it goes on here as a copy"));
    }
  }

  async #answer(model, addQuestion) {
    const { chat } = this;
    const before = { turns: [...chat.turns], last: chat.last, changed: chat.changed };
    const turns = turnsUpTo(chat, addQuestion());
    const answer = addTurn(chat, turns.at(-1).id, { role: "assistant", model: model.id, reasoning: "" });
    this.running = { answer, isLoading: !model.loaded };
    this.#stopper = new AbortController();
    this.problem = null;
    this.change({ model: model.id, changed: Date.now() });

    let saved = Date.now();
    try {
      await fillAnswer(answer, turns, model, chat.settings, this.#stopper.signal, (progress) => {
        if (progress) Object.assign(this.running, { progress, isLoading: false });
        this.#onChange();
        if (Date.now() - saved < SAVE_EVERY_MS || !(answer.text || answer.reasoning) || this.savingProblem) return;
        saved = Date.now();
        this.save();
      });
    } catch (error) {
      if (!this.#stopper.signal.aborted) this.showProblem(error);
      if (answer.text) answer.facts = this.#stopper.signal.aborted ? "Stopped" : "Cut off";
    }
    this.running = null;
    this.change(answer.facts ? {} : before);
    return Boolean(answer.facts);
  }
}
