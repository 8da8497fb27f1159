import { copyButton } from "./clipboard.js";
import { button, element } from "./dom.js";
import { preview } from "./files.js";

/** One of the user's turns on the page. */
export class Question {
  #edit;

  constructor(turn, versions, onEdit) {
    const files = turn.files.map((file) => preview(file, file.pages ? `${file.name}, pages ${file.pages}` : file.name));
    this.#edit = button("Edit", onEdit, { className: "quiet" });
    const actions = element("div", { className: "actions" }, versions, copyButton(() => turn.text), this.#edit);
    this.node = element("div", { className: "asked" }, element("div", { className: "question", dir: "auto" }, ...files, turn.text), actions);
  }

  draw({ running }) {
    this.#edit.disabled = Boolean(running);
  }

  focus() {
    this.#edit.focus();
  }
}
