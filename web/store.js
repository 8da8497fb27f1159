// The chats, in IndexedDB. A file is stored once, apart from its chat, so that saving and listing stay quick.

import { filesOf } from "./conversation.js";

const otherTabs = new BroadcastChannel(`foveal ${location.pathname}`);
let database;

/** Another tab has changed or deleted the chat since this one read it. */
export class Conflict extends Error {}

function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function open() {
  const request = indexedDB.open(`foveal ${location.pathname}`, 1);
  request.onupgradeneeded = () => {
    request.result.createObjectStore("chats", { keyPath: "id" });
    request.result.createObjectStore("files");
  };
  const opened = await resultOf(request);
  // The user has cleared the site's data.
  opened.onclose = () => (database = undefined);
  return opened;
}

/** All of `work` takes effect, or none of it. */
async function transact(mode, work) {
  const transaction = (await (database ??= open())).transaction(["chats", "files"], mode);
  const ended = new Promise((resolve, reject) => {
    transaction.oncomplete = resolve;
    transaction.onabort = () => reject(transaction.error);
  });
  const working = work(transaction.objectStore("chats"), transaction.objectStore("files"));
  const [result] = await Promise.all([working, ended]).catch((error) => {
    try {
      transaction.abort();
    } catch {
      // It has ended already.
    }
    throw error;
  });
  return result;
}

const keysOfFiles = (id) => IDBKeyRange.bound([id], [id, []]);

/** The newest first, without their files' content. */
export async function listChats() {
  const chats = await transact("readonly", (chats) => resultOf(chats.getAll()));
  return chats.sort((a, b) => b.changed - a.changed);
}

export function loadChat(id) {
  return transact("readonly", async (chats, files) => {
    const chat = await resultOf(chats.get(id));
    for (const file of filesOf(chat?.turns ?? [])) file.url = await resultOf(files.get([id, file.id]));
    return chat;
  });
}

/** A chat's saves must not overlap. */
export async function saveChat(chat) {
  const { id, revision } = chat;
  await transact("readwrite", async (chats, files) => {
    if (((await resultOf(chats.get(id)))?.revision ?? 0) !== revision) throw new Conflict();
    const stored = new Set((await resultOf(files.getAllKeys(keysOfFiles(id)))).map(([, file]) => file));
    const needed = new Map(filesOf(chat.turns).map((file) => [file.id, file.url]));
    for (const [file, url] of needed) if (!stored.has(file)) files.put(url, [id, file]);
    for (const file of stored) if (!needed.has(file)) files.delete([id, file]);
    const turns = chat.turns.map((turn) => ({ ...turn, files: turn.files.map(({ url, ...file }) => file) }));
    chats.put({ ...chat, turns, revision: revision + 1 });
  });
  chat.revision = revision + 1;
  otherTabs.postMessage(id);
}

export async function deleteChat(id) {
  await transact("readwrite", async (chats, files) => {
    chats.delete(id);
    files.delete(keysOfFiles(id));
  });
  otherTabs.postMessage(id);
}

/** `handle` gets the id of each chat that another tab saves or deletes. */
export function onChangeElsewhere(handle) {
  otherTabs.onmessage = ({ data }) => handle(data);
}
