import { titleOf } from "./conversation.js";
import { button, byId, element } from "./dom.js";

let drawn;

export function showList(isOpen) {
  document.body.classList.toggle("listing", isOpen);
  byId("menu").ariaExpanded = String(isOpen);
}

function item({ id, title, isShown, state }, { open, remove }) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    open(id);
  };
  const link = element("a", { href: `#${id}`, title, ariaCurrent: isShown ? "page" : null, onclick }, title);
  const onDelete = () => confirm(`Delete the chat “${title}”?`) && remove(id);
  return element("li", { className: state }, link, button("×", onDelete, { className: "quiet", ariaLabel: `Delete ${title}`, title: "Delete" }));
}

export function drawList(sessions, actions) {
  const rows = sessions.chats.map((chat) => {
    const session = sessions.find(chat.id);
    const state = session?.running ? "running" : sessions.hasFailedUnseen(session) ? "failed" : "";
    return { id: chat.id, title: titleOf(chat, session?.draft), isShown: session === sessions.shown, state };
  });
  // To draw it at each token would take the focus out of it.
  if (drawn === (drawn = JSON.stringify(rows))) return;
  byId("chats").replaceChildren(...rows.map((row) => item(row, actions)));
}
