// A chat is plain data, so that it can be stored. Its turns are a tree: an edited question or a retried answer is a further
// version under the same `parent`, and `last` is the turn in which the shown versions end.

import { newId } from "./dom.js";

const MOST_TITLE_CHARACTERS = 80;

export function newChat() {
  return { id: newId(), revision: 0, changed: Date.now(), model: null, settings: {}, turns: [], last: null };
}

export function turnsUpTo(chat, id = chat.last) {
  const turns = new Map(chat.turns.map((turn) => [turn.id, turn]));
  const path = [];
  for (let turn = turns.get(id); turn; turn = turns.get(turn.parent)) path.push(turn);
  return path.reverse();
}

export function addTurn(chat, parent, fields) {
  const turn = { id: newId(), parent, text: "", files: [], ...fields };
  chat.turns.push(turn);
  chat.last = turn.id;
  return turn;
}

export function versionsOf(chat, { parent }) {
  return chat.turns.filter((turn) => turn.parent === parent);
}

/** Shows this version, and the newest of what followed it. */
export function chooseVersion(chat, version) {
  const following = new Set([version.id]);
  for (const { id, parent } of chat.turns) if (following.has(parent)) following.add(id);
  chat.last = [...following].pop();
}

export function titleOf(chat, draft) {
  const { text, files } = turnsUpTo(chat)[0] ?? draft;
  const words = [files.map(({ name }) => name).join(", "), text.trim()].filter(Boolean).reverse().join(" · ");
  return [...words.slice(0, 1000).replace(/\s+/g, " ")].slice(0, MOST_TITLE_CHARACTERS).join("");
}

export function filesOf(turns) {
  return turns.flatMap(({ files }) => files);
}
