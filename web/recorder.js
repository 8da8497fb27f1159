import { button } from "./dom.js";
import { stopSpeech } from "./speech.js";

const PROBLEMS = {
  NotAllowedError: "the browser does not let this page use the microphone; allow that beside the address",
  NotFoundError: "the browser finds no microphone",
};

/** A button that records a question from the microphone, until it is pressed again. */
export class Recorder {
  #recording; // A promise, from the press until the file has been handed over.
  #stop;
  #onFile;
  #onProblem;

  constructor(onFile, onProblem) {
    this.#onFile = onFile;
    this.#onProblem = onProblem;
    this.node = button("Record", () => (this.#recording ? this.finish() : this.#start()), { hidden: true });
  }

  draw(model) {
    this.node.hidden = !model?.inputs.includes("audio") && !this.#recording;
  }

  /** Waits until any recording has been handed over. */
  finish() {
    this.#stop?.();
    return this.#recording;
  }

  #start() {
    this.#recording = this.#record().catch((error) => this.#onProblem(new Error(PROBLEMS[error.name] ?? error.message))).finally(() => {
      this.#recording = this.#stop = undefined;
      this.node.textContent = "Record";
      this.node.classList.remove("recording");
    });
  }

  async #record() {
    if (!navigator.mediaDevices) throw new Error("a browser records only on a page at localhost or at an https address");
    stopSpeech();
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true });
    try {
      const recorder = new MediaRecorder(stream);
      const recorded = new Promise((resolve) => (recorder.ondataavailable = ({ data }) => resolve(data)));
      this.#stop = () => recorder.stop();
      recorder.start();
      this.node.textContent = "Done";
      this.node.classList.add("recording");
      const sound = await recorded;
      if (!sound.size) throw new Error("the recording is empty; speak before you press Done");
      // The type's parameters may hold a comma, which would end a data URL's header.
      this.#onFile(new File([sound], "Recording", { type: sound.type.split(";")[0] }));
    } finally {
      for (const track of stream.getTracks()) track.stop();
    }
  }
}
