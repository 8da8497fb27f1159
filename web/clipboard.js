import { button } from "./dom.js";

const SHOWN_MS = 1500;

/** The older way, which also works where the page came over plain http. */
function copyByCommand(text) {
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  return isCopied;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return copyByCommand(text);
  }
}

export function copyButton(textOf, label = "Copy") {
  const made = button(label, async () => {
    made.textContent = (await copy(textOf())) ? "Copied" : "The browser refused to copy";
    setTimeout(() => (made.textContent = label), SHOWN_MS);
  }, { className: "quiet" });
  return made;
}
