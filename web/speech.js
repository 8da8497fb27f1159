// Plays spoken answers. Their sound is kept only while the page is open, since a minute of it takes 6 MB.

const RATE = 24000;
/** A machine may make speech more slowly than it plays. It then plays in stretches of this long, and does not stutter. */
const STRETCH_S = 2;

const speeches = new WeakMap();
let context;
let playing;

function bufferOf(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const samples = new Int16Array(bytes.buffer);
  const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
  buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
  return buffer;
}

class Speech {
  #buffers = [];
  #started = 0; // So many of the buffers have been given to the speakers.
  #sources = new Set();
  #endsAt = 0;
  #isWhole = false;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get seconds() {
    return this.#secondsFrom(0);
  }

  get isPlaying() {
    return playing === this;
  }

  add(base64) {
    this.#buffers.push(bufferOf(base64));
    this.#feed();
  }

  end() {
    this.#isWhole = true;
    this.#feed();
  }

  /** From the start. Only one answer plays at a time. */
  play() {
    playing?.stop();
    // At the speech's own rate, one piece joins the next exactly.
    context ??= new AudioContext({ sampleRate: RATE });
    context.resume();
    playing = this;
    this.#started = this.#endsAt = 0;
    this.#feed();
    this.#onChange();
  }

  stop() {
    if (!this.isPlaying) return;
    playing = undefined;
    for (const source of this.#sources) source.stop();
    this.#sources.clear();
    this.#onChange();
  }

  #secondsFrom(first) {
    return this.#buffers.slice(first).reduce((sum, { duration }) => sum + duration, 0);
  }

  #feed() {
    if (!this.isPlaying) return;
    if (this.#endsAt <= context.currentTime) {
      if (!this.#isWhole && this.#secondsFrom(this.#started) < (this.#started ? STRETCH_S : STRETCH_S / 4)) return;
      this.#endsAt = Math.ceil((context.currentTime + 0.05) * RATE) / RATE;
    }
    for (const buffer of this.#buffers.slice(this.#started)) {
      const source = new AudioBufferSourceNode(context, { buffer });
      source.onended = () => this.#sources.delete(source) && this.#stopIfOver();
      source.connect(context.destination);
      source.start(this.#endsAt);
      this.#sources.add(source);
      this.#endsAt += buffer.duration;
    }
    this.#started = this.#buffers.length;
    this.#stopIfOver();
  }

  #stopIfOver() {
    if (this.#isWhole && !this.#sources.size && this.#started === this.#buffers.length) this.stop();
  }
}

/** It plays as its pieces are added. */
export function startSpeech(turn, onChange) {
  const speech = new Speech(onChange);
  speeches.set(turn, speech);
  speech.play();
  return speech;
}

/** Undefined if the turn was not spoken since the page opened. */
export const speechOf = (turn) => speeches.get(turn);

export const stopSpeech = () => playing?.stop();
