// An attached file is its `id`, its `name`, its `kind`, a data `url`, and for a document its `pages`.

import { element, newId } from "./dom.js";

// Browsers know no type for some of these endings.
const KINDS = {
  image: { plural: "pictures or PDFs", names: ["a picture", "a PDF"], endings: ["pdf", "tif", "tiff", "heic", "heif", "avif"] },
  video: { plural: "video", names: ["a video"], endings: ["mkv", "mov", "avi"] },
  audio: { plural: "sound", names: ["a sound file"], endings: ["flac", "opus", "m4a"] },
};

const kindsIn = (inputs) => Object.keys(KINDS).filter((kind) => inputs.includes(kind));

export const takesFiles = (inputs) => kindsIn(inputs).length > 0;

/** For a file input's `accept`. */
export function acceptedTypes(inputs) {
  return kindsIn(inputs).flatMap((kind) => [`${kind}/*`, ...KINDS[kind].endings.map((ending) => `.${ending}`)]).join(",");
}

export function invitation(inputs) {
  const names = kindsIn(inputs).flatMap((kind) => KINDS[kind].names);
  if (!names.length) return "Ask something. This model reads only text.";
  return `Drop or paste ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(names)}, and ask about it.`;
}

/** Undefined if only the content can tell, which the server does. */
export function kindOf({ name, type }) {
  if (type === "application/pdf") return "image";
  const ending = name.split(".").pop().toLowerCase();
  return Object.keys(KINDS).find((kind) => type.startsWith(`${kind}/`) || KINDS[kind].endings.includes(ending));
}

export function requireTaken({ name, kind }, { inputs }) {
  if (!takesFiles(inputs)) throw new Error(`this model reads only text, so it cannot take ${name}`);
  if (kind && !inputs.includes(kind)) throw new Error(`this model takes no ${KINDS[kind].plural}, so it cannot take ${name}`);
}

export function readFile(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    const fail = () => reject(new Error(`cannot read ${file.name}; it may be a folder, or too large`));
    reader.onload = () => (reader.result ? resolve({ id: newId(), name: file.name, kind: kindOf(file), url: reader.result }) : fail());
    reader.onerror = fail;
    reader.readAsDataURL(file);
  });
}

/** Whether it is a PDF or a TIFF, by its first bytes. */
export function hasPages({ url }) {
  const start = url.indexOf(",") + 1;
  return /^(II[*+]\0|MM\0[*+])|%PDF-/.test(atob(url.slice(start, start + 1024)));
}

export function requirePages({ name, pages }) {
  const isRange = (range) => {
    const [, first, last] = range.match(/^ *(\d+) *(?:- *(\d*) *)?$/) ?? [];
    return first >= 1 && (!last || Number(last) >= Number(first));
  };
  if (pages && !pages.split(",").every(isRange)) throw new Error(`the pages of ${name} must be like 1-3,7,12-, not “${pages}”`);
}

export function preview(file, caption = file.name) {
  const name = element("span", { className: "file" }, caption);
  if (!file.url.startsWith("data:image/") || hasPages(file)) return name;
  const image = element("img", { src: file.url, alt: file.name, title: file.name, onerror: () => image.replaceWith(name) });
  return image;
}
