// Which chat is shown. Its id is in the address, so that a reload, the Back button and a bookmark all find it.

import { newChat } from "./conversation.js";
import { browserMemory } from "./memory.js";
import { Session } from "./session.js";
import { deleteChat, listChats, loadChat, onChangeElsewhere } from "./store.js";

export class Sessions {
  shown;
  #open = new Set();
  #stored = [];
  #loading = 0;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    this.shown = this.#blank();
    onChangeElsewhere((id) => this.#follow(id));
    addEventListener("popstate", () => this.openAddress());
    this.#list();
  }

  /** The newest first. */
  get chats() {
    // If a first message fails out of sight, its chat has no turns, but it has the problem and the message.
    const open = [...this.#open].filter((session) => session.chat.turns.length || this.hasFailedUnseen(session)).map(({ chat }) => chat);
    const others = this.#stored.filter(({ id, turns }) => turns.length && !this.find(id));
    return [...open, ...others].sort((a, b) => b.changed - a.changed);
  }

  get isAhead() {
    return [...this.#open].some((session) => session.isAhead);
  }

  hasFailedUnseen(session) {
    return Boolean(session?.problem && session !== this.shown && (session.draft.text || session.draft.files.length));
  }

  find(id) {
    return [...this.#open].find(({ chat }) => chat.id === id);
  }

  /** Without an id, it begins a new chat. */
  go(id = "") {
    if (location.hash.slice(1) !== id) history.pushState(null, "", id ? `#${id}` : location.pathname + location.search);
    return this.openAddress();
  }

  async openAddress() {
    const id = location.hash.slice(1);
    ++this.#loading;
    const chat = id && !this.find(id) && (await loadChat(id).catch(() => null));
    --this.#loading;
    if (id !== location.hash.slice(1)) return;
    this.shown = this.find(id) ?? (chat ? this.#add(chat) : this.#blank());
    if (id && !this.find(id)) this.shown.showProblem(new Error("this browser has no chat at that address, so here is a new one"));
    this.#changed();
  }

  async delete(id) {
    const session = this.find(id);
    await (session ? session.delete() : deleteChat(id));
    this.#open.delete(session);
    if (session === this.shown) this.shown = this.#blank();
    this.#changed();
    // There may now be room for them.
    for (const other of this.#open) if (other.savingProblem) other.save();
    await this.#list();
  }

  #add(chat) {
    const session = new Session(chat, () => this.#changed());
    this.#open.add(session);
    return session;
  }

  #blank() {
    const unused = [...this.#open].findLast((session) => !session.chat.turns.length && !this.hasFailedUnseen(session));
    const session = unused ?? this.#add(newChat());
    Object.assign(session.chat, { model: browserMemory.get("model"), settings: browserMemory.get("settings") ?? {} });
    session.problem = null;
    return session;
  }

  #changed() {
    const { id, turns } = this.shown.chat;
    const hash = turns.length ? `#${id}` : "";
    if (hash !== location.hash && !this.#loading) history.replaceState(null, "", hash || location.pathname + location.search);
    this.#onChange();
  }

  /** If the browser stores nothing, the first save says so. */
  async #list() {
    this.#stored = await listChats().catch(() => []);
    this.#onChange();
  }

  async #follow(id) {
    const session = this.find(id);
    // A chat that is gone stays open while it is shown.
    const chat = session && (await loadChat(id).catch(() => null));
    if (session && !session.isAhead) {
      if (chat?.revision > session.chat.revision) session.chat = chat;
      if (!chat && session !== this.shown) this.#open.delete(session);
    }
    await this.#list();
  }
}
