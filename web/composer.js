import { button, element, on } from "./dom.js";
import { acceptedTypes, hasPages, kindOf, preview, readFile, requirePages, requireTaken, takesFiles } from "./files.js";
import { Recorder } from "./recorder.js";

/** Where a message is written or edited. It works on a draft, which is a `text` and `files`. */
export class Composer {
  #draft;
  #model;
  #actions;
  #reading = Promise.resolve(); // Of the attached files, in their order.
  #list = element("ul", { className: "attachments", ariaLabel: "Attached files" });
  #picker = element("input", { type: "file", multiple: true, hidden: true });
  #attach = button("Attach", () => this.#picker.click(), { hidden: true });
  #recorder = new Recorder((file) => this.attach([file]), (error) => this.#actions.showProblem(error));
  #text = element("textarea", { rows: 1, placeholder: "Ask something", dir: "auto" });
  #send = element("button", { className: "main" }, "Send");
  #other;

  /** The actions are `send`, `showProblem`, and `stop` or `cancel`. */
  constructor(label, actions) {
    this.#actions = actions;
    this.#text.ariaLabel = label;
    this.#other = actions.cancel ? button("Cancel", actions.cancel) : button("Stop", actions.stop, { className: "main", hidden: true });
    const row = element("div", {}, this.#picker, this.#attach, this.#recorder.node, this.#text, this.#other, this.#send);
    this.node = element("form", { className: "composer" }, this.#list, row);
    on(this.node, "submit", () => this.#submit());
    on(this.#text, "input", () => (this.#draft.text = this.#text.value));
    on(this.#picker, "change", () => {
      this.attach([...this.#picker.files]);
      this.#picker.value = "";
    });
    this.#text.addEventListener("keydown", (event) => {
      // A keyboard on the screen has no Shift+Enter.
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
      event.preventDefault();
      this.#submit();
    });
  }

  get draft() {
    return this.#draft;
  }

  show(draft) {
    // The microphone must not stay open for a draft that is out of view.
    if (draft !== this.#draft) this.#recorder.finish();
    this.#draft = draft;
    this.#text.value = draft.text;
    this.#drawFiles();
  }

  draw(model, isRunning) {
    this.#model = model;
    this.#attach.hidden = !model || !takesFiles(model.inputs);
    this.#recorder.draw(model);
    this.#picker.accept = acceptedTypes(model?.inputs ?? []);
    if (this.#actions.cancel) return void (this.#send.disabled = isRunning);
    const hadFocus = [this.#send, this.#other].includes(document.activeElement) && this.#send.hidden !== isRunning;
    this.#send.hidden = isRunning;
    this.#other.hidden = !isRunning;
    if (hadFocus) this.focus();
  }

  focus() {
    this.#text.focus();
  }

  attach(files) {
    const draft = this.#draft;
    const refused = [];
    for (const file of files) {
      this.#reading = this.#reading.then(async () => {
        if (this.#model) requireTaken({ name: file.name, kind: kindOf(file) }, this.#model);
        const read = await readFile(file);
        draft.files = [...draft.files, read];
        this.#drawFiles();
      }).catch(({ message }) => {
        refused.push(message);
        this.#actions.showProblem(new Error(refused.join("; ")), files);
      });
    }
    this.focus();
  }

  #drawFiles() {
    this.#list.replaceChildren(...this.#draft.files.map((file) => {
      const remove = () => {
        this.#draft.files = this.#draft.files.filter((other) => other !== file);
        this.#drawFiles();
        this.focus();
      };
      const oninput = ({ target }) => (file.pages = target.value.trim().replaceAll("–", "-"));
      const pages = element("input", { value: file.pages ?? "", placeholder: "all", title: "Such as 1-3,7", ariaLabel: `Pages of ${file.name}`, oninput });
      return element("li", {}, preview(file), ...(hasPages(file) ? [element("label", {}, "Pages", pages)] : []),
                     button("×", remove, { className: "quiet", ariaLabel: `Remove ${file.name}` }));
    }));
  }

  async #submit() {
    await this.#recorder.finish();
    await this.#reading;
    const { text, files } = this.#draft;
    if (!text.trim() && !files.length) return;
    try {
      files.forEach(requirePages);
    } catch (error) {
      return this.#actions.showProblem(error, files);
    }
    this.#actions.send(this.#draft);
  }
}
